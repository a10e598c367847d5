/* Prints what an expression can name, for `bpfgraph list`. */
#pragma once

#include "expression/types.h"

/* The parameters and result of a function. `prototype` may be NULL. */
void listing_print_names(struct btf_declarer *declarer, const struct prototype *prototype);

/* Whether the first word is "struct", "union" or "enum". */
bool listing_names_type(const char *text);

/* The members or enumerators of a type such as "struct file". Logs. */
int listing_print_type(struct btf_declarer *declarer, struct type_finder *finder, struct code *code,
		       const char *declaration);
