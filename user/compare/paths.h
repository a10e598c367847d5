/* The call paths of two traces, in one tree. */
#pragma once

#include "stack/step.h"

#define SIDES 2

/* What makes two calls differ, beyond the functions on the way to them. */
struct path_options {
	bool cpus;
	bool ids;
	bool clones;
	bool irqs;
	bool inlines;
};

struct path {
	const struct function *function; /* NULL at the top */
	struct path *parent;

	enum frame_kind frame;

	uint64_t calls[SIDES];
	uint64_t timed[SIDES]; /* how many of those have a duration */
	uint64_t time[SIDES]; /* with all beneath, less any interrupts that are ignored */
	uint64_t calls_beneath[SIDES]; /* set by differences_find() */
};

/*
 * May rename a function of one side, by returning another name, or take it out of every path, by
 * returning NULL; its callees then move up. It is asked once about each.
 */
typedef const char *path_namer(void *context, int side, const struct function *function);

struct paths {
	struct path_options options;
	path_namer *namer; /* may be NULL */
	void *context;
	struct code code;
	struct path top;
	struct map children;
	ARRAY(struct path *) all; /* parents before children */
	/* By side and by that side's function id: the calls that the namer took out. */
	ARRAY(uint64_t) left_out[SIDES];
};

void paths_deinit(struct paths *paths);

/* A sink that adds one side's steps. */
struct step_sink *paths_sink_create(struct paths *paths, int side);

/* Sets `*ancestry` to the frames from the outermost down to `path`, and returns how many. Free it.
 */
size_t path_ancestry(const struct path *path, const struct path ***ancestry);
