/*
 * Writes a recording of made-up call trees, of any size, for tests and benchmarks.
 *
 *     synthesize CALLS FILE [TASKS]
 *
 * The same arguments always give the same file. Four tasks at a time take turns on two CPUs; TASKS
 * says how many there are over the whole run.
 */
#include <stdio.h>

#include "base/log.h"
#include "base/parse.h"
#include "recording/recorder.h"

#define LEVELS 7
#define FUNCTIONS_PER_LEVEL 40
#define CALLEES 3
#define ROOTS 4
#define RUNNING 4

struct callee {
	const struct function *function;
	const struct call_site *site;
	uint32_t index;
};

static struct callee callees[LEVELS][FUNCTIONS_PER_LEVEL][CALLEES];
static const struct function *functions[LEVELS][FUNCTIONS_PER_LEVEL];
static struct recorder *recorder;
static struct event event;
static uint64_t seed = 1, calls_left;

static uint32_t random_below(uint32_t limit)
{
	seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)((seed >> 32) * limit >> 32);
}

static const struct function *make_function(struct code *code, const char *kind, int level,
					    int index)
{
	autofree char *name = must_format("%s_level%d_%d", kind, level, index);

	return code_function(code, name, strlen(name), NULL);
}

static void make_code(struct code *code)
{
	for (int level = LEVELS - 1; level >= 0; level--) {
		for (int i = 0; i < FUNCTIONS_PER_LEVEL; i++) {
			functions[level][i] = make_function(code, "work", level, i);
			for (int n = 0; n < CALLEES && level + 1 < LEVELS; n++) {
				uint32_t index = random_below(FUNCTIONS_PER_LEVEL);
				struct call_site *site = code_add_site(code, 0, functions[level][i],
								       0x20 * (n + 1), 0x100);

				if (random_below(3) == 0)
					site->inlined = code_add_instance(
						code, make_function(code, "helper", level, n),
						NULL);
				callees[level][i][n] =
					(struct callee){ functions[level + 1][index], site, index };
			}
		}
	}
}

static void put(enum event_kind kind, int depth, const struct callee *callee)
{
	event.kind = kind;
	event.depth = depth;
	event.function = callee->function;
	event.site = kind == EVENT_ENTRY ? callee->site : NULL;
	event.at.time += 40 + random_below(400);
	recorder_put(recorder, &event);
}

static void call(int level, const struct callee *callee)
{
	calls_left--;
	put(EVENT_ENTRY, level, callee);
	for (int n = 0; n < CALLEES && level + 1 < LEVELS && calls_left; n++) {
		if (random_below(100) < 55)
			call(level + 1, &callees[level][callee->index][n]);
	}
	put(EVENT_EXIT, level, callee);
}

int main(int argc, char **argv)
{
	const struct trace_info info = { HAS_DWARF, .cpus = 2 };
	struct code code = {};
	uint64_t calls, tasks = RUNNING;
	int stop = 0;

	if (argc < 3 || !parse_number(argv[1], 1, UINT32_MAX, &calls) ||
	    (argc > 3 && !parse_number(argv[3], RUNNING, TID_LIMIT, &tasks))) {
		notice("usage: synthesize CALLS FILE [TASKS]");
		return 2;
	}

	make_code(&code);

	int error = recorder_create(
		&recorder, &(struct recorder_options){ argv[2], UINT64_MAX, .stop = &stop }, &info);

	event.at.time = NS_PER_SECOND;
	for (calls_left = calls; calls_left && !error && !stop;) {
		uint32_t root = random_below(ROOTS), turn = random_below(RUNNING);
		uint32_t tid = 1000 + turn + (calls - calls_left) * (tasks - RUNNING) / calls;

		event.stack = 1 + turn;
		event.at.cpu = turn % 2;
		event.at.task = (struct task){ tid, tid, 1, "worker" };
		call(0, &(struct callee){ functions[0][root], NULL, root });
	}
	if (!error)
		recorder_put(recorder, &(struct event){ .kind = EVENT_END, .at = event.at });
	error = recorder_destroy(recorder) ?: error;

	code_deinit(&code);
	return error || stop ? 2 : 0;
}
