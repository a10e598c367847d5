/* Rebuilds a recording's functions, inline instances and call sites. */
#pragma once

#include "base/bytes.h"
#include "model/cgroup.h"
#include "symbols/debug_info.h"

/* All zeroes, with the first three members set, is the start. */
struct names_reader {
	struct code *code;
	struct debug_info *debug_info; /* adds inline frames to sites that have none */
	uint64_t text_start;
	ARRAY(struct function *) functions;
	ARRAY(const struct inline_instance *) instances;
	ARRAY(const struct call_site *) sites;
	ARRAY(const struct enumeration *) enumerations;
	ARRAY(const struct cgroup *) cgroups;
	struct map module_ids;
	bool any_unnamed;
};

void names_reader_deinit(struct names_reader *names);

/* Reads a chunk of descriptions. One that refers to a missing one is dropped; it may come again. */
void names_read(struct names_reader *names, struct cursor *in);

/* The build id of a module, or NULL. */
const char *names_module_id(const struct names_reader *names, const char *module);

/* Stands in for a function whose description is lost. */
const struct function *names_invent_function(struct names_reader *names, uint32_t number);

#define names_lookup(array, number)                                 \
	({                                                          \
		uint64_t wanted = (number);                         \
		wanted < (array).count ? (array).at[wanted] : NULL; \
	})

static inline const struct function *names_function(struct names_reader *names, uint32_t number)
{
	return names_lookup(names->functions, number) ?: names_invent_function(names, number);
}
