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
};

/*
 * Without -T, chooses every safe function if `implied_all`, and only the roots otherwise. `dwarf`
 * explains inlined names, and may be NULL. Logs.
 */
int selection_init(struct selection *selection, struct kernel *kernel,
		   const struct function_filters *filters, enum attach_choice attach,
		   bool implied_all, struct dwarf *dwarf);
void selection_deinit(struct selection *selection);

/* The roles of the function that `symbol` is a name of. */
uint8_t *selection_roles(const struct selection *selection, struct symbol *symbol);

static inline bool roles_need_probe(uint8_t listed)
{
	return roles_in_effect(listed, true);
}
