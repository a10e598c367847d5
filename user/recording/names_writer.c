/* Describes each function, inline instance and call site once. What it refers to comes first. */
#include "recording/names_writer.h"

#include "model/prototype.h"
#include "recording/format.h"

void names_writer_deinit(struct names_writer *self)
{
	free(self->pending.at);
	free(self->record.at);
	free(self->functions.at);
	free(self->instances.at);
	free(self->sites.at);
	map_deinit(&self->others, NULL);
}

static void end_record(struct names_writer *self, enum name_kind kind)
{
	put_number(&self->pending, kind);
	put_section(&self->pending, &self->record);
}

static void put_source_line(struct bytes *out, const struct source_line *where)
{
	put_string(out, where->file);
	put_number(out, where->line);
}

static void put_enumeration(struct names_writer *self, const struct enumeration *enumeration)
{
	if (!enumeration || map_get(&self->others, (uintptr_t)enumeration))
		return;
	map_put(&self->others, (uintptr_t)enumeration, (void *)(uintptr_t)++self->last_enumeration);
	put_number(&self->record, self->last_enumeration);
	put_number(&self->record, enumeration->count);
	for (uint32_t i = 0; i < enumeration->count; i++) {
		put_string(&self->record, enumeration->values[i].name);
		put_signed(&self->record, enumeration->values[i].value);
	}
	for (uint32_t i = 0; i < enumeration->count; i++)
		put_number(&self->record, enumeration->values[i].mask);
	end_record(self, NAME_ENUMERATION);
}

static void put_enumerations(struct names_writer *self, const struct prototype *prototype)
{
	for (; prototype; prototype = prototype->syscall) {
		put_enumeration(self, prototype->result.enumeration);
		for (uint32_t i = 0; i < prototype->count; i++)
			put_enumeration(self, prototype->parameters[i].type.enumeration);
	}
}

static void put_type(struct names_writer *self, const struct value_type *type)
{
	put_number(&self->record,
		   to_disk(disk_types, type->kind) | to_disk(disk_notations, type->notation)
							     << NOTATION_SHIFT);
	put_number(&self->record, type->size);
	put_number(&self->record, (uintptr_t)map_get(&self->others, (uintptr_t)type->enumeration));
}

static void put_prototype(struct names_writer *self, const struct prototype *prototype)
{
	put_number(&self->record, prototype ? 1 + prototype->count : 0);
	if (!prototype)
		return;
	put_number(&self->record, prototype->variadic);
	put_type(self, &prototype->result);
	for (uint32_t i = 0; i < prototype->count; i++) {
		put_string(&self->record, prototype->parameters[i].name);
		put_type(self, &prototype->parameters[i].type);
	}
}

static void put_terms(struct names_writer *self, const struct function *function)
{
	put_number(&self->record, function->term_count);
	for (uint32_t i = 0; i < function->term_count; i++) {
		const struct term *term = &function->terms[i];

		put_string(&self->record, term->key);
		put_string(&self->record, term->label);
		put_type(self, &term->type);
		put_number(&self->record, term->at_exit);
	}
}

static void put_module(struct names_writer *self, const char *module)
{
	if (!module || map_get(&self->others, (uintptr_t)module))
		return;

	autofree char *id = self->module_id(self->context, module);

	map_put(&self->others, (uintptr_t)module, self);
	put_string(&self->record, module);
	put_string(&self->record, id);
	end_record(self, NAME_MODULE);
}

uint32_t names_put_function(struct names_writer *self, const struct function *function)
{
	if (!function)
		return 0;

	struct written_function *written = array_item(&self->functions, function->id);

	/* Describe it again if more is known now: it was only a caller, or has since failed. */
	if (written->number && written->prototype == function->prototype &&
	    written->file == function->defined.file &&
	    written->own_errors == function->own_errors && written->terms == function->terms)
		return written->number;
	*written = (struct written_function){ written->number ?: ++self->last_function,
					      function->prototype, function->defined.file,
					      function->own_errors, function->terms };
	put_module(self, function->module);
	put_enumerations(self, function->prototype);
	for (uint32_t i = 0; i < function->term_count; i++)
		put_enumeration(self, function->terms[i].type.enumeration);
	put_number(&self->record, written->number);
	put_string(&self->record, function->name);
	put_string(&self->record, function->module);
	put_source_line(&self->record, &function->defined);
	put_prototype(self, function->prototype);
	put_prototype(self, function->prototype ? function->prototype->syscall : NULL);
	if (function->own_errors || function->term_count)
		put_number(&self->record, function->own_errors);
	if (function->term_count)
		put_terms(self, function);
	end_record(self, NAME_FUNCTION);
	return written->number;
}

uint32_t names_put_cgroup(struct names_writer *self, const struct cgroup *cgroup)
{
	uint32_t number = (uintptr_t)map_get(&self->others, (uintptr_t)cgroup);

	if (number || !cgroup)
		return number;

	const char *fields[] = { cgroup->path,	       cgroup->label, cgroup->name,
				 cgroup->container_id, cgroup->pod,   cgroup->namespace,
				 cgroup->runtime };

	map_put(&self->others, (uintptr_t)cgroup, (void *)(uintptr_t)++self->last_cgroup);
	put_number(&self->record, self->last_cgroup);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put_string(&self->record, fields[i]);
	end_record(self, NAME_CGROUP);
	return self->last_cgroup;
}

static uint32_t put_instance(struct names_writer *self, const struct inline_instance *instance)
{
	if (!instance || *array_item(&self->instances, instance->id))
		return instance ? self->instances.at[instance->id] : 0;

	uint32_t outer = put_instance(self, instance->outer),
		 function = names_put_function(self, instance->function);

	put_number(&self->record, ++self->last_instance);
	put_number(&self->record, function);
	put_number(&self->record, outer);
	put_source_line(&self->record, &instance->called);
	end_record(self, NAME_INSTANCE);
	return self->instances.at[instance->id] = self->last_instance;
}

uint32_t names_put_site(struct names_writer *self, const struct call_site *site)
{
	if (!site || *array_item(&self->sites, site->id))
		return site ? self->sites.at[site->id] : 0;

	uint32_t caller = names_put_function(self, site->caller),
		 instance = put_instance(self, site->inlined);

	put_number(&self->record, ++self->last_site);
	put_signed(&self->record, (int64_t)site->address);
	put_number(&self->record, caller);
	put_number(&self->record, site->offset);
	put_number(&self->record, site->size);
	put_number(&self->record, instance);
	put_source_line(&self->record, &site->where);
	end_record(self, NAME_SITE);
	return self->sites.at[site->id] = self->last_site;
}
