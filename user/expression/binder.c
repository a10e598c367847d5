/* Compiles a run's expressions for each function, and reports where that cannot be done. */
#include "expression/binder.h"

#include <bpf/btf.h>

#include "arch/arch.h"
#include "base/log.h"
#include "expression/check.h"
#include "symbols/debug_file.h"

#define NAMES_SHOWN 3

/* How one expression has fared. */
struct tally {
	bool fits_any;
	struct map misfits; /* functions, by id */
	size_t reported; /* of those */
	struct strings names; /* of the first few */
	struct fault fault; /* the one that got furthest */
};

/* One call of binder_bind(). */
struct attempt {
	struct binder *binder;
	struct binding *binding;
	struct checker checker;
	struct emitter kernel, agent;
	bool is_root;
};

void binder_use_kernel(struct binder *self, struct kernel_btf *types)
{
	self->finder.types = types;
}

/* On the kernel that made it, a recording has that kernel's types and enumerators too. */
void binder_use_file(struct binder *self, const char *name, const struct trace_info *info)
{
	char id[BUILD_ID_SIZE];

	self->file = name;
	self->info = info;
	if (build_id_of_running(NULL, id) && strcmp(id, info->build_id) == 0)
		self->own_types.vmlinux = btf__load_vmlinux_btf();
	self->finder.types = self->own_types.vmlinux ? &self->own_types : NULL;
}

static void destroy_tally(void *pointer)
{
	struct tally *tally = pointer;

	map_deinit(&tally->misfits, NULL);
	strings_deinit(&tally->names);
	free(tally->fault.message);
	free(tally);
}

void binder_deinit(struct binder *self)
{
	map_deinit(&self->tallies, destroy_tally);
	strings_deinit(&self->warnings);
	type_finder_deinit(&self->finder);
	program_store_deinit(&self->store);
	kernel_btf_deinit(&self->own_types);
}

static struct tally *tally_of(struct binder *self, const struct expression *expression)
{
	struct tally *tally = map_get(&self->tallies, (uintptr_t)expression) ?: NEW(struct tally);

	map_put(&self->tallies, (uintptr_t)expression, tally);
	return tally;
}

static void note_misfit(struct tally *tally, const struct function *function, struct fault *fault)
{
	if (!map_get(&tally->misfits, function->id) && tally->names.count < NAMES_SHOWN)
		strings_add(&tally->names, function->label);
	map_put(&tally->misfits, function->id, tally);
	if (!tally->fault.message || fault->at > tally->fault.at) {
		struct fault earlier = tally->fault;

		tally->fault = *fault;
		*fault = earlier;
	}
}

static bool begin(struct attempt *self, const struct expression *expression)
{
	const struct function *function = self->checker.function;
	bool applies =
		expression->functions.count ?
			patterns_cover(&expression->functions, function->name, function->module) :
			self->binding->may_be_root;

	self->checker.expression = expression;
	self->binding->applies |= applies;
	return applies;
}

/* Returns whether the expression fits. */
static bool finish(struct attempt *self)
{
	struct checker *checker = &self->checker;
	const struct expression *expression = checker->expression;
	struct tally *tally = tally_of(self->binder, expression);
	bool fits = !checker->fault.message, counts = self->is_root || expression->functions.count;

	tally->fits_any |= fits && counts;
	if (!fits && counts)
		note_misfit(tally, checker->function, &checker->fault);
	if (fits && counts && checker->warning && self->binder->warnings.count < NAMES_SHOWN &&
	    strings_add_once(&self->binder->warnings, checker->warning))
		notice("%s: %s", expression->option, checker->warning);
	self->binding->uses_prototype |= fits && checker->uses_prototype;
	free(checker->fault.message);
	free(checker->warning);
	checker->fault.message = checker->warning = NULL;
	return fits;
}

/* Sorts the parts of "a && b && c" by whether the entry can decide them. */
static void split_condition(struct checker *checker, const struct syntax *node,
			    const struct operand *parts[2])
{
	if (node->kind == SYNTAX_BOTH) {
		split_condition(checker, node->left, parts);
		split_condition(checker, node->right, parts);
		return;
	}

	const struct operand *part = check_condition(checker, node);
	const struct operand **so_far = &parts[part && part->needs_exit];

	if (part)
		*so_far = *so_far ? operand_make(checker, (struct machine_op){ DO_SKIP },
						 part->type, *so_far, part) :
				    part;
}

static void emit_condition(struct emitter *emitter, const struct operand *at_entry,
			   const struct operand *at_exit)
{
	emitter->programs->at_entry = at_entry ? emit_program(emitter, at_entry, false) : 0;
	emitter->programs->at_exit = at_exit ? emit_program(emitter, at_exit, true) : 0;
}

