/* The call sites and inline frames that text names. Equal ones are made once. */
#include "fgraph_text/sites.h"

#include "base/log.h"
#include "base/text.h"

/* Has no padding, so that it can be hashed and compared as bytes. */
struct key {
	const void *pointers[4];
	uint64_t numbers[3];
};

struct interned {
	struct key key;
	void *value;
};

void text_sites_deinit(struct text_sites *self)
{
	map_deinit(&self->sites, free);
	map_deinit(&self->instances, free);
}

/* Where the value for a key is kept; NULL at first. */
static void **intern(struct map *map, const struct key *key)
{
	uint64_t hash = text_hash((const char *)key, sizeof(*key));
	struct interned *entry;

	if (!map_find(map, hash, entry, memcmp(&entry->key, key, sizeof(*key)) == 0)) {
		map_put(map, hash, entry = NEW(struct interned));
		entry->key = *key;
	}
	return &entry->value;
}

static struct source_line line_of(struct text_sites *self, const struct line *line)
{
	return (struct source_line){ line->file ? code_name(self->code, line->file) : NULL,
				     line->file_line };
}

/* Text has no build id, so compare the sizes of its functions with those in the vmlinux. */
static int check_against_vmlinux(const struct debug_info *info, const struct call_site *site)
{
	const struct elf_symbol *symbol = dwarf_symbol(info->kernel, site->caller->name);

	if (!symbol)
		return fail(ENOEXEC,
			    "'%s' belongs to another kernel: the trace has a call from %s, which "
			    "it lacks",
			    info->path, site->caller->symbol);
	if (!symbol->ambiguous && symbol->size && symbol->size != site->size)
		return fail(ENOEXEC,
			    "'%s' belongs to another kernel: %s is 0x%x bytes long there, and 0x%x "
			    "in the trace",
			    info->path, site->caller->symbol, symbol->size, site->size);
	return 0;
}

int text_site(struct text_sites *self, const struct line *line, const struct inline_instance *shown,
	      const struct function *parent, const struct call_site **site)
{
	bool from_dwarf = self->debug_info->kernel && line->size;

	*site = NULL;
	if (from_dwarf || !parent)
		shown = NULL;
	if (!line->caller && !line->file && !shown)
		return 0;

	bool named = line->caller && line->caller[0] != '0' && line->caller[0] != '[';
	const struct function *caller =
		named ? code_function(self->code, line->caller, strlen(line->caller),
				      line->caller_module) :
			NULL;
	uint64_t address = line->caller && !named ? strtoull(line->caller, NULL, 16) : 0;
	struct source_line where = line_of(self, line);
	void **place = intern(&self->sites,
			      &(struct key){ { caller, shown, shown ? parent : NULL, where.file },
					     { address, (uint64_t)line->size << 32 | line->offset,
					       where.line } });
	struct call_site *made = *place;

	if (!made) {
		made = code_add_site(self->code, address, caller, line->offset, line->size);
		made->where = where;
		made->inlined = shown;
		made->host = shown ? parent : made->host;

		int error = from_dwarf && caller && !caller->module ?
				    check_against_vmlinux(self->debug_info, made) :
				    0;

		if (error)
			return error;
		if (from_dwarf && caller && line->offset <= line->size)
			debug_info_describe(self->debug_info, made, NULL, 0);
	}
	*site = *place = made;
	return 0;
}

const struct inline_instance *text_instance(struct text_sites *self, const struct line *line,
					    const struct function *function,
					    const struct inline_instance *outer,
					    const struct inline_instance *previous)
{
	struct source_line called = line_of(self, line);

	/* Adjacent copies of one inline must differ, or they would merge. Two variants suffice. */
	for (uint64_t copy = 0;; copy++) {
		void **place = intern(&self->instances,
				      &(struct key){ { function, outer, called.file },
						     { line->frame, called.line, copy } });

		if (!*place) {
			struct inline_instance *instance =
				code_add_instance(self->code, function, outer);

			instance->called = called;
			instance->untraced = line->frame == FRAME_UNTRACED;
			*place = instance;
		}
		if (*place != previous)
			return *place;
	}
}
