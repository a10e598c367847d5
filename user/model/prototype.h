/* A function's parameters and result, as much as printing their values needs. */
#pragma once

#include "base/common.h"
#include "model/fetch.h"

enum type_kind {
	TYPE_UNKNOWN,
	TYPE_VOID,
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_BOOL,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_STRUCT,
	TYPE_UNION,
};

struct enumerator {
	const char *name;
	int64_t value;
};

struct enumeration {
	uint32_t count;
	struct enumerator values[];
};

struct value_type {
	enum type_kind kind;
	uint32_t size; /* in bytes */
	const struct enumeration *enumeration; /* of a TYPE_ENUM; may be NULL */
};

struct parameter {
	const char *name;
	struct value_type type;
	enum fetch_kind fetch; /* how to get the name behind it */
};

#define MAX_PARAMETERS 32

struct prototype {
	struct value_type result;
	/* For a system call's entry point, the call's own parameters; else NULL. */
	const struct prototype *syscall;
	bool variadic;
	uint32_t count;
	struct parameter parameters[];
};

/* `prototype` may be NULL, for one that is unknown. */
static inline bool returns_void(const struct prototype *prototype)
{
	return prototype && prototype->result.kind == TYPE_VOID;
}

/* How many argument registers or stack words a value of this type takes. */
static inline uint32_t type_words(const struct value_type *type)
{
	return (type->size + 7) / 8;
}
