/* Follows direct calls down from the roots, in the running kernel's own code. */
#pragma once

#include "plan/selection.h"

#define MAX_CALLEE_LEVELS 32
#define NOT_A_CALLEE 0xff

/*
 * Returns, by index in kallsyms, how many calls each function lies beneath a root, up to `levels`;
 * NOT_A_CALLEE for the rest. Free it.
 */
uint8_t *callees_find(const struct selection *selection, unsigned int levels);

/* The function or continuation that a branch to `target` enters; NULL if none, or a denied one. */
struct symbol *callee_at(const struct kernel *kernel, uint64_t target);
