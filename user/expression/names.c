/* Finds what a name stands for: a parameter, something about the call or its task, or a constant.
 */
#include "expression/names.h"

#include <ctype.h>

#include "arch/arch.h"
#include "base/parse.h"
#include "base/text.h"
#include "model/constants.h"
#include "model/source.h"

#define LARGEST_IN_REGISTERS 16

static const struct builtin {
	const char *name;
	enum machine_input input;
	struct value_type type;
	unsigned int supply; /* that a saved trace needs; 0 if only a term will do */
} builtins[] = {
	{ "ret", INPUT_RET, {}, HAS_RETVALS },
	{ "duration", INPUT_DURATION, { TYPE_SIGNED, 8 }, HAS_DURATIONS },
	{ "pid", INPUT_PID, { TYPE_SIGNED, 4 }, HAS_TASKS },
	{ "tid", INPUT_TID, { TYPE_SIGNED, 4 }, HAS_TASKS },
	{ "uid", INPUT_UID, { TYPE_UNSIGNED, 4 } },
	{ "cpu", INPUT_CPU, { TYPE_SIGNED, 4 }, HAS_CPUS },
	{ "$branch", INPUT_BRANCH, { TYPE_UNSIGNED, 8 } },
	{ "comm", INPUT_COMM, { TYPE_STRING }, HAS_TASKS },
};

static const struct builtin *find_builtin(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
		if (strcmp(builtins[i].name, name) == 0)
			return &builtins[i];
	}
	return NULL;
}

struct operand *name_recorded(struct checker *self, const struct syntax *node, bool as_text)
{
	for (uint32_t i = 0; self->file && i < self->function->term_count; i++) {
		const struct term *term = &self->function->terms[i];

		if (type_is_text(&term->type) == as_text && strcmp(term->key, node->key) == 0)
			return operand_input(self, INPUT_TERM + i, term->type, term->at_exit);
	}
	return NULL;
}

void *name_lacking(struct checker *self, const struct syntax *node)
{
	if (!(self->supplies & HAS_RAW_VALUES))
		return fault_set(&self->fault, node->start,
				 "'%s' is text, and has no '%.*s' to compute with; use 'bpfgraph "
				 "record'",
				 self->file, AS_WRITTEN(self, node));
	return fault_set(&self->fault, node->start,
			 "'%s' does not hold '%.*s' of %s; record it with --show '%.*s'",
			 self->file, AS_WRITTEN(self, node), self->function->label,
			 AS_WRITTEN(self, node));
}

/* For a system call's entry point, the call's own. NULL if they cannot be placed. */
static const struct prototype *parameters_of(const struct checker *self)
{
	const struct prototype *prototype = self->function->prototype;

	if (!prototype || (RESULT_POINTER_ARGS && prototype->result.size > LARGEST_IN_REGISTERS))
		return NULL;
	return prototype->syscall ?: prototype;
}

static struct meaning in_registers(uint32_t input, struct c_type c_type, struct value_type type)
{
	return (struct meaning){ .place = { .input = input, .c_type = c_type, .type = type },
				 .is_place = true };
}

static struct meaning take_parameter(struct checker *self, const struct syntax *node,
				     const struct prototype *prototype, uint32_t index)
{
	const struct parameter *parameter = &prototype->parameters[index];
	struct c_type c_type = { prototype->btf, parameter->type_id };
	uint32_t word = 0;

	self->uses_prototype = true;
	for (const struct parameter *before = prototype->parameters; before <= parameter; before++)
		word += type_words(&before->type) > 2 ? 2 * MAX_ARG_WORDS :
							type_words(&before->type);
	if (word > MAX_ARG_WORDS)
		return (struct meaning){ refuse(
			self, node, "'%s' is passed where a probe does not save it", node->text) };
	if (self->file && (!(self->supplies & HAS_ARGS) ||
			   (prototype != self->function->prototype && !self->followed)))
		return (struct meaning){ name_lacking(self, node) };
	if (parameter->declaration)
		type_finder_declared(self->finder, NULL, parameter->declaration, &c_type);
	return in_registers(word - type_words(&parameter->type), c_type, parameter->type);
}

static struct meaning take_numbered(struct checker *self, const struct syntax *node, uint64_t index)
{
	const struct prototype *prototype = parameters_of(self);

	if (prototype && index < prototype->count)
		return take_parameter(self, node, prototype, index);
	if (prototype || index >= REGISTER_ARGS)
		return (struct meaning){ refuse(self, node, "%s has no %s; it has %u argument%s",
						self->function->label, node->text,
						prototype ? prototype->count : REGISTER_ARGS,
						prototype && prototype->count == 1 ? "" : "s") };
	if (self->file && (!(self->supplies & HAS_ARGS) || !(self->supplies & HAS_RAW_VALUES)))
		return (struct meaning){ name_lacking(self, node) };
	return in_registers(index, (struct c_type){}, UNSIGNED_TYPE(8));
}

static struct meaning take_result(struct checker *self, const struct syntax *node)
{
	const struct prototype *prototype = self->function->prototype;

	self->uses_prototype = true;
	if (returns_void(prototype) || (prototype && prototype->result.size > sizeof(uint64_t)))
		return (struct meaning){ refuse(self, node, "%s returns %s", self->function->label,
						returns_void(prototype) ? "nothing" :
									  "more than a register") };
	if (prototype)
		return in_registers(INPUT_RET,
				    (struct c_type){ prototype->btf, prototype->result_id },
				    prototype->result);

