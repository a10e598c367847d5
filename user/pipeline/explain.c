/* Turns the failures of a trace into an answer, with the lines that refused them. */
#include "pipeline/explain.h"

#include "analysis/naming.h"
#include "arch/syscall_names.h"
#include "base/text.h"
#include "plan/failing_line.h"

#define CAUSES_LOCATED 8
#define MOST_BRANCHES 200

struct explainer {
	struct pipeline *pipeline;
	struct live *live; /* NULL for a saved trace */
	struct follow_up *follow_up;
	const struct root_tree *tree;
	struct cause *cause;
};

void follow_up_deinit(struct follow_up *self)
{
	free(self->branches.at);
	strings_deinit(&self->origins);
	free(self->root);
	free(self->deepest);
}

static char *values_of(const struct explainer *self, const struct step *step)
{
	char buffer[ARGS_TEXT_SIZE];
	char *text =
		must_strdup(step_format_values(step, &self->pipeline->view.values, buffer) ?: "");

	text_make_printable(text, strlen(text));
	return text;
}

static void add_level(struct explainer *self, const char *name, char *arguments,
		      const struct source_line *called)
{
	if (self->cause->path.count && syscall_is_wrapper(name))
		return free(arguments);
	*array_add(&self->cause->path) =
		(struct path_level){ must_strdup(name), arguments,
				     called && called->file && self->cause->path.count > 1 ?
					     must_format("%s:%u", called->file, called->line) :
					     NULL };
}

static void add_instances(struct explainer *self, const struct inline_instance *instance)
{
	if (!instance)
		return;
	add_instances(self, instance->outer);
	add_level(self, instance->function->label, NULL, &instance->called);
}

static bool lies_in(const struct call_site *site, const struct inline_instance *instance)
{
	const struct inline_instance *around = site ? site->inlined : NULL;

	while (around && around != instance)
		around = around->outer;
	return around;
}

/* A test in a header's helper, such as test_bit(), belongs to the statement that uses it. */
static struct call_site statement_of(struct explainer *self, const struct call_site *test,
				     const struct failing_tests *found)
{
	struct call_site site = *test;

	while (site.inlined && site.where.file &&
	       strcmp(strrchr(site.where.file, '.') ?: "", ".h") == 0) {
		array_each(address, &found->constants) {
			if (lies_in(live_site_at(self->live, *address), site.inlined))
				return site;
		}
		site.where = site.inlined->called;
		site.inlined = site.inlined->outer;
	}
	return site;
}

static void add_line(struct explainer *self, const struct call_site *site)
{
	const char *function = site->inlined ? site->inlined->function->label : site->host->label;
	const char *file = site->where.file;

	array_each(line, &self->cause->lines) {
		if (file && line->file && line->line == site->where.line &&
		    strcmp(line->file, file) == 0)
			return;
	}
	*array_add(&self->cause->lines) =
		(struct code_line){ file ? must_strndup(function, function_stem_length(function)) :
					   must_format("%s+%#x", site->caller->label,
						       site->offset - 1),
				    file ? must_strdup(file) : NULL, site->where.line };
}

static struct seen_call describe_call(const struct tree_frame *frame)
{
	const struct step *close = &frame->close;
	uint32_t size =
		close->form == FORM_RETVAL && close->prototype ? close->prototype->result.size : 0;
	uint64_t value = size && size < sizeof(value) ?
				 close->retval & ((UINT64_C(1) << 8 * size) - 1) :
				 close->retval;

	return (struct seen_call){ frame->open.site->address, size && (close->error || value <= 1),
				   close->error ? -close->error : (int32_t)value };
}

/* Of several functions with one name, the one that made the calls, or the only one. */
static const struct symbol *symbol_of(const struct explainer *self, const struct function *function,
				      const struct failing_call *call)
{
	const struct kallsyms *kallsyms = &self->live->kernel->kallsyms;
	struct symbol *symbol = kallsyms_find(kallsyms, function->name);

	if (symbol && symbol->namesake)
		symbol = call->calls.count ?
				 kallsyms_around(kallsyms, call->calls.at->return_address - 1) :
				 NULL;
	return symbol && strcmp(symbol->name, function->name) == 0 ?
		       kallsyms_first_alias(kallsyms, symbol) :
		       NULL;
}

static bool is_listed(const struct address_list *list, uint64_t address)
{
	array_each(each, list) {
		if (*each == address)
			return true;
	}
	return false;
}

static void locate(struct explainer *self, uint32_t index, bool whole)
{
	const struct tree_frame *origin = &self->tree->at[index];
	const struct function *function = origin->close.function;
	autofree struct frame_list callees = tree_callees(self->tree, index);
	struct failing_call call = { .error = origin->close.error };
	struct follow_up *next = self->follow_up;
	struct call_site last = {};

	array_each(callee, &callees) {
		const struct tree_frame *frame = &self->tree->at[*callee];

		if (frame->open.site && frame->open.site->host == function)
			*array_add(&call.calls) = describe_call(frame);
	}
	call.function = symbol_of(self, function, &call);

	const struct failing_tests *found =
		call.function ? failing_tests_find(next->known, &self->live->selection, &call) :
				&(struct failing_tests){};
	uint64_t taken = failure_branch(origin);
	bool all_probed = true, is_candidate = false;

	array_each(test, &found->tests) {
		all_probed &= is_listed(next->probed, *test);
		is_candidate |= *test == taken;
	}
	array_each(test, &found->tests) {
		const struct call_site *site = live_site_at(self->live, *test);

		if (site && site->caller && (!all_probed || !is_candidate || *test == taken)) {
			last = statement_of(self, site, found);
			add_line(self, &last);
			array_each(doubtful, &found->doubtful)
				whole &= *doubtful != *test;
		}
	}
	if (self->cause->lines.count == 1)
		add_instances(self, last.inlined);
	/* A way through the function that is new in this run was read with the kprobes in place. */
	self->cause->certain = whole && found->complete && self->cause->lines.count == 1 &&
			       (!taken || (all_probed && is_candidate));
	if ((self->cause->lines.count > 1 || is_candidate) && !self->cause->on_purpose &&
	    next->branches.count + found->tests.count <= MOST_BRANCHES) {
		strings_add_once(&next->origins, function->name);
		array_each(test, &found->tests) {
			if (!is_listed(&next->branches, *test))
				*array_add(&next->branches) = *test;
		}
	}
	free(call.calls.at);
}

