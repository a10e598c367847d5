/* The structures that --pretty describes by some of their members. */
#pragma once

#include "model/value_text.h"
#include "symbols/kernel_btf.h"

struct recipes;

/* Works out from the kernel's BTF where those members lie. */
void described_find_recipes(struct recipes *recipes, const struct kernel_btf *types);

/* Sets `fetch` in the parameters that point to such a structure, or to one that has a name. */
void described_choose(struct prototype *prototype);

/* Writes what a recipe has fetched. Returns false if that does not make sense. */
bool described_spell(const struct recipes *recipes, enum fetch_kind kind, const void *pieces,
		     size_t size, struct text *text);