static void bind_where(struct attempt *self)
{
	const struct binder *binder = self->binder;
	const struct operand *parts[2] = {};
	bool fits = true;

	array_each(expression, &binder->asked->where) {
		if (!begin(self, *expression))
			return;
		split_condition(&self->checker, (*expression)->root, parts);
		if (!binder->file)
			emit_condition(&self->kernel, parts[0], parts[1]);
		if (!binder->only_counts)
			emit_condition(&self->agent,
				       binder->file || binder->keeps_terms ? parts[0] : NULL,
				       parts[1]);
		fits &= finish(self);
	}
	if (fits)
		return;
	parts[0] = operand_constant(&self->checker, false, false);
	emit_condition(&self->kernel, parts[0], NULL);
	emit_condition(&self->agent, parts[0], NULL);
}

static void bind_shown(struct attempt *self, const struct expression *expression)
{
	struct binding *binding = self->binding;
	struct checker *checker = &self->checker;
	const struct operand *value = check_value(checker, expression->root);
	int term = value ? term_table_add(&binding->table, checker, expression->root, value) : -1;
	struct value_program program =
		term < 0 ? (struct value_program){} : emit_value(&self->agent, value);

	if (!finish(self) || term < 0)
		return;
	binding->table.terms[term].label = code_name(self->binder->code, expression->text);
	binding->shown[binding->agent.term_count] =
		(struct shown_value){ term, !expression->functions.count };
	binding->agent.terms[binding->agent.term_count++] = program;
}

static void bind_by(struct attempt *self, const struct expression *expression)
{
	const struct operand *value = check_value(&self->checker, expression->root);
	struct binding *binding = self->binding;

	if (value && self->binder->groups_in_kernel)
		binding->kernel.by = emit_value(&self->kernel, value);
	if (value && !self->binder->only_counts)
		binding->agent.by = emit_value(&self->agent, value);
	if (!finish(self) || !value)
		return;
	binding->by_type = value->type;
	binding->kernel.by_only_as_root = binding->agent.by_only_as_root =
		!expression->functions.count;
}

void binder_bind(struct binder *binder, const struct function *function, bool followed,
		 bool is_root, struct binding *binding)
{
	const struct patterns *roots = &binder->functions->roots;
	const struct trace_info *info = binder->info;
	struct attempt self = {
		binder,
		binding,
		{ function, NULL, &binder->finder, &binder->store, binder->code, binder->file,
		  info ? info->supplies : 0, followed,
		  info && strcmp(info->machine, MACHINE_NAME) != 0 },
		{ &self.checker, &binding->kernel },
		{ &self.checker, &binding->agent, info ? NULL : &binding->table },
		is_root,
	};

	memset(binding, 0, sizeof(*binding));
	binding->may_be_root =
		!roots->count || patterns_cover(roots, function->name, function->module);
	binding->table.kernel = info ? NULL : &self.kernel;
	for (; info && binding->table.count < function->term_count; binding->table.count++)
		binding->table.terms[binding->table.count] = function->terms[binding->table.count];

	/* In this order, so that the values are shown in the order in which they were asked for. */
	array_each(expression, &binder->asked->shown) {
		if (begin(&self, *expression))
			bind_shown(&self, *expression);
	}
	bind_where(&self);
	if (binder->asked->by && begin(&self, binder->asked->by))
		bind_by(&self, binder->asked->by);
	binding->table.kernel = NULL;
	array_each(operand, &self.checker.operands)
		free(*operand);
	free(self.checker.operands.at);
}

static int report(struct binder *self, const struct expression *expression, bool complete,
		  const char *outcome)
{
	struct tally *tally = tally_of(self, expression);
	size_t misfits = tally->misfits.count;

	if (expression->optional)
		return 0;
	if (!tally->fits_any && misfits && (complete || self->file))
		return fault_report(&tally->fault, expression->option, expression->text);
	if (!tally->fits_any && !misfits && expression->functions.count &&
	    (complete || self->file)) {
		notice("%s: no function in the trace matches '%s'%s", expression->option,
		       expression->functions.at[0].glob, self->file ? "" : "; add it with -T");
		return self->file ? 0 : -ENOENT;
	}
	if (misfits > tally->reported) {
		autofree char *names = strings_join(&tally->names, NAMES_SHOWN, misfits, " and ");

		notice("%s '%s' %s %s: %s", expression->option, expression->text, outcome, names,
		       tally->fault.message);
	}
	tally->reported = misfits;
	return 0;
}

int binder_report(struct binder *self, bool complete)
{
	const struct expressions *asked = self->asked;
	int error = 0;

	array_each(expression, &asked->where)
		error = error ?: report(self, *expression, complete, "keeps no call of");
	array_each(expression, &asked->shown)
		error = error ?: report(self, *expression, complete, "shows nothing for");
	return error		 ?:
		       asked->by ? report(self, asked->by, complete, "has no value of its own in") :
				   0;
}
