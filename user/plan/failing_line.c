/*
 * Finds the tests that can have made one call of a function fail.
 *
 * Compilers load an errno long before they test, and share one exit among many tests. So we follow
 * the code with the small constants in its registers, twice over. On the trace, a path makes just
 * the calls that were seen, with the results that they had. Off it, a path may do anything. The
 * test that we want is the step of a path on the trace after which every path off it returns the
 * errno.
 */
#include "plan/failing_line.h"

#include "base/text.h"
#include "kernel/machine_code.h"

#define MOST_STATES 300000
#define OFF_TRACE UINT32_MAX
#define REGISTERS 32
#define PROLOGUE_SIZE 16
#define LONGEST_LOOP 2000 /* instructions */
#define NO_PLACE INT32_MAX

enum __attribute__((packed)) knowledge {
	UNKNOWN,
	CONSTANT, /* by the code alone */
	OBSERVED, /* by the result of a call in the trace */
	ANOTHER, /* some result of a call, which was not the errno */
};

/* It has no padding, so that states compare as bytes. */
struct state {
	uint64_t address;
	uint32_t calls; /* how many of the seen ones lie behind, or OFF_TRACE */
	uint16_t conditions; /* a bit for each that holds */
	uint8_t flags; /* enum knowledge, of those */
	uint8_t zero;
	int16_t values[REGISTERS];
	enum knowledge known[REGISTERS];
};

struct node {
	struct state state;
	uint32_t twin; /* the same state off the trace */
	uint32_t first_edge; /* the others from it follow */
	bool leads; /* on the trace, to the errno; off it, to anything else */
};

struct edge {
	uint32_t from, to;
};

struct walk {
	const struct selection *selection;
	const struct failing_call *call;
	struct machine_code code;
	int32_t spill; /* the one place on the stack that we follow */
	int32_t errno_stored_at, lowest_pointed_to;
	ARRAY(struct node) nodes;
	ARRAY(struct edge) edges;
	struct map by_state;
	struct failing_tests found;
};

static uint32_t node_for(struct walk *self, const struct state *state)
{
	uint64_t key = text_hash((const char *)state, sizeof(*state));
	void *known;

	if (map_find(&self->by_state, key, known,
		     memcmp(&self->nodes.at[(size_t)known - 1].state, state, sizeof(*state)) == 0))
		return (size_t)known - 1;
	*array_add(&self->nodes) = (struct node){ *state };
	map_put(&self->by_state, key, (void *)self->nodes.count);
	return self->nodes.count - 1;
}

static void go(struct walk *self, uint32_t from, struct state state, uint64_t address)
{
	state.address = address;

	uint32_t to = node_for(self, &state);

	*array_add(&self->edges) = (struct edge){ from, to };
}

static void set(struct state *state, uint32_t registers, enum knowledge known, int32_t value)
{
	bool is_number = known == CONSTANT || known == OBSERVED;

	if (is_number && (value < -MAX_ERRNO || value > 1))
		known = ANOTHER;
	for (; registers; registers &= registers - 1) {
		state->known[__builtin_ctz(registers)] = known;
		state->values[__builtin_ctz(registers)] =
			(int16_t)(is_number && known != ANOTHER ? value : 0);
	}
}

static void copy(struct state *to, uint32_t registers, const struct state *from, uint32_t source,
		 int32_t value)
{
	if (source)
		set(to, registers, from->known[__builtin_ctz(source)],
		    from->values[__builtin_ctz(source)]);
	else
		set(to, registers, CONSTANT, value);
}

static void compare(struct state *state, uint32_t source, int32_t b)
{
	enum knowledge known = source ? state->known[__builtin_ctz(source)] : UNKNOWN;
	int32_t a = source ? state->values[__builtin_ctz(source)] : 0;
	const bool holds[] = { a == b, (int64_t)a - b < 0, a<b, a> b,
			       (uint32_t)a<(uint32_t)b, (uint32_t)a>(uint32_t) b };

	state->flags = known == ANOTHER ? UNKNOWN : known;
	state->conditions = 0;
	for (size_t pair = 0; state->flags && pair < ARRAY_SIZE(holds); pair++)
		state->conditions |= 1 << (2 * pair + !holds[pair]);
}

