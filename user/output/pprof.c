/*
 * Writes a call tree for pprof: a protocol buffer, compressed with gzip. Concatenated messages are
 * decoded as one, so each sample, location, function and string goes out as a Profile of its own.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "output/export.h"
#include "pprof.pb-c.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
#define KERNEL_MAPPING 1

/* A line in a function. */
struct place {
	uint64_t function;
	uint64_t line;
};

struct numbered {
	uint64_t number;
	size_t size;
	char bytes[];
};

struct pprof {
	ProtobufCBuffer buffer;
	struct writer *writer;
	z_stream gzip;
	struct map strings, functions, locations; /* of struct numbered, by hash */
	ARRAY(uint64_t) stack;
	ARRAY(uint64_t) call_sites; /* by depth, down to the current path: its location, or 0 */
	ARRAY(struct place) places; /* of the location being built */
};

/* Numbers distinct runs of bytes, from 1. */
static uint64_t number_of(struct map *numbering, const void *bytes, size_t size, bool *is_new)
{
	uint64_t key = text_hash(bytes, size);
	struct numbered *known;

	*is_new = !map_find(numbering, key, known,
			    known->size == size && memcmp(known->bytes, bytes, size) == 0);
	if (!*is_new)
		return known->number;
	known = must_alloc(1, sizeof(*known) + size);
	known->number = numbering->count + 1;
	known->size = size;
	memcpy(known->bytes, bytes, size);
	map_put(numbering, key, known);
	return known->number;
}

static void compress_into_writer(struct pprof *self, int flush)
{
	struct writer *writer = self->writer;

	do {
		self->gzip.next_out = (Bytef *)writer_reserve(writer, 1);
		self->gzip.avail_out = writer->buffer + WRITER_SIZE - writer->at;
		deflate(&self->gzip, flush);
		writer->at = (char *)self->gzip.next_out;
	} while (!self->gzip.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	struct pprof *self = container_of(buffer, struct pprof, buffer);

	self->gzip.next_in = bytes;
	self->gzip.avail_in = size;
	compress_into_writer(self, Z_NO_FLUSH);
}

/* Writes one item of a repeated field of the profile. */
#define put_item(self, field, item)                                     \
	do {                                                            \
		Pprof__Profile part = PPROF__PROFILE__INIT;             \
		__typeof__(*part.field) only = (item);                  \
                                                                        \
		part.n_##field = 1;                                     \
		part.field = &only;                                     \
		pprof__profile__pack_to_buffer(&part, &(self)->buffer); \
	} while (0)

static int64_t string_index(struct pprof *self, const char *text)
{
	bool is_new;
	uint64_t number = number_of(&self->strings, text, strlen(text), &is_new);

	if (is_new)
		put_item(self, strings, (char *)text);
	return (int64_t)number - 1;
}

/* The file comes from the callee's call site if possible: an inline caller has no other source. */
static struct place place_of(struct pprof *self, const struct label *label,
			     const struct label *callee)
{
	autofree char *name = must_format(
		"%s%s", label->name, label->kind == FRAME_UNTRACED ? frame_marks[label->kind] : "");
	bool at_call = callee && callee->called_file;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	bool is_new;

	function.name = string_index(self, name);
	function.file = string_index(self, at_call	       ? callee->called_file :
					   label->defined.file ?:
								 "");
	function.first_line = label->defined.line;

	const int64_t key[] = { function.name, function.file };

	function.id = number_of(&self->functions, key, sizeof(key), &is_new);
	if (is_new)
		put_item(self, functions, &function);
	return (struct place){ function.id, at_call ? callee->called_line : label->defined.line };
}

static uint64_t location_of_places(struct pprof *self)
{
	size_t count = self->places.count;
	Pprof__Location location = PPROF__LOCATION__INIT;
	bool is_new;

	location.id =
		number_of(&self->locations, self->places.at, count * sizeof(struct place), &is_new);
	if (!is_new)
		return location.id;

	autofree Pprof__Line *lines = must_alloc(count, sizeof(*lines));
	autofree Pprof__Line **pointers = must_alloc(count, sizeof(*pointers));

	for (size_t i = 0; i < count; i++) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function = self->places.at[i].function;
		lines[i].line = (int64_t)self->places.at[i].line;
	}
	location.mapping = KERNEL_MAPPING;
	location.n_lines = count;
	location.lines = pointers;
	put_item(self, locations, &location);
	return location.id;
}