	struct operand *guess =
		operand_make(self, (struct machine_op){ DO_GUESS_WIDTH }, SIGNED_TYPE(8),
			     operand_input(self, INPUT_RET, SIGNED_TYPE(8), true), NULL);

	guess->fetched = node;
	return (struct meaning){ guess };
}

static struct meaning take_builtin(struct checker *self, const struct syntax *node,
				   const struct builtin *builtin)
{
	if (self->file && !(self->supplies & builtin->supply))
		return (struct meaning){ name_lacking(self, node) };
	if (builtin->input == INPUT_RET)
		return take_result(self, node);

	struct operand *value =
		operand_input(self, builtin->input, builtin->type,
			      builtin->input == INPUT_DURATION || builtin->input == INPUT_BRANCH);

	value->size = builtin->input == INPUT_COMM ? COMM_SIZE : 0;
	value->fetched = builtin->supply ? NULL : node;
	return (struct meaning){ value };
}

static bool is_in_prototype(const struct prototype *prototype, const char *name, int64_t *value)
{
	bool found = prototype && (enumeration_find(prototype->result.enumeration, name, value) ||
				   is_in_prototype(prototype->syscall, name, value));

	for (uint32_t i = 0; prototype && i < prototype->count && !found; i++)
		found = enumeration_find(prototype->parameters[i].type.enumeration, name, value);
	return found;
}

/* A saved trace has the enumerations of the values in it. */
static int find_constant(struct checker *self, const char *name, int64_t *value)
{
	const struct function *function = self->function;
	int error = name[0] == 'E' && isupper((unsigned char)name[1]) ? errno_parse(name) : 0;

	if (error) {
		*value = error;
		return 0;
	}
	for (uint32_t i = 0; self->file && i < function->term_count; i++) {
		if (enumeration_find(function->terms[i].type.enumeration, name, value))
			return 0;
	}
	if ((self->file && is_in_prototype(function->prototype, name, value)) ||
	    (!(self->foreign && strncmp(name, "O_", 2) == 0) && constant_find(name, value)))
		return 0;
	/* Few enumerators have no capital, and one of those must not pass for a missing parameter.
	 */
	if (!strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
		return -ENOENT;
	return type_finder_enumerator(
		self->finder, function->prototype ? function->prototype->btf : NULL, name, value);
}

static void *explain_unknown(struct checker *self, const struct syntax *node)
{
	const struct prototype *prototype = parameters_of(self);
	const char *function = self->function->label, *name = node->text, *near = NULL;
	cleanup(strings_deinit) struct strings names = {};
	unsigned int least = strlen(name) > 4 ? 3 : 2;

	if (self->file && isupper((unsigned char)*name))
		return refuse(self, node, "'%s' does not say what %s is; give its number",
			      self->file, name);
	if (self->file && !prototype)
		return name_lacking(self, node);
	for (uint32_t i = 0; prototype && i < prototype->count; i++)
		strings_add(&names, prototype->parameters[i].name);
	for (size_t i = 0; i < names.count + ARRAY_SIZE(builtins); i++) {
		const char *each = i < names.count ? names.at[i] : builtins[i - names.count].name;

		if (text_distance(name, each, least) < least)
			least = text_distance(name, near = each, least);
	}
	if (near)
		return refuse(self, node, "no '%s' in %s; did you mean '%s'?", name, function,
			      near);
	if (isupper((unsigned char)*name))
		return refuse(self, node,
			      "no enumerator %s in this kernel; for a macro, give its number",
			      name);
	if (!prototype)
		return refuse(self, node, "no '%s' in %s, which BTF does not describe; try arg0",
			      name, function);

	autofree char *list =
		names.count ? strings_join(&names, names.count, names.count, " and ") : NULL;

	return refuse(self, node, "no '%s' in %s, which takes %s; a string goes in double quotes",
		      name, function, list ?: "no arguments");
}

struct meaning name_resolve(struct checker *self, const struct syntax *node)
{
	const struct prototype *prototype = parameters_of(self);
	const char *name = node->text;
	const struct builtin *builtin = find_builtin(name) ?: find_builtin(name + (*name == '$'));
	uint64_t number;
	int64_t value;

	for (uint32_t i = 0; prototype && i < prototype->count; i++) {
		if (strcmp(prototype->parameters[i].name, name) != 0)
			continue;
		if (builtin && !self->warning)
			self->warning = must_format("'%s' is a parameter of %s; for the other "
						    "meaning, write $%s",
						    name, self->function->label, name);
		return take_parameter(self, node, prototype, i);
	}
	if (builtin)
		return take_builtin(self, node, builtin);
	if (strncmp(name, "arg", 3) == 0 && parse_number(name + 3, 0, UINT32_MAX, &number))
		return take_numbered(self, node, number);

	int error = find_constant(self, name, &value);

	if (error == -ENOTUNIQ)
		return (struct meaning){ refuse(
			self, node, "this kernel has several values for %s; give the number",
			name) };
	return (struct meaning){ error ? explain_unknown(self, node) :
					 operand_constant(self, value, false) };
}
