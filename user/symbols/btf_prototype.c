/* Turns a function's BTF into a prototype, a declaration, or the reason that fentry refuses it. */
#include <bpf/btf.h>

#include "arch/arch.h"
#include "symbols/kernel_btf.h"

#define LARGEST_ARGUMENT 16

static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	return btf__type_by_id(btf, btf_plain_id(btf, id));
}

static bool is_variadic(const struct btf_type *signature)
{
	return btf_vlen(signature) && btf_params(signature)[btf_vlen(signature) - 1].type == 0;
}

static uint32_t size_of(const struct btf_type *type)
{
	return btf_is_ptr(type) ? sizeof(uint64_t) : btf_is_void(type) ? 0 : type->size;
}

struct argument_layout btf_argument_layout(const struct btf *btf, uint32_t id, uint32_t registers)
{
	const struct btf_type *signature = btf_function_type(btf, id);
	bool large_result = size_of(plain_type(btf, signature->type)) > LARGEST_ARGUMENT;
	struct argument_layout layout = { large_result ? RESULT_POINTER_ARGS : 0 };

	for (uint32_t i = 0; i < btf_vlen(signature); i++) {
		uint32_t size = size_of(plain_type(btf, btf_params(signature)[i].type));
		uint32_t words = howmany(size, sizeof(uint64_t));

		if (size <= LARGEST_ARGUMENT && layout.registers + words <= registers)
			layout.registers += words;
		else
			layout.stack_words += words;
	}
	return layout;
}

bool btf_may_return_error(const struct btf *btf, uint32_t id)
{
	const struct btf_type *result = plain_type(btf, btf_function_type(btf, id)->type);

	return size_of(result) > sizeof(bool) && !btf_is_composite(result);
}

const char *btf_fentry_obstacle(const struct btf *btf, uint32_t id)
{
	const struct btf_type *signature = btf_function_type(btf, id);
	const struct btf_type *result = plain_type(btf, signature->type);

	if (is_variadic(signature))
		return "it takes a variable number of arguments";
	if (btf_is_composite(result) || size_of(result) > sizeof(uint64_t))
		return "it returns a structure";
	for (uint32_t i = 0; i < btf_vlen(signature); i++) {
		const struct btf_type *type = plain_type(btf, btf_params(signature)[i].type);

		if (size_of(type) == 0 || size_of(type) > LARGEST_ARGUMENT || btf_is_union(type))
			return "it takes a union, or an empty or large structure, by value";
	}
	return btf_argument_layout(btf, id, 0).stack_words > MAX_ARG_WORDS ?
		       "it has too many arguments" :
		       NULL;
}

static const struct enumeration *enumeration_of(struct kernel_btf *types, const struct btf *btf,
						const struct btf_type *type, struct code *code)
{
	struct enumeration *enumeration = map_get(&types->enumerations, (uintptr_t)type);

	if (enumeration)
		return enumeration;
	enumeration = code_alloc(code, sizeof(*enumeration) +
					       btf_vlen(type) * sizeof(enumeration->values[0]));
	enumeration->count = btf_vlen(type);
	for (uint32_t i = 0; i < enumeration->count; i++) {
		bool wide = btf_is_enum64(type);
		uint32_t name = wide ? btf_enum64(type)[i].name_off : btf_enum(type)[i].name_off;

		enumeration->values[i] = (struct enumerator){
			code_name(code, btf__name_by_offset(btf, name)),
			wide ? (int64_t)btf_enum64_value(&btf_enum64(type)[i]) :
			       btf_enum(type)[i].val,
		};
	}
	map_put(&types->enumerations, (uintptr_t)type, enumeration);
	return enumeration;
}

struct value_type kernel_btf_value_type(struct kernel_btf *types, const struct btf *btf,
					uint32_t id, struct code *code)
{
	const struct btf_type *type = plain_type(btf, id);
	struct value_type value = { TYPE_UNKNOWN, size_of(type), NULL };

	if (btf_is_void(type)) {
		value.kind = TYPE_VOID;
	} else if (btf_is_ptr(type)) {
		value.kind = TYPE_POINTER;
	} else if (btf_is_int(type)) {
		value.kind = btf_int_encoding(type) & BTF_INT_BOOL   ? TYPE_BOOL :
			     btf_int_encoding(type) & BTF_INT_SIGNED ? TYPE_SIGNED :
								       TYPE_UNSIGNED;
	} else if (btf_is_any_enum(type)) {
		value.kind = TYPE_ENUM;
		value.enumeration = enumeration_of(types, btf, type, code);
	} else if (btf_is_composite(type)) {
		value.kind = btf_is_union(type) ? TYPE_UNION : TYPE_STRUCT;
	}
	return value;
}

/* A `char *` with such a name usually points to binary data, not to a C string. */
static bool is_buffer_name(const char *name)
{
	return strstr(name, "buf") || strstr(name, "data") || strstr(name, "addr") ||
	       strstr(name, "val") == name + 3 /* optval */;
}

static bool is_c_string(const struct btf *btf, uint32_t id, const char *parameter)
{
	const struct btf_type *pointer = plain_type(btf, id);
	const struct btf_type *target = btf_is_ptr(pointer) ? plain_type(btf, pointer->type) : NULL;

	if (!target || strcmp(btf__name_by_offset(btf, target->name_off), "char") != 0)
		return false;

	const struct btf_type *qualifier = btf__type_by_id(btf, pointer->type);

	while (btf_is_mod(qualifier) && !btf_is_const(qualifier))
		qualifier = btf__type_by_id(btf, qualifier->type);
	return btf_is_const(qualifier) && !is_buffer_name(parameter);
}

