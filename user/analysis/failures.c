/* Sorts the calls that failed by their cause, and puts the likeliest to matter first. */
#include "analysis/failures.h"

#include "model/view.h"

#include <fnmatch.h>

#include "arch/syscall_names.h"
#include "base/text.h"

#define SUCCESSES_KEPT 16
#define FIRST_INTERNAL_ERRNO 512

enum weight { ON_PURPOSE, LOOKING, MISSING, SOLID = MISSING + 2 };

#define NAMED_BY_USER (SOLID - MISSING)

struct successes {
	struct root_tree latest[SUCCESSES_KEPT];
	size_t count;
};

/* Failures that are the normal way to ask a question, by "CALL ERRNO(ARGUMENTS)". The first holds.
 */
static const struct {
	const char *pattern;
	enum weight weight;
} usual[] = {
	{ "* @(EAGAIN|EINTR|EINPROGRESS|ECHILD|ETIMEDOUT|ESPIPE)(*", ON_PURPOSE },
	{ "* ENOENT(*\"/@(lib|usr|proc/?(self/)@(sys|attr)|sys/fs/selinux|selinux|?(var/)run)*",
	  ON_PURPOSE },
	{ "* ENOENT(*\"/etc/@(ld.so.*|selinux*|*.conf|localtime|locale*|iproute2*)*", ON_PURPOSE },
	{ "* ENOENT(*@(nscd|pyvenv|__pycache__|pybuilddir|_pth|.terminfo)*", ON_PURPOSE },
	{ "ioctl ENOTTY(*cmd=0x@(540[1f]|5413|802c542a),*", ON_PURPOSE }, /* isatty() and its kin */
	{ "@(*readlink*|prctl|arch_prctl|rseq|futex|getpeername|rt_sig*) *", LOOKING },
	{ "@(*stat*|*access*|copy_file_range|fadvise64) *", LOOKING },
	{ "* @(ENOENT|ENOSYS|ENODATA|ENOTTY)(*", MISSING },
};

static bool has_word_of_command(const struct failures *self, const struct arguments *arguments)
{
	for (size_t i = 0; arguments && i < FETCH_ARGS; i++) {
		for (char *const *word = self->words; arguments->strings[i] && word && *word;
		     word++) {
			const char *value = strrchr(*word, '=') ?: *word;

			if (word > self->words &&
			    strcmp(value + (*value == '='), arguments->strings[i]) == 0)
				return true;
		}
	}
	return false;
}

static uint32_t weigh(const struct failures *self, const struct root_tree *tree, int error)
{
	const struct step *open = &tree->at->open;
	const char *name = tree->at->close.function->name;
	char buffer[ARGS_TEXT_SIZE];
	autofree char *call =
		must_format("%s %s(%s)", syscall_name_of(name) ?: name, errno_name(error) ?: "",
			    step_format_values(open, &self->style, buffer) ?: "");
	bool named = open->form == FORM_ARGUMENTS && has_word_of_command(self, open->arguments);
	enum weight weight = error >= FIRST_INTERNAL_ERRNO && error <= FIRST_INTERNAL_ERRNO + 4 ?
				     ON_PURPOSE :
				     SOLID;

	for (size_t i = ARRAY_SIZE(usual); i--;) {
		if (fnmatch(usual[i].pattern, call, FNM_EXTMATCH) == 0)
			weight = usual[i].weight;
	}
	/* mount(8) and many others look at their operands before they act on them. */
	return named ? MAX(weight, LOOKING) + NAMED_BY_USER : weight;
}

uint64_t failure_branch(const struct tree_frame *frame)
{
	const struct function *function = frame->close.function;

	readings_each(reading, frame->close.readings)
	{
		const struct term *term = shown_term(function, reading);

		if (term && strcmp(term->label, BRANCH_TERM) == 0)
			return reading->number;
	}
	return 0;
}

/* Two failures are alike if the same function gave up after the same call. */
static uint64_t cause_of(const struct root_tree *tree, uint32_t failed)
{
	const struct tree_frame *origin = &tree->at[tree->at[failed].origin];
	autofree struct frame_list callees = tree_callees(tree, origin - tree->at);
	const uint64_t parts[] = {
		(uintptr_t)tree->at->close.function,
		tree->at[failed].close.error,
		(uintptr_t)origin->close.function,
		callees.count ? (uintptr_t)tree->at[*stack_top(&callees)].open.site : 0,
		failure_branch(origin),
	};

	return text_hash((const char *)parts, sizeof(parts));
}

