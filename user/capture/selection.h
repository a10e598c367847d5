/* Turns the user's globs into the set of functions to trace. */
#pragma once

#include "capture/kernel.h"
#include "capture/pattern.h"
#include "symbols/debug_info.h"

enum attach_choice { ATTACH_AUTO, ATTACH_FENTRY, ATTACH_FENTRY_MULTI_ONLY, ATTACH_KPROBE };

struct function_filters {
	struct patterns roots; /* -G */
	struct patterns traced; /* -T */
	struct patterns never; /* -N */
	struct patterns hidden; /* -g */
};

/* How one function can be reached. */
struct reach {
	const char *obstacle; /* why it cannot be traced at all, or NULL */
	const char *fentry_obstacle; /* why only a kprobe reaches it, or NULL */
	bool denied;
	const struct btf *btf;
	uint32_t btf_id; /* 0 if BTF does not describe it */
};

struct reach function_reach(struct kernel *kernel, enum attach_choice attach,
			    struct symbol *symbol);

enum role {
	ROLE_TRACED = 1,
	ROLE_ROOT = 2,
	ROLE_HIDDEN = 4,
	ROLE_NEVER = 8,
	ROLE_NAMED = 16, /* on the command line, without a glob */
};

struct selection {
	struct kernel *kernel;
	enum attach_choice attach;
	uint8_t *roles; /* by index in kallsyms; only one of a function's aliases has any */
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

static inline bool roles_need_probe(uint8_t roles)
{
	return (roles & (ROLE_TRACED | ROLE_ROOT | ROLE_HIDDEN)) && !(roles & ROLE_NEVER);
}
