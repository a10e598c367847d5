/* Which system call a function is the entry point of, judged by its name alone. */
#pragma once

#include "base/common.h"

/* Whether `name` is the entry point of the call that a user writes as "stat" or "sys_stat". */
bool syscall_is_entered_at(const char *word, const char *name);

/* What follows the prefix in each entry point that such a word may mean; NULL after the last. */
const char *syscall_entry_named(const char *word, size_t index);

/* The manual's name for the call whose entry point is `name`, or NULL if it is none. */
const char *syscall_name_of(const char *name);

#define SYSCALL_ALIASES 3
#define SYSCALL_NAME_SIZE 48

/*
 * The entry point of a call without arguments has several names, and a trace shows any one of
 * them. If `name` is such a one, fills in all and returns true.
 */
bool syscall_aliases(const char *name, char aliases[SYSCALL_ALIASES][SYSCALL_NAME_SIZE]);

/* Whether SYSCALL_DEFINE made this function, to lie between an entry point and the call's body. */
static inline bool syscall_is_wrapper(const char *name)
{
	return name[0] == '_' && (strncmp(name, "__se_sys_", strlen("__se_sys_")) == 0 ||
				  strncmp(name, "__do_sys_", strlen("__do_sys_")) == 0);
}
