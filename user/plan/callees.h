/* Follows direct calls down from the roots, in the running kernel's own code. */
#pragma once

#include "plan/selection.h"

#define MAX_CALLEE_LEVELS 32
#define NOT_A_CALLEE 0xff

/*
 * Returns, by index in kallsyms, how many calls each function lies beneath a root, up to `levels`;
 * NOT_A_CALLEE for the rest. Stops after the level that brings the count past `enough`. Free it.
 */
uint8_t *callees_find(const struct selection *selection, unsigned int levels, size_t enough);