/* The location in `path` that calls `callee`, if any: the inline frames and their host's call. */
static uint64_t location_of(struct pprof *self, const struct path *path, const struct label *callee)
{
	self->places.count = 0;
	for (; path->label; callee = path->label, path = path->parent) {
		*array_add(&self->places) = place_of(self, path->label, callee);
		if (path->label->kind == FRAME_CALL)
			break;
	}
	return location_of_places(self);
}

static void put_sample(struct pprof *self, const struct call_tree *tree, const struct path *path,
		       Pprof__Sample sample)
{
	int64_t values[] = { tree->counts_calls ? 0 : (int64_t)path->self, (int64_t)path->calls,
			     (int64_t)path->incomplete };

	self->stack.count = 0;
	*array_add(&self->stack) = location_of(self, path, NULL);
	for (; path->label; path = path->parent) {
		if (self->call_sites.at[path->depth])
			*array_add(&self->stack) = self->call_sites.at[path->depth];
	}
	sample.n_locations = self->stack.count;
	sample.locations = self->stack.at;
	sample.n_values = ARRAY_SIZE(values);
	sample.values = values;
	put_item(self, samples, &sample);
}

static void put_group(struct pprof *self, const struct call_tree *tree,
		      const struct tree_group *group)
{
	Pprof__Tag comm = PPROF__TAG__INIT, tid = PPROF__TAG__INIT, container = PPROF__TAG__INIT,
		   *tags[3];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	const struct path *top = &group->path;
	char text[TASK_NAME_SIZE];
	borrow_paths(tree, group);

	if (tree->keys.tid) {
		comm.key = string_index(self, "comm");
		comm.text = string_index(self, task_comm(text, &group->task));
		snprintf(text, sizeof(text), "%lld", task_id(group->task.tid));
		tid.key = string_index(self, "tid");
		tid.text = string_index(self, text);
		tags[sample.n_tags++] = &comm;
		tags[sample.n_tags++] = &tid;
	}
	if (tree->keys.container) {
		container.key = string_index(self, "container");
		container.text = string_index(self, group->container);
		tags[sample.n_tags++] = &container;
	}
	sample.tags = tags;
	for (const struct path *path = top;
	     !self->writer->error && (path = path_next(top, path));) {
		bool call = path->label->kind == FRAME_CALL;

		*array_item(&self->call_sites, path->depth) =
			call && path->parent->label ? location_of(self, path->parent, path->label) :
						      0;
		if (call)
			put_sample(self, tree, path, sample);
	}
}

static void put_header(struct pprof *self, const struct call_tree *tree)
{
	static const char *const units[][2] = {
		{ "time", "nanoseconds" },
		{ "calls", "count" },
		{ "incomplete", "count" },
	};
	autofree char *coverage = coverage_describe(&tree->coverage);
	Pprof__Profile profile = PPROF__PROFILE__INIT;
	Pprof__Mapping kernel = PPROF__MAPPING__INIT;

	string_index(self, "");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		Pprof__Unit unit = PPROF__UNIT__INIT;

		unit.name = string_index(self, units[i][0]);
		unit.unit = string_index(self, units[i][1]);
		put_item(self, units, &unit);
	}

	/* These keep pprof from looking for a binary to get symbols from. */
	kernel.has_functions = kernel.has_files = kernel.has_lines = kernel.has_inline_frames =
		true;
	kernel.id = KERNEL_MAPPING;
	kernel.file = string_index(self, "[kernel]");
	put_item(self, mappings, &kernel);
	put_item(self, comments, string_index(self, coverage));
	profile.default_unit = string_index(self, units[tree->counts_calls][0]);
	pprof__profile__pack_to_buffer(&profile, &self->buffer);
}

static int print_tree(const struct export_target *to, const struct call_tree *tree)
{
	struct pprof self = { .buffer = { append }, .writer = to->writer };

	if (deflateInit2(&self.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_errno(ENOMEM, "cannot compress the profile");
	put_header(&self, tree);
	array_each(group, &tree->groups)
		put_group(&self, tree, *group);
	compress_into_writer(&self, Z_FINISH);
	deflateEnd(&self.gzip);
	map_deinit(&self.strings, free);
	map_deinit(&self.functions, free);
	map_deinit(&self.locations, free);
	free(self.stack.at);
	free(self.call_sites.at);
	free(self.places.at);
	return 0;
}

const struct export_format pprof_format = { .print_tree = print_tree,
					    .needs_lines = true,
					    .binary = true };
