/* Rebuilds a recording's functions, inline instances and call sites. */
#include "recording/names_reader.h"

#include "recording/format.h"

#define LARGEST_TYPE (1 << 20)
#define DEEPEST_INSTANCE 512

void names_reader_deinit(struct names_reader *self)
{
	free(self->functions.at);
	free(self->instances.at);
	free(self->sites.at);
	free(self->cgroups.at);
	free(self->enumerations.at);
	map_deinit(&self->module_ids, NULL);
}

const char *names_module_id(const struct names_reader *self, const char *module)
{
	return map_get(&self->module_ids, (uintptr_t)module);
}

const struct function *names_invent_function(struct names_reader *self, uint32_t number)
{
	char name[32];
	int length = snprintf(name, sizeof(name), "unnamed_function_%u", number);

	self->any_unnamed = true;
	return code_function(self->code, name, length, NULL);
}

/* A reference to an earlier description. If that is missing, so is this one. */
#define get_reference(array, in)                                  \
	({                                                        \
		uint64_t referred = get_number(in);               \
		__auto_type item = names_lookup(array, referred); \
		if (referred && !item)                            \
			cursor_fail(in);                          \
		item;                                             \
	})

static struct source_line get_source_line(struct names_reader *self, struct cursor *in)
{
	const char *file = get_string(in);

	return (struct source_line){ *file ? code_name(self->code, file) : NULL, get_number(in) };
}

static void read_enumeration(struct names_reader *self, struct cursor *in, uint32_t number)
{
	uint32_t count = get_below(in, in->end - in->at);
	struct enumeration *enumeration =
		code_alloc(self->code, sizeof(*enumeration) + count * sizeof(struct enumerator));

	for (; enumeration->count < count; enumeration->count++) {
		const char *name = code_name(self->code, get_string(in));

		enumeration->values[enumeration->count] =
			(struct enumerator){ name, get_signed(in) };
	}
	for (uint32_t i = 0; i < count && in->at < in->end; i++)
		enumeration->values[i].mask = get_number(in);
	if (!in->bad)
		*array_item(&self->enumerations, number) = enumeration;
}

static struct value_type get_type(struct names_reader *self, struct cursor *in)
{
	uint64_t kind = get_number(in);
	uint32_t size = get_below(in, LARGEST_TYPE);

	return (struct value_type){
		from_disk(disk_types, kind % (1 << NOTATION_SHIFT), TYPE_UNKNOWN), size,
		get_reference(self->enumerations, in),
		from_disk(disk_notations, kind >> NOTATION_SHIFT, NOTATION_PLAIN)
	};
}

static struct prototype *get_prototype(struct names_reader *self, struct cursor *in)
{
	uint32_t count = get_below(in, MAX_PARAMETERS + 2);

	if (!count--)
		return NULL;

	struct prototype *prototype =
		code_alloc(self->code, sizeof(*prototype) + count * sizeof(struct parameter));

	prototype->count = count;
	prototype->variadic = get_number(in);
	prototype->result = get_type(self, in);
	for (uint32_t i = 0; i < count; i++) {
		prototype->parameters[i].name = code_name(self->code, get_string(in));
		prototype->parameters[i].type = get_type(self, in);
	}
	return prototype;
}

static const struct term *get_terms(struct names_reader *self, struct cursor *in, uint32_t count)
{
	struct term *terms = count ? code_alloc(self->code, count * sizeof(*terms)) : NULL;

	for (uint32_t i = 0; i < count; i++) {
		const char *key = get_string(in), *label = get_string(in);

		terms[i].key = code_name(self->code, key);
		terms[i].label = *label ? code_name(self->code, label) : NULL;
		terms[i].type = get_type(self, in);
		terms[i].at_exit = get_number(in);
	}
	return terms;
}

