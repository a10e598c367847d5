/*
 * Ranks functions by the length of the shortest path of calls from a root. A step is longer out of
 * a function that many others call, as the insides of kmalloc() say little about any one root; out
 * of a cold part; and to an unlikely target of a pointer.
 */
#include "plan/likely_callees.h"

#include <math.h>

#include "kernel/indirect_calls.h"
#include "kernel/machine_code.h"
#include "plan/callees.h"

/* The length of a plain call is 1. */
#define PER_DOUBLING_OF_CALLERS 0.25
#define PER_HALVING_OF_LIKELIHOOD 0.75
#define COLD_PART 2
/* Functions that cannot be traced are read too, for what they call. */
#define MOST_READ_PER_FOUND 4

struct ranking {
	const struct selection *selection;
	struct machine_code code;
	struct indirect_calls *indirect;
	/* These are by index in kallsyms. */
	uint32_t *callers;
	float *distances; /* 0 until it is reached; 1 for a root */
	struct symbol_list frontier;
};

static size_t index_of(const struct ranking *self, const struct symbol *symbol)
{
	return symbol - self->selection->kernel->kallsyms.symbols.at;
}

/* Decoding all of the kernel would take seconds, and other bytes seldom pass for a call. */
static void count_callers(struct ranking *self)
{
	const struct kernel *kernel = self->selection->kernel;
	uint64_t start = kernel_address_of(kernel, "_stext"),
		 end = kernel_address_of(kernel, "_etext");
	autofree uint8_t *text = start < end ? must_alloc(end - start, 1) : NULL;

	if (!text || probes_read(&kernel->probes, start, text, end - start))
		return;
	for (uint64_t at = start; at + HOOK_SIZE <= end; at += INSTRUCTION_ALIGNMENT) {
		uint64_t target = arch_call_target(text + (at - start), at);
		const struct symbol *callee =
			target - start < end - start ?
				kallsyms_around(&kernel->kallsyms,
						past_call_thunk(&kernel->kallsyms, target)) :
				NULL;

		if (callee && target <= callee->address)
			self->callers[index_of(self, callee)]++;
	}
}

static void reach(struct ranking *self, struct symbol *symbol, double distance)
{
	float *known = &self->distances[index_of(self, symbol)];

	if (!*known)
		*array_add(&self->frontier) = symbol;
	if (!*known || distance < *known)
		*known = (float)distance;
}

static struct symbol *take_nearest(struct ranking *self)
{
	struct symbol **nearest = self->frontier.at, *taken;

	array_each(symbol, &self->frontier) {
		if (self->distances[index_of(self, *symbol)] <
		    self->distances[index_of(self, *nearest)])
			nearest = symbol;
	}
	taken = *nearest;
	*nearest = self->frontier.at[--self->frontier.count];
	return taken;
}

static void reach_callees(struct ranking *self, struct symbol *caller)
{
	const struct kernel *kernel = self->selection->kernel;
	size_t index = index_of(self, caller);
	double next = self->distances[index] + 1;
	autofree struct indirect_targets targets = {};
	struct instruction step;
	bool any_indirect = false;

	if (self->distances[index] > 1 && self->callers[index])
		next += PER_DOUBLING_OF_CALLERS * log2(self->callers[index]);
	for (uint32_t at = 0; at < caller->size; at += step.size) {
		machine_code_at(&self->code, caller, caller->address + at, &step);

		struct symbol *callee = callee_at(kernel, step.target);

		if (callee && callee != caller)
			reach(self, callee,
			      !is_continuation(callee) ?
				      next :
				      next - 1 + (strstr(callee->name, ".cold") ? COLD_PART : 0));
		any_indirect |= (step.flow == FLOW_CALL || step.flow == FLOW_JUMP) &&
				!branch_target(&kernel->kallsyms, &step);
	}
	if (any_indirect)
		indirect_calls_find(self->indirect, caller, &targets);
	/* However common the caller, the targets of its pointers are particular. */
	array_each(target, &targets) {
		if (callee_at(kernel, target->symbol->address))
			reach(self, target->symbol,
			      self->distances[index] + 1 -
				      PER_HALVING_OF_LIKELIHOOD * log2(target->likelihood));
	}
}

void likely_callees(const struct selection *selection, size_t most, struct symbol_list *found)
{
	struct kernel *kernel = selection->kernel;
	size_t count = kernel->kallsyms.symbols.count;
	struct ranking self = { selection,
				{ &kernel->probes },
				indirect_calls_create(kernel),
				must_alloc(count, sizeof(*self.callers)),
				must_alloc(count, sizeof(*self.distances)) };

	count_callers(&self);
	for (size_t i = 0; i < count; i++) {
		if (selection->roles[i] & ROLE_ROOT)
			reach(&self,
			      kallsyms_first_alias(&kernel->kallsyms,
						   &kernel->kallsyms.symbols.at[i]),
			      1);
	}
	for (size_t read = 0;
	     self.frontier.count && found->count < most && read < MOST_READ_PER_FOUND * most;
	     read++) {
		struct symbol *nearest = take_nearest(&self);
		uint8_t roles = *selection_roles(selection, nearest);

		if (roles_need_probe(roles))
			*array_add(found) = nearest;
		if (!(roles & ROLE_HIDDEN))
			reach_callees(&self, nearest);
	}
	indirect_calls_destroy(self.indirect);
	machine_code_deinit(&self.code);
	free(self.callers);
	free(self.distances);
	free(self.frontier.at);
}