static void add_failure(struct failures *self, struct root_tree *tree, uint32_t failed)
{
	int error = tree->at[failed].close.error;
	uint32_t weight = weigh(self, tree, error);
	uint64_t cause = cause_of(tree, failed) + !weight;
	struct failure *failure = map_get(&self->by_cause, cause);

	if (!failure && self->all.count == MAX_FAILURES) {
		self->others++;
		return;
	}
	if (!failure) {
		failure =
			NEW_WITH(struct failure, .root = tree->at->close.function, .error = error);
		map_put(&self->by_cause, cause, *array_add(&self->all) = failure);
	}
	failure->count++;
	if (weight < failure->weight)
		return;
	failure->failed = failed;
	failure->weight = weight;
	failure->time = tree->at->close.at.time;
	root_tree_deinit(&failure->tree);
	failure->tree = *tree;
	*tree = (struct root_tree){};
}

static void add_success(struct failures *self, struct root_tree *tree)
{
	uint32_t id = tree->at->close.function->id;
	struct successes *successes = map_get(&self->successes, id) ?: NEW(struct successes);
	struct root_tree *place = &successes->latest[successes->count++ % SUCCESSES_KEPT];

	map_put(&self->successes, id, successes);
	root_tree_deinit(place);
	*place = *tree;
	*tree = (struct root_tree){};
}

static void take_root(struct tree_builder *builder, struct root_tree *tree)
{
	struct failures *self = container_of(builder, struct failures, builder);
	uint32_t failed = 0;

	/* A request for a dump gives EINTR, to say that no acknowledgement is due. */
	for (uint32_t i = 1; i < tree->count && !tree->at[failed].close.error; i++) {
		const struct step *close = &tree->at[i].close;

		if (close->error && close->error != EINTR &&
		    answers_by_message(close->function->name))
			failed = i;
	}

	int error = tree->at[failed].close.error;

	if (error && (self->wanted == ANY_ERROR || self->wanted == error))
		add_failure(self, tree, failed);
	else if (!error && !tree->at->close.gap)
		add_success(self, tree);
}

/* A program gives up at the failure that matters, so among equals the last comes first. */
static int by_likelihood(const void *left, const void *right, void *unused)
{
	const struct failure *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(a->weight, b->weight) ?: descending(a->time, b->time);
}

void failures_put(struct failures *self, const struct step *step)
{
	self->builder.take = take_root;
	tree_builder_put(&self->builder, step);
	if (step->kind == STEP_END)
		array_sort(&self->all, by_likelihood, NULL);
}

static void destroy_successes(void *pointer)
{
	struct successes *successes = pointer;

	for (size_t i = 0; i < SUCCESSES_KEPT; i++)
		root_tree_deinit(&successes->latest[i]);
	free(successes);
}

void failures_deinit(struct failures *self)
{
	array_each(failure, &self->all) {
		root_tree_deinit(&(*failure)->tree);
		free(*failure);
	}
	free(self->all.at);
	map_deinit(&self->by_cause, NULL);
	map_deinit(&self->successes, destroy_successes);
	tree_builder_deinit(&self->builder);
}

/* Goes down the path to the origin for as long as both made the same calls. Counts those. */
static struct parting find_parting(const struct root_tree *bad, uint32_t origin,
				   const struct root_tree *good, size_t *agreed)
{
	for (uint32_t a = 0, b = 0;;) {
		autofree struct frame_list ours = tree_callees(bad, a),
					   theirs = tree_callees(good, b);
		size_t i = 0;

		for (; i < ours.count && i < theirs.count; i++, ++*agreed) {
			const struct tree_frame *our = &bad->at[ours.at[i]],
						*their = &good->at[theirs.at[i]];

			if (our->open.function != their->open.function ||
			    our->open.site != their->open.site ||
			    (ours.at[i] <= origin && origin < our->end))
				break;
		}

		struct parting parting = { &bad->at[a],
					   i < ours.count ? &bad->at[ours.at[i]] : NULL,
					   i < theirs.count ? &good->at[theirs.at[i]] : NULL };

		if (!parting.failing || !parting.succeeding ||
		    parting.failing->open.function != parting.succeeding->open.function ||
		    parting.failing->open.site != parting.succeeding->open.site)
			return parting;
		a = ours.at[i];
		b = theirs.at[i];
		++*agreed;
	}
}

struct parting failures_find_parting(const struct failures *self, const struct failure *failure)
{
	const struct successes *successes = map_get(&self->successes, failure->root->id);
	struct parting best = {};
	size_t most = 0;

	for (size_t i = 0; successes && i < MIN(successes->count, SUCCESSES_KEPT); i++) {
		size_t agreed = 1;
		struct parting parting =
			find_parting(&failure->tree, failure->tree.at[failure->failed].origin,
				     &successes->latest[i], &agreed);

		if (agreed > most) {
			best = parting;
			most = agreed;
		}
	}
	return best;
}