static void read_function(struct names_reader *self, struct cursor *in, uint32_t number)
{
	const char *name = get_string(in), *module = get_string(in);
	struct source_line defined = get_source_line(self, in);
	struct prototype *prototype = get_prototype(self, in), *syscall = get_prototype(self, in);
	uint64_t own_errors = in->at < in->end ? get_number(in) : 0;
	struct cursor rest = *in;
	uint32_t term_count = get_below(&rest, MAX_TERMS + 1);
	const struct term *terms = get_terms(self, &rest, term_count);

	if (in->bad)
		return;

	struct function *function = code_function(self->code, name, strlen(name),
						  *module ? code_name(self->code, module) : NULL);

	if (prototype && !function->prototype) {
		prototype->syscall = syscall;
		function->prototype = prototype;
	}
	if (!function->term_count && !rest.bad) {
		function->terms = terms;
		function->term_count = term_count;
	}
	if (defined.file)
		function->defined = defined;
	if (own_errors && !self->code->hides_calls)
		function->own_errors = own_errors;
	*array_item(&self->functions, number) = function;
}

static void read_instance(struct names_reader *self, struct cursor *in, uint32_t number)
{
	const struct function *function = get_reference(self->functions, in);
	const struct inline_instance *outer = get_reference(self->instances, in);
	struct source_line called = get_source_line(self, in);

	if (in->bad || !function || (outer && outer->depth >= DEEPEST_INSTANCE))
		return;

	struct inline_instance *instance = code_add_instance(self->code, function, outer);

	instance->called = called;
	*array_item(&self->instances, number) = instance;
}

static void read_site(struct names_reader *self, struct cursor *in, uint32_t number)
{
	uint64_t address = get_signed(in);
	const struct function *caller = get_reference(self->functions, in);
	uint32_t offset = get_number(in), size = get_number(in);
	const struct inline_instance *inlined = get_reference(self->instances, in);
	struct source_line where = get_source_line(self, in);

	if (in->bad || (inlined && !caller))
		return;

	struct call_site *site = code_add_site(self->code, address, caller, offset, size);

	site->inlined = inlined;
	site->where = where;
	if (caller && !inlined && !where.file)
		debug_info_describe(self->debug_info, site, names_module_id(self, caller->module),
				    self->text_start);
	*array_item(&self->sites, number) = site;
}

static void read_cgroup(struct names_reader *self, struct cursor *in, uint32_t number)
{
	struct cgroup *cgroup = code_alloc(self->code, sizeof(*cgroup));
	const char **fields[] = { &cgroup->label, &cgroup->name,      &cgroup->container_id,
				  &cgroup->pod,	  &cgroup->namespace, &cgroup->runtime };

	cgroup->path = code_name(self->code, get_string(in));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		autofree char *cut = must_strndup(get_string(in), CGROUP_LABEL_SIZE - 1);

		*fields[i] = code_name(self->code, cut);
	}
	if (!in->bad)
		*array_item(&self->cgroups, number) = cgroup;
}

static void read_module(struct names_reader *self, struct cursor *in)
{
	const char *module = code_name(self->code, get_string(in));
	const char *id = get_string(in);

	if (!in->bad && is_build_id(id))
		map_put(&self->module_ids, (uintptr_t)module, (void *)code_name(self->code, id));
}

/* Only a function's description can add to an earlier one. Unknown kinds are skipped. */
static void read_description(struct names_reader *self, enum name_kind kind, struct cursor *in)
{
	uint32_t number = kind == NAME_MODULE ? 1 : get_below(in, ID_LIMIT);

	if (!number)
		return;
	switch (kind) {
	case NAME_MODULE:
		return read_module(self, in);
	case NAME_FUNCTION:
		return read_function(self, in, number);
	case NAME_ENUMERATION:
		if (!names_lookup(self->enumerations, number))
			read_enumeration(self, in, number);
		break;
	case NAME_INSTANCE:
		if (!names_lookup(self->instances, number))
			read_instance(self, in, number);
		break;
	case NAME_SITE:
		if (!names_lookup(self->sites, number))
			read_site(self, in, number);
		break;
	case NAME_CGROUP:
		if (!names_lookup(self->cgroups, number))
			read_cgroup(self, in, number);
		break;
	}
}

void names_read(struct names_reader *self, struct cursor *in)
{
	while (in->at < in->end) {
		uint64_t kind = get_number(in);
		struct cursor record = get_section(in);

		if (kind < ID_LIMIT)
			read_description(self, kind, &record);
	}
}
