/* The running kernel's type information. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "base/writer.h"
#include "model/code.h"
#include "model/prototype.h"
#include "symbols/kallsyms.h"

struct btf;
struct btf_type;

struct kernel_btf {
	struct btf *vmlinux;
	struct map modules; /* struct module_btf, by the address of the name in kallsyms */
	struct map enumerations;
	ARRAY(struct btf *) every_module; /* once a search has had to go that far */
	bool has_every_module;
};

/* Logs. */
int kernel_btf_init(struct kernel_btf *types);
void kernel_btf_deinit(struct kernel_btf *types);

/* Sets `btf_id` in the symbols of the kernel image. */
void kernel_btf_label(const struct kernel_btf *types, const struct kallsyms *kallsyms);

/*
 * The BTF that describes `symbol`, or NULL. The first call for a module reads its BTF and sets
 * `btf_id` in its symbols.
 */
const struct btf *kernel_btf_of(struct kernel_btf *types, const struct kallsyms *kallsyms,
				const struct symbol *symbol);

/* Each returns a negative number if the kernel has no such thing. */
int kernel_btf_function(const struct kernel_btf *types, const char *name);
int kernel_btf_size(const struct kernel_btf *types, const char *structure);
/* `member` may be a path, as in "kprobe_multi.missed". */
int kernel_btf_offset(const struct kernel_btf *types, const char *structure, const char *member);
int64_t kernel_btf_enumerator(const struct kernel_btf *types, const char *name);
/* From the start of the per-CPU section. */
int64_t kernel_btf_per_cpu_offset(const struct kernel_btf *types, const char *variable);

/* Whether the structure has that member, declared with the type or typedef `type_name`. */
bool kernel_btf_member_is(const struct kernel_btf *types, const char *structure, const char *member,
			  const char *type_name);

/* In bits. `width` is 0 unless it is a bit-field. */
struct btf_field {
	uint32_t type, offset, width;
};

/* `path` may be as in "a.b". Looks inside anonymous members too. The type is 0 if there is none. */
struct btf_field btf_find_field(const struct btf *btf, const struct btf_type *structure,
				const char *path);

/* Reads the BTF of all loaded modules into `every_module`, once. */
void kernel_btf_read_every_module(struct kernel_btf *types);

struct value_type kernel_btf_value_type(struct kernel_btf *types, const struct btf *btf,
					uint32_t id, struct code *code);

/* The type that `id` is, without typedefs and qualifiers. */
uint32_t btf_plain_id(const struct btf *btf, uint32_t id);

/* The structure or union that a pointer of this type leads to, or 0. */
uint32_t btf_pointed_structure(const struct btf *btf, uint32_t type);

/* A member that is a pointer, in the innermost structure around it. */
struct btf_place {
	uint32_t structure, structure_size, offset;
	uint32_t type; /* 0 if there is no such member */
};

struct btf_place btf_member_at(const struct btf *btf, uint32_t structure, int32_t offset);

/* The FUNC_PROTO of a function, or of a pointer to one; for any other type, something else. */
const struct btf_type *btf_function_type(const struct btf *btf, uint32_t id);

/* A hash of the types that a function, or a pointer to one, takes and returns; else 0. */
uint64_t btf_signature(const struct btf *btf, uint32_t id);

uint32_t btf_result_type(const struct btf *btf, uint32_t function);

/* Sets the types of the parameters in the first `registers`, up to the first that takes more. */
void btf_register_types(const struct btf *btf, uint32_t function, uint32_t *types,
			uint32_t registers);

struct argument_layout {
	uint32_t registers;
	uint32_t stack_words;
};

/* Where the named arguments of function `id` go, if that many `registers` can pass any. */
struct argument_layout btf_argument_layout(const struct btf *btf, uint32_t id, uint32_t registers);

/* False if function `id` returns nothing, a bool or a structure. */
bool btf_may_return_error(const struct btf *btf, uint32_t id);

/* Why fentry and fexit programs cannot attach to function `id`, or NULL if they can. */
const char *btf_fentry_obstacle(const struct btf *btf, uint32_t id);

/* Function `id`'s prototype, which lasts as long as `code`. */
struct prototype *kernel_btf_prototype(struct kernel_btf *types, const struct btf *btf, uint32_t id,
				       struct code *code);

/* The type of a parameter that C declares as `declaration`, such as "const char *". */
void kernel_btf_parameter(struct kernel_btf *types, const char *declaration, struct code *code,
			  struct parameter *parameter);

/* Initialise it with `writer` set and all else zero. */
struct btf_declarer {
	struct writer *writer;
	const struct btf *btf;
	struct btf_dump *dump;
};

void btf_declarer_deinit(struct btf_declarer *declarer);

/* Writes a variable of type `id` as C declares it. `name` may be "". */
void btf_declare_as(struct btf_declarer *declarer, const struct btf *btf, uint32_t id,
		    const char *name);

/* Writes function `id` as C declares it. */
void btf_declare(struct btf_declarer *declarer, const struct btf *btf, uint32_t id);
