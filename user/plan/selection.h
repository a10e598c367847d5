/* Turns the user's globs into the set of functions to trace. */
#pragma once

#include "filter/filters.h"
#include "plan/reach.h"
#include "plan/symbol_search.h"
#include "symbols/debug_info.h"

struct selection {
	struct kernel *kernel;
	enum attach_choice attach;
	/* By index in kallsyms: the lists that a function is on, under one of its aliases. */
	uint8_t *roles;
	bool rooted;
	bool hiding; /* there is a -g */
	bool takes_all; /* every safe function, in later modules too */
	bool open_ended; /* a module that is loaded later could add to it */
	struct strings awaited; /* the modules that it names and that are not loaded */
};

enum selection_flags {
	SELECT_ALL_IF_NO_GLOB = 1, /* without -T, every safe function; else only the roots */
	SELECT_LATER_MODULES = 2,
};

/* `dwarf` explains inlined names, and may be NULL. Logs. */
int selection_init(struct selection *selection, struct kernel *kernel,
		   const struct function_filters *filters, enum attach_choice attach,
		   unsigned int flags, struct dwarf *dwarf);
void selection_deinit(struct selection *selection);

/* Applies the same filters to the symbols from index `first` on, whatever can reach them. */
void selection_extend(struct selection *selection, const struct function_filters *filters,
		      size_t first);

/* The roles of the function that `symbol` is a name of. */
uint8_t *selection_roles(const struct selection *selection, struct symbol *symbol);

static inline bool roles_need_probe(uint8_t listed)
{
	return roles_in_effect(listed, true);
}
