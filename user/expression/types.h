/* The C types of an expression's parts, as BTF has them. */
#pragma once

#include "symbols/kernel_btf.h"

/* Type `id`, with that many more pointers to it. All zeroes is unknown. */
struct c_type {
	const struct btf *btf;
	uint32_t id;
	uint32_t pointers;
};

/* Finds types and enumerators by name, and remembers the answers. All zeroes but for the first. */
struct type_finder {
	struct kernel_btf *types; /* NULL if the kernel's BTF is not at hand */
	struct map known;
};

void type_finder_deinit(struct type_finder *finder);

/*
 * These search `near`, which may be a module's BTF or NULL, and then all loaded modules. They give
 * -ENOENT, or -ENOTUNIQ if the name has several meanings. `declaration` is as in "struct a *".
 */
int type_finder_declared(struct type_finder *finder, const struct btf *near,
			 const char *declaration, struct c_type *type);
int type_finder_enumerator(struct type_finder *finder, const struct btf *near, const char *name,
			   int64_t *value);

/* An integer type that needs no BTF, such as "unsigned long" or "u16"; else TYPE_UNKNOWN. */
struct value_type type_of_integer(const char *declaration);

struct value_type type_describe(struct type_finder *finder, struct c_type type, struct code *code);

/* What a pointer leads to, or an array's element; unknown for any other type. */
struct c_type type_target(struct type_finder *finder, struct c_type type);

bool type_is_array(struct c_type type);
bool type_is_big_endian(struct c_type type);
/* Declared as a kind of char, and not as a number such as u8. */
bool type_is_character(struct c_type type);
bool type_is_unsigned_enum(struct c_type type);
bool type_is_ipv6(struct c_type type);
/* 0 for void, and where it is unknown. */
uint32_t type_size(struct c_type type);

/* These are for a structure or union. The second has a type only if there is no other member. */
struct btf_field type_member(struct c_type type, const char *name);
struct btf_field type_only_member(struct c_type type);
/* NULL if no member's name is close. */
const char *type_nearest_member(struct c_type type, const char *name);

/* "struct file". Free it. */
char *type_name(struct c_type type);
