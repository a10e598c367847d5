/* The running kernel's type information. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "base/writer.h"
#include "model/code.h"
#include "model/prototype.h"
#include "symbols/kallsyms.h"

struct btf;

struct kernel_btf {
	struct btf *vmlinux;
	struct map modules; /* struct module_btf, by the address of the name in kallsyms */
	struct map enumerations;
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

/* Whether two functions take and return the same types. */
bool btf_same_types(const struct btf *btf, uint32_t function, uint32_t other);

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

/* Writes function `id` as C declares it. */
void btf_declare(struct btf_declarer *declarer, const struct btf *btf, uint32_t id);