static bool may_be(const struct state *state, enum condition condition, bool outcome)
{
	return !state->flags || condition == IF_OTHER ||
	       (state->conditions >> condition & 1) == outcome;
}

static struct state off_trace(struct state state)
{
	state.calls = OFF_TRACE;
	if (state.flags == OBSERVED)
		compare(&state, 0, 0);
	for (int i = 0; i < REGISTERS; i++) {
		if (state.known[i] != CONSTANT)
			set(&state, 1U << i, UNKNOWN, 0);
	}
	return state;
}

static void end_path(struct walk *self, uint32_t index, enum knowledge known, int32_t value)
{
	struct node *node = &self->nodes.at[index];
	bool fails = (known == CONSTANT || known == OBSERVED) && value == -self->call->error;

	if (node->state.calls == OFF_TRACE)
		node->leads = !fails;
	else if (node->state.calls == self->call->calls.count)
		node->leads = fails;
	if (node->state.calls == self->call->calls.count && known == UNKNOWN)
		self->found.complete = false;
}

static bool is_traced(const struct walk *self, struct symbol *callee)
{
	return callee && roles_need_probe(*selection_roles(self->selection, callee));
}

static void make_call(struct walk *self, uint32_t index, struct state state,
		      const struct instruction *call)
{
	struct symbol *callee = branch_target(&self->selection->kernel->kallsyms, call);
	uint64_t next = state.address + call->size;
	bool on_trace = state.calls != OFF_TRACE;

	if (callee && strcmp(callee->name, "__stack_chk_fail") == 0)
		return;
	set(&state, CALLER_SAVED, UNKNOWN, 0);
	set(&state, RESULT_REGISTER, on_trace ? ANOTHER : UNKNOWN, 0);
	compare(&state, 0, 0);
	if (!on_trace || !is_traced(self, callee))
		go(self, index, state, next);
	if (state.calls >= self->call->calls.count)
		return;

	const struct seen_call *seen = &self->call->calls.at[state.calls++];

	if (seen->has_result)
		set(&state, RESULT_REGISTER, OBSERVED, seen->result);
	if (seen->return_address == next)
		go(self, index, state, next);
}

/* Out of the function, a jump is its return or a tail call. */
static void jump(struct walk *self, uint32_t index, const struct state *state,
		 const struct instruction *branch)
{
	const struct kallsyms *kallsyms = &self->selection->kernel->kallsyms;
	struct symbol *target = branch_target(kallsyms, branch);
	int result = __builtin_ctz(RESULT_REGISTER);

	if (target && (strstr(target->name, "return_thunk") || strstr(target->name, "safe_ret")))
		end_path(self, index, state->known[result], state->values[result]);
	else if (target && (branch->target != target->address || strstr(target->name, ".cold")))
		go(self, index, *state, branch->target);
	else
		end_path(self, index, is_traced(self, target) ? ANOTHER : UNKNOWN, 0);
}

static void branch(struct walk *self, uint32_t index, const struct state *state,
		   const struct instruction *instruction)
{
	const struct effect *effect = &instruction->effect;
	struct state tested = *state;

	if (effect->kind == EFFECT_COMPARES)
		compare(&tested, effect->from, 0);
	if (may_be(&tested, effect->condition, true))
		jump(self, index, state, instruction);
	if (may_be(&tested, effect->condition, false))
		go(self, index, *state, state->address + instruction->size);
}

static void compute(struct walk *self, uint32_t index, const struct state *before,
		    const struct instruction *instruction)
{
	const struct effect *effect = &instruction->effect;
	uint64_t next = before->address + instruction->size;
	struct state state = *before;

	set(&state, instruction->writes, UNKNOWN, 0);
	if (effect->sets_flags || effect->kind == EFFECT_COMPARES)
		compare(&state, effect->kind == EFFECT_COMPARES ? effect->from : 0, effect->value);
	if (effect->kind == EFFECT_COPIES)
		copy(&state, instruction->writes, before, effect->from, effect->value);
	if (effect->kind != EFFECT_SELECTS &&
	    (effect->kind != EFFECT_MASKS || effect->value != -self->call->error))
		return go(self, index, state, next);
	for (int holds = false; holds <= true; holds++) {
		if (effect->kind == EFFECT_MASKS)
			set(&state, instruction->writes, CONSTANT, holds ? effect->value : 0);
		else
			copy(&state, instruction->writes, before,
			     holds ? effect->from : effect->other, effect->value);
		if (effect->kind == EFFECT_MASKS || may_be(before, effect->condition, holds))
			go(self, index, state, next);
	}
}