#define remark(self, ...) (*array_add(&(self)->cause->remarks) = must_format(__VA_ARGS__))

/* A NULL, a false or another errno is often what the origin turned into its own. */
static void remark_on_last_callee(struct explainer *self, uint32_t origin)
{
	autofree struct frame_list callees = tree_callees(self->tree, origin);
	const struct tree_frame *last =
		callees.count ? &self->tree->at[*stack_top(&callees)] : NULL;
	autofree char *result = last ? values_of(self, &last->close) : NULL;
	autofree char *arguments = last ? values_of(self, &last->open) : NULL;

	if (last &&
	    (last->close.error || strcmp(result, "NULL") == 0 || strcmp(result, "false") == 0))
		remark(self, "Its last call was %s(%.150s), which returned %s.",
		       last->close.function->label, arguments, result);
}

static void remark_on_messages(struct explainer *self)
{
	array_each(frame, self->tree) {
		readings_each(reading, frame->open.readings)
		{
			const struct term *term = shown_term(frame->open.function, reading);
			char text[READING_TEXT_SIZE];

			if (!term || !reading->size || term->type.kind != TYPE_STRING)
				continue;
			reading_spell(text, reading, &term->type, false);
			text_make_printable(text, strlen(text));
			remark(self, "The kernel's message: %s", text);
		}
	}
}

static char *describe_callee(const struct tree_frame *callee)
{
	const struct source_line *called = callee ? frame_called_at(&callee->open) : NULL;

	if (!callee)
		return must_strdup("returned");
	return called ? must_format("called %s at %s:%u", callee->open.function->label,
				    called->file, called->line) :
			must_format("called %s", callee->open.function->label);
}

static void remark_on_parting(struct explainer *self, struct parting parting)
{
	autofree char *good = describe_callee(parting.succeeding),
		      *bad = describe_callee(parting.failing);

	if (parting.within && (parting.failing || parting.succeeding))
		remark(self,
		       "Another %s, which succeeded, went the same way as far as %s. There it %s, "
		       "and this one %s.",
		       self->cause->call, parting.within->open.function->label, good, bad);
}

static void explain(struct explainer *self, const struct failure *failure, bool in_depth)
{
	const struct tree_frame *failed = &failure->tree.at[failure->failed];
	const struct function *origin = failure->tree.at[failed->origin].close.function;
	autofree struct frame_list path = tree_path(&failure->tree, failed->origin);
	const struct task *task = &failed->open.at.task;
	char name[TASK_NAME_SIZE];

	self->tree = &failure->tree;
	*self->cause = (struct cause){
		must_strdup(syscall_name_of(failure->root->name) ?: failure->root->label),
		must_strdup(task->tid == UNKNOWN_TID ? "" : task_name(name, task)),
		failure->error,
		failure->count,
		!failure->weight,
		failure->failed != 0,
	};
	array_each(index, &path) {
		const struct tree_frame *frame = &failure->tree.at[*index];

		add_level(self, frame->close.function->label,
			  frame->open.frame == FRAME_INLINE ? NULL : values_of(self, &frame->open),
			  frame_called_at(&frame->open));
	}
	if (self->live && in_depth)
		locate(self, failed->origin, failed->certainty == ORIGIN_HERE);
	if (!self->cause->lines.count) {
		self->cause->precision =
			failed->certainty == ORIGIN_HERE ? IN_FUNCTION : AT_OR_BENEATH;
		*array_add(&self->cause->lines) = (struct code_line){
			must_strdup(origin->label),
			origin->defined.file ? must_strdup(origin->defined.file) : NULL,
			origin->defined.line
		};
	}
	remark_on_last_callee(self, failed->origin);
	remark_on_messages(self);
}

void explain_failures(struct pipeline *pipeline, const struct failures *failures,
		      struct answer *answer, struct follow_up *follow_up)
{
	struct explainer self = { pipeline,
				  pipeline->request->files.input ? NULL : live_of(pipeline->source),
				  follow_up };

	answer->others = failures->others;
	array_each(each, &failures->all) {
		const struct failure *failure = *each;
		const struct tree_frame *failed = &failure->tree.at[failure->failed];

		self.cause = array_add(&answer->causes);
		explain(&self, failure, answer->causes.count <= CAUSES_LOCATED);
		if (answer->causes.count > 1)
			continue;
		remark_on_parting(&self, failures_find_parting(failures, failure));
		if (failed->certainty != ORIGIN_HERE) {
			follow_up->root = must_strdup(failure->root->name);
			follow_up->deepest =
				must_strdup(failure->tree.at[failed->origin].close.function->name);
		}
	}
}
