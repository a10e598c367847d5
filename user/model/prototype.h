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
	TYPE_STRING, /* these two only for the value of an expression */
	TYPE_IPV6,
};

/* How --pretty writes a value. */
enum __attribute__((packed)) notation {
	NOTATION_PLAIN,
	NOTATION_DECIMAL,
	NOTATION_OCTAL,
	NOTATION_NAMED, /* by its enumeration, or else in decimal */
	NOTATION_FLAGS, /* by all of its enumeration that it has */
	/* These have a text among the call's arguments. */
	NOTATION_STRING,
	NOTATION_PATH,
	NOTATION_DESCRIBED, /* which is our own, and so takes no quotes */
};

struct enumerator {
	const char *name;
	int64_t value;
	uint64_t mask; /* among flags: the field that has this value; 0 if that is just its bits */
};

struct enumeration {
	uint32_t count;
	struct enumerator values[];
};

struct value_type {
	enum type_kind kind;
	uint32_t size; /* in bytes */
	const struct enumeration *enumeration; /* of a TYPE_ENUM or a notation; may be NULL */
	enum notation notation;
};

struct parameter {
	const char *name;
	struct value_type type;
	/* The rest is known only of the running kernel. */
	enum fetch_kind fetch; /* how to get the name behind it */
	uint32_t type_id; /* in the prototype's BTF */
	const char *declaration; /* of a system call's parameter, in place of that */
	const char
		*type_name; /* its typedef, the structure that it points to, FUNCTION_TYPE or "" */
};

#define MAX_PARAMETERS 32
#define FUNCTION_TYPE "()"

struct prototype {
	struct value_type result;
	/* For a system call's entry point, the call's own parameters; else NULL. */
	const struct prototype *syscall;
	const struct btf *btf; /* NULL unless it is of the running kernel */
	uint32_t result_id;
	const char *result_name; /* as a parameter's `type_name` */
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