static void add_once(void *list, uint64_t address)
{
	ARRAY(uint64_t) *addresses = list;

	array_each(known, addresses) {
		if (*known == address)
			return;
	}
	*array_add(addresses) = address;
}

static void follow_spill(struct walk *self, const struct state *state,
			 struct instruction *instruction)
{
	struct effect *effect = &instruction->effect;
	bool in_prologue = state->address - self->call->function->address < PROLOGUE_SIZE;

	if (effect->points_to_stack && !(instruction->sets_frame && in_prologue))
		self->lowest_pointed_to = MIN(self->lowest_pointed_to, effect->place);
	if (effect->spills && effect->kind == EFFECT_COPIES &&
	    (effect->from ? state->values[__builtin_ctz(effect->from)] : effect->value) ==
		    -self->call->error)
		self->errno_stored_at = effect->place;
	instruction->writes &= ~SPILLED;
	if (effect->place == self->spill)
		instruction->writes |= effect->spills ? SPILLED : 0;
	else if (effect->from == SPILLED)
		effect->kind = EFFECT_NONE;
}

static void expand(struct walk *self, uint32_t index)
{
	const struct state state = self->nodes.at[index].state, other = off_trace(state);
	const struct symbol *symbol =
		kallsyms_around(&self->selection->kernel->kallsyms, state.address);
	uint32_t twin = node_for(self, &other);
	int result = __builtin_ctz(RESULT_REGISTER);
	struct instruction instruction;

	self->nodes.at[index].twin = twin;
	self->nodes.at[index].first_edge = self->edges.count;
	/* After a call that never returns, a path runs off the function's end. */
	if (!symbol || (symbol->address == state.address && symbol != self->call->function &&
			!is_continuation(symbol)))
		return;
	if (!machine_code_at(&self->code, symbol, state.address, &instruction) &&
	    state.address != symbol->address)
		self->found.complete = false;
	follow_spill(self, &state, &instruction);
	if (instruction.constant == -self->call->error)
		add_once(&self->found.constants, state.address);
	if (instruction.effect.kind == EFFECT_RETURNS)
		end_path(self, index, state.known[result], state.values[result]);
	else if (instruction.flow == FLOW_CALL)
		make_call(self, index, state, &instruction);
	else if (instruction.flow == FLOW_JUMP)
		jump(self, index, &state, &instruction);
	else if (instruction.flow == FLOW_BRANCH)
		branch(self, index, &state, &instruction);
	else if (instruction.flow == FLOW_NEXT)
		compute(self, index, &state, &instruction);
}

/*
 * Where a search finds nothing, compilers jump from its loop straight to the error. The branch then
 * has the loop's line, and the statement that tests the outcome has no code. And the last
 * branch that could avoid an error may be one that decides whether to try again.
 */
static bool is_in_loop(struct walk *self, uint64_t test)
{
	autofree ARRAY(uint64_t) reached = {};

	*array_add(&reached) = test;
	for (size_t i = 0; i < reached.count && i < LONGEST_LOOP; i++) {
		uint64_t address = reached.at[i];
		const struct symbol *symbol =
			kallsyms_around(&self->selection->kernel->kallsyms, address);
		struct instruction instruction;

		if (!symbol || !machine_code_at(&self->code, symbol, address, &instruction))
			continue;

		bool jumps = instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH;
		bool goes_on = instruction.flow != FLOW_JUMP && instruction.flow != FLOW_END;

		if ((jumps && instruction.target == test) ||
		    (goes_on && address + instruction.size == test))
			return true;
		if (jumps)
			add_once(&reached, instruction.target);
		if (goes_on)
			add_once(&reached, address + instruction.size);
	}
	return false;
}

