/* Describes each function, inline instance and call site once, and numbers it for the file. */
#pragma once

#include "base/bytes.h"
#include "model/cgroup.h"
#include "model/code.h"

struct written_function {
	uint32_t number; /* 0 until written */
	const struct prototype *prototype;
	const char *file;
	uint64_t own_errors;
	const struct term *terms;
};

/* All zeroes, with `module_id` set, is the start. */
struct names_writer {
	/* The build id of a module of the traced kernel, or NULL. Free it. */
	char *(*module_id)(void *context, const char *module);
	void *context;
	struct bytes pending; /* descriptions that are not in a chunk yet */
	struct bytes record;
	ARRAY(struct written_function) functions;
	ARRAY(uint32_t) instances;
	ARRAY(uint32_t) sites;
	struct map others; /* enumerations, modules and cgroups, by address */
	uint32_t last_function, last_instance, last_site, last_enumeration, last_cgroup;
};

void names_writer_deinit(struct names_writer *names);

/* Numbers start at 1. NULL is 0. */
uint32_t names_put_function(struct names_writer *names, const struct function *function);
uint32_t names_put_cgroup(struct names_writer *names, const struct cgroup *cgroup);
uint32_t names_put_site(struct names_writer *names, const struct call_site *site);