static const char *type_name_of(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = plain_type(btf, id);

	if (btf_is_ptr(type)) {
		type = plain_type(btf, type->type);
		if (btf_is_func_proto(type))
			return FUNCTION_TYPE;
		return btf_is_struct(type) ? btf__name_by_offset(btf, type->name_off) : "";
	}
	for (type = btf__type_by_id(btf, id); btf_is_mod(type);)
		type = btf__type_by_id(btf, type->type);
	return btf_is_typedef(type) ? btf__name_by_offset(btf, type->name_off) : "";
}

struct prototype *kernel_btf_prototype(struct kernel_btf *types, const struct btf *btf, uint32_t id,
				       struct code *code)
{
	const struct btf_type *signature = btf_function_type(btf, id);
	uint32_t count = MIN(btf_vlen(signature) - is_variadic(signature), MAX_PARAMETERS);
	struct prototype *prototype =
		code_alloc(code, sizeof(*prototype) + count * sizeof(prototype->parameters[0]));

	prototype->result = kernel_btf_value_type(types, btf, signature->type, code);
	prototype->btf = btf;
	prototype->result_id = signature->type;
	prototype->result_name = type_name_of(btf, signature->type);
	prototype->variadic = count < btf_vlen(signature);
	prototype->count = count;
	for (uint32_t i = 0; i < count; i++) {
		const struct btf_param *from = &btf_params(signature)[i];
		const char *name = code_name(code, btf__name_by_offset(btf, from->name_off));

		prototype->parameters[i] = (struct parameter){
			.name = name,
			.type = kernel_btf_value_type(types, btf, from->type, code),
			.fetch = is_c_string(btf, from->type, name) ? FETCH_STRING : FETCH_NOTHING,
			.type_id = from->type,
			.type_name = type_name_of(btf, from->type),
		};
	}
	return prototype;
}

static bool take_word(const char **text, const char *word)
{
	bool present = strncmp(*text, word, strlen(word)) == 0;

	*text += present ? strlen(word) : 0;
	return present;
}

void kernel_btf_parameter(struct kernel_btf *types, const char *declaration, struct code *code,
			  struct parameter *parameter)
{
	/* BTF has other names for these, such as "long unsigned int". */
	static const struct {
		const char *name;
		struct value_type type;
	} plain[] = {
		{ "int", { TYPE_SIGNED, 4 } },
		{ "long", { TYPE_SIGNED, 8 } },
		{ "unsigned", { TYPE_UNSIGNED, 4 } },
		{ "unsigned int", { TYPE_UNSIGNED, 4 } },
		{ "unsigned long", { TYPE_UNSIGNED, 8 } },
	};
	parameter->declaration = declaration = code_name(code, declaration);

	bool constant = take_word(&declaration, "const ");
	const char *star = strchr(declaration, '*');

	parameter->type_name = star ? "" : declaration;
	if (star && !star[1] && take_word(&declaration, "struct ")) {
		autofree char *tag = must_strndup(declaration, strcspn(declaration, " *"));

		parameter->type_name = code_name(code, tag);
	}
	if (star) {
		/* mount(2) and a few others declare their strings without const. */
		bool text = constant || strstr(parameter->name, "name") ||
			    strcmp(parameter->name, "type") == 0;

		parameter->type = (struct value_type){ TYPE_POINTER, sizeof(uint64_t) };
		if (take_word(&declaration, "char ") && !star[1] && text &&
		    !is_buffer_name(parameter->name))
			parameter->fetch = FETCH_STRING;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (strcmp(declaration, plain[i].name) == 0) {
			parameter->type = plain[i].type;
			return;
		}
	}

	int kind = take_word(&declaration, "enum ") ? BTF_KIND_ENUM : BTF_KIND_TYPEDEF;
	int id = btf__find_by_name_kind(types->vmlinux, declaration, kind);

	parameter->type = id > 0 ? kernel_btf_value_type(types, types->vmlinux, id, code) :
				   (struct value_type){ TYPE_UNSIGNED, sizeof(uint64_t) };
}

static void append_declaration(void *writer, const char *format, va_list args)
{
	char piece[FUNCTION_NAME_MAX];

	vsnprintf(piece, sizeof(piece), format, args);
	/* clang's BTF has the kernel's __user and __rcu, which libbpf spells out. */
	if (!strstr(piece, "btf_type_tag"))
		writer_puts(writer, piece);
}

void btf_declarer_deinit(struct btf_declarer *declarer)
{
	btf_dump__free(declarer->dump);
}

void btf_declare_as(struct btf_declarer *declarer, const struct btf *btf, uint32_t id,
		    const char *name)
{
	LIBBPF_OPTS(btf_dump_emit_type_decl_opts, options, .field_name = name);

	/* btf_dump__new() walks all types, so we keep the last one. */
	if (declarer->btf != btf) {
		btf_dump__free(declarer->dump);
		declarer->dump = btf_dump__new(btf, append_declaration, declarer->writer, NULL);
		declarer->btf = btf;
	}
	btf_dump__emit_type_decl(declarer->dump, id, &options);
}

void btf_declare(struct btf_declarer *declarer, const struct btf *btf, uint32_t id)
{
	const struct btf_type *signature = btf_function_type(btf, id);

	btf_declare_as(declarer, btf, signature->type,
		       btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off));
	writer_puts(declarer->writer, btf_vlen(signature) ? "(" : "(void");
	for (uint32_t i = 0; i < btf_vlen(signature); i++) {
		const struct btf_param *parameter = &btf_params(signature)[i];

		writer_puts(declarer->writer, i ? ", " : "");
		if (parameter->type)
			btf_declare_as(declarer, btf, parameter->type,
				       btf__name_by_offset(btf, parameter->name_off));
		else
			writer_puts(declarer->writer, "...");
	}
	writer_puts(declarer->writer, ")");
}
