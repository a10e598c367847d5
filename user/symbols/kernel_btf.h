/* The running kernel's type information. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/writer.h"
#include "symbols/function.h"
#include "symbols/kallsyms.h"
#include "symbols/prototype.h"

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
 * The BTF that describes `symbol`, or NULL. A module's is read, and its symbols are labelled, when
 * first asked for.
 */
const struct btf *kernel_btf_of(struct kernel_btf *types, const struct kallsyms *kallsyms,
				const struct symbol *symbol);

/* Each returns a negative number if the kernel has no such thing. */
int kernel_btf_function(const struct kernel_btf *types, const char *name);
int kernel_btf_size(const struct kernel_btf *types, const char *structure);
int kernel_btf_offset(const struct kernel_btf *types, const char *structure, const char *member);
int64_t kernel_btf_enumerator(const struct kernel_btf *types, const char *name);

/* Why fentry and fexit programs cannot attach to function `id`, or NULL if they can. */
const char *btf_fentry_obstacle(const struct btf *btf, uint32_t id);

/* Function `id`'s prototype, which lasts as long as `code`. */
struct prototype *kernel_btf_prototype(struct kernel_btf *types, const struct btf *btf, uint32_t id,
				       struct code *code);

/* The type of a parameter that C declares as `declaration`, such as "const char *". */
void kernel_btf_parameter(struct kernel_btf *types, const char *declaration, struct code *code,
			  struct parameter *parameter);

/* All zeroes, with `writer` set, is the start. */
struct btf_declarer {
	struct writer *writer;
	const struct btf *btf;
	struct btf_dump *dump;
};

void btf_declarer_deinit(struct btf_declarer *declarer);

/* Writes function `id` as C declares it. */
void btf_declare(struct btf_declarer *declarer, const struct btf *btf, uint32_t id);
