/* Compiles a run's expressions for each function, and reports where that cannot be done. */
#pragma once

#include "expression/emit.h"
#include "filter/filters.h"
#include "model/source.h"

/* The expressions as one function has them. */
struct binding {
	struct call_programs kernel;
	struct call_programs agent; /* its `terms` are the values of --show */
	struct shown_value {
		uint8_t term;
		bool only_as_root;
	} shown[MAX_TERMS];
	bool may_be_root;
	bool applies; /* some expression does */
	bool uses_prototype;
	struct value_type by_type;
	struct term_table table;
};

/* The caller sets the members down to `keeps_terms`, and the others to zero. */
struct binder {
	const struct expressions *asked;
	const struct function_filters *functions;
	struct code *code;
	bool only_counts; /* the kernel sends no calls */
	bool groups_in_kernel; /* it counts calls by the value of --by */
	bool keeps_terms; /* for a recording: all that --where reads, and not just what it must */

	const struct trace_info *info; /* of a saved trace; NULL for the running kernel */
	const char *file;
	struct kernel_btf own_types;
	struct type_finder finder;
	struct program_store store;
	struct map tallies; /* by expression */
	struct strings warnings;
};

/* Says which of the two the functions will come from. Neither logs. */
void binder_use_kernel(struct binder *binder, struct kernel_btf *types);
void binder_use_file(struct binder *binder, const char *name, const struct trace_info *info);
void binder_deinit(struct binder *binder);

/*
 * An expression that does not fit the function is left out, and a --where then keeps none of its
 * calls. That is noted for binder_report(), but for those about roots only if it `is_root`.
 * `followed` is as in struct arguments.
 */
void binder_bind(struct binder *binder, const struct function *function, bool followed,
		 bool is_root, struct binding *binding);

/*
 * Fails if an expression fits none of the functions that it is about or, if `complete`, is about
 * none. Else tells of those that it does not fit. Logs.
 */
int binder_report(struct binder *binder, bool complete);