/* Whether a path forks before it has the errno. Then several statements return that. */
static bool forks_before_errno(const struct walk *self, uint32_t index)
{
	for (int steps = 0; steps < LONGEST_LOOP; steps++) {
		const struct node *node = &self->nodes.at[index];
		uint32_t edge = node->first_edge, ways = 0, from = index;

		for (int i = 0; i < REGISTERS; i++) {
			if (node->state.values[i] == -self->call->error)
				return false;
		}
		for (; edge < self->edges.count && self->edges.at[edge].from == from; edge++) {
			if (self->nodes.at[self->edges.at[edge].to].leads) {
				index = self->edges.at[edge].to;
				ways++;
			}
		}
		if (ways != 1)
			return ways;
	}
	return true;
}

static void spread_backwards(struct walk *self)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = self->edges.count; i--;) {
			struct node *from = &self->nodes.at[self->edges.at[i].from];

			if (!from->leads && self->nodes.at[self->edges.at[i].to].leads)
				changed = from->leads = true;
		}
	}
}

/* Leaves in `*spill` a place on the stack that it would be worth following. */
static struct failing_tests *find_tests(const struct selection *selection,
					const struct failing_call *call, int32_t *spill)
{
	/* A fault in user memory goes by the exception table, which we do not follow. */
	struct walk self = { selection, call,	  { &selection->kernel->probes },	  *spill,
			     NO_PLACE,	NO_PLACE, .found.complete = call->error != EFAULT };

	node_for(&self, &(struct state){ call->function->address });
	for (uint32_t index = 0; index < self.nodes.count && self.nodes.count < MOST_STATES;
	     index++)
		expand(&self, index);
	if (self.nodes.count >= MOST_STATES)
		self.edges.count = 0;
	spread_backwards(&self);
	array_each(edge, &self.edges) {
		const struct node *nodes = self.nodes.at, *from = &nodes[edge->from],
				  *to = &nodes[edge->to];

		if (to->state.calls != OFF_TRACE && to->leads && nodes[from->twin].leads &&
		    !nodes[to->twin].leads) {
			add_once(&self.found.tests, from->state.address);
			if (forks_before_errno(&self, edge->to))
				add_once(&self.found.doubtful, from->state.address);
		}
	}
	/* The function can do nothing else. */
	if (!self.found.tests.count && self.nodes.at->leads && self.found.constants.count == 1)
		add_once(&self.found.tests, self.found.constants.at[0]);
	array_each(test, &self.found.tests) {
		if (is_in_loop(&self, *test))
			add_once(&self.found.doubtful, *test);
	}
	machine_code_deinit(&self.code);
	map_deinit(&self.by_state, NULL);
	free(self.nodes.at);
	free(self.edges.at);
	/* A callee can change whatever lies at or above an address that it may have. */
	*spill = self.errno_stored_at < self.lowest_pointed_to ? self.errno_stored_at : NO_PLACE;

	struct failing_tests *found = NEW(struct failing_tests);

	*found = self.found;
	return found;
}

static void destroy_tests(void *pointer)
{
	struct failing_tests *self = pointer;

	free(self->tests.at);
	free(self->constants.at);
	free(self->doubtful.at);
	free(self);
}

static uint64_t key_of(const struct failing_call *call)
{
	uint64_t key = call->function->address + call->error;

	array_each(seen, &call->calls) {
		const uint64_t parts[] = { key, seen->return_address,
					   seen->has_result ? (uint32_t)seen->result : UINT64_MAX };

		key = text_hash((const char *)parts, sizeof(parts));
	}
	return key;
}

const struct failing_tests *failing_tests_find(struct map *known, const struct selection *selection,
					       const struct failing_call *call)
{
	struct failing_tests *found = map_get(known, key_of(call));
	int32_t spill = NO_PLACE;

	if (found)
		return found;
	found = find_tests(selection, call, &spill);
	if (spill != NO_PLACE) {
		destroy_tests(found);
		found = find_tests(selection, call, &spill);
	}
	map_put(known, key_of(call), found);
	return found;
}

void failing_tests_forget(struct map *known)
{
	map_deinit(known, destroy_tests);
}
