/* Matches argument registers to parameters, and writes values as text. */
#include "model/values.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/parse.h"
#include "model/value_text.h"

#define FIRST_INTERNAL_ERRNO 512

const char *errno_name(int error)
{
	static const char *const internal[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
		"ERECALLCONFLICT",
		"ENOGRACE",
	};

	if (error < FIRST_INTERNAL_ERRNO)
		return error > 0 ? strerrorname_np(error) : NULL;
	error -= FIRST_INTERNAL_ERRNO;
	return (size_t)error < ARRAY_SIZE(internal) ? internal[error] : NULL;
}

int errno_parse(const char *text)
{
	uint64_t number;

	text += *text == '-';
	if (parse_number(text, 1, MAX_ERRNO, &number))
		return (int)number;
	if (strcasecmp(text, "EWOULDBLOCK") == 0)
		return EWOULDBLOCK;
	if (strcasecmp(text, "ENOTSUP") == 0)
		return ENOTSUP;
	for (int error = 1; error <= MAX_ERRNO; error++) {
		const char *name = errno_name(error);

		if (name && strcasecmp(name, text) == 0)
			return error;
	}
	return 0;
}

/* The bits of a register above its type's width are garbage. */
static uint64_t narrowed(uint64_t word, uint32_t size)
{
	return size && size < sizeof(word) ? word & ((UINT64_C(1) << 8 * size) - 1) : word;
}

static int64_t extended(uint64_t word, uint32_t size)
{
	unsigned int spare = size && size < sizeof(word) ? 64 - 8 * size : 0;

	return (int64_t)(word << spare) >> spare;
}

uint64_t retval_error_mask(const struct prototype *prototype)
{
	if (!prototype)
		return UINT32_MAX;

	const struct value_type *type = &prototype->result;

	/* Functions such as do_mmap return errors in an unsigned long. */
	if (type->kind == TYPE_POINTER ||
	    (type->kind == TYPE_UNSIGNED && type->size == sizeof(uint64_t)))
		return UINT64_MAX;
	return type->kind == TYPE_SIGNED || type->kind == TYPE_ENUM ?
		       narrowed(UINT64_MAX, type->size) :
		       0;
}

int retval_error(uint64_t word, const struct prototype *prototype)
{
	/* Without a type, guess the width as function_graph does. */
	return errno_in(word, !prototype && word >> 32 ? UINT64_MAX : retval_error_mask(prototype));
}

static void append_error(struct text *text, int error, bool pretty)
{
	const char *name = pretty ? errno_name(error) : NULL;

	if (name)
		text_format(text, "-%s", name);
	else
		text_format(text, "-%d", error);
}

const char *enumerator_name(const struct value_type *type, uint64_t word)
{
	for (uint32_t i = 0; type->enumeration && i < type->enumeration->count; i++) {
		const struct enumerator *enumerator = &type->enumeration->values[i];

		if (narrowed(enumerator->value, type->size) == narrowed(word, type->size))
			return enumerator->name;
	}
	return NULL;
}

static void append_flags(struct text *text, const struct enumeration *flags, uint64_t word)
{
	const char *separator = "";
	uint64_t named = 0;

	for (uint32_t i = 0; i < flags->count; i++) {
		const struct enumerator *flag = &flags->values[i];
		uint64_t mask = flag->mask ?: (uint64_t)flag->value;

		if (mask & named || (word & mask) != (uint64_t)flag->value)
			continue;
		text_add(text, separator);
		text_add(text, flag->name);
		separator = "|";
		named |= mask;
	}
	if (word & ~named || !*separator)
		text_format(text, "%s%#" PRIx64, separator, word & ~named);
}

static bool append_number(struct text *text, const struct value_type *type, uint64_t word)
{
	if (type->notation == NOTATION_FLAGS && type->enumeration)
		append_flags(text, type->enumeration, narrowed(word, type->size));
	else if (type->notation == NOTATION_OCTAL)
		text_format(text, "%#" PRIo64, narrowed(word, type->size));
	else if (type->notation && type->kind == TYPE_UNSIGNED)
		text_format(text, "%" PRIu64, narrowed(word, type->size));
	else
		return false;
	return true;
}

/* Returns false if the value has no name, and is to be written as a number. */
static bool append_pretty(struct text *text, const struct value_type *type, uint64_t word)
{
	const char *name = type->kind == TYPE_ENUM || type->notation == NOTATION_NAMED ?
				   enumerator_name(type, word) :
				   NULL;

	if (type->kind == TYPE_BOOL)
		name = narrowed(word, type->size) ? "true" : "false";
	if (type->kind == TYPE_POINTER && !word)
		name = "NULL";
	if (name) {
		text_add(text, name);
		return true;
	}
	if (type->kind != TYPE_POINTER)
		return append_number(text, type, word);
	if (!errno_in(word, UINT64_MAX))
		return false;
	text_format(text, "ERR_PTR(");
	append_error(text, errno_in(word, UINT64_MAX), true);
	text_format(text, ")");
	return true;
}

static void append_scalar(struct text *text, const struct value_type *type, uint64_t word,
			  bool pretty)
{
	if (pretty && append_pretty(text, type, word))
		return;
	if (type->kind == TYPE_SIGNED || type->kind == TYPE_ENUM)
		text_format(text, "%" PRId64, extended(word, type->size));
	else
		text_format(text, "%s0x%" PRIx64, type->kind == TYPE_UNKNOWN ? "?" : "",
			    narrowed(word, type->size));
}

static void append_composite(struct text *text, const struct value *value)
{
	const struct value_type *type = value->type;

	text_format(text, "(%s)[",
		    type->kind == TYPE_UNION  ? "UNION" :
		    type->kind == TYPE_STRUCT ? "STRUCT" :
						"INT");
	for (uint32_t i = 0; i < type_words(type); i++) {
		if (i == value->count) {
			text_format(text, "...");
			break;
		}
		text_format(text, "%s0x%" PRIx64, i ? ":" : "",
			    narrowed(value->words[i], type->size - 8 * i));
	}
	text_format(text, "]");
}

static void append_text(struct text *text, const struct value *value)
{
	enum notation notation = value->type->notation;

	text_add_escaped(text, value->string, notation != NOTATION_DESCRIBED);
	if (notation < NOTATION_PATH && strlen(value->string) >= STRING_SIZE - 1)
		text_add(text, "...");
}

size_t arguments_size(const struct arguments *arguments)
{
	size_t size = sizeof(*arguments);

	for (int i = 0; i < FETCH_ARGS; i++)
		size += arguments->strings[i] ? strlen(arguments->strings[i]) + 1 : 0;
	return size;
}

struct arguments *arguments_copy(const struct arguments *arguments)
{
	struct arguments *copy = must_alloc(1, arguments_size(arguments));
	char *out = mempcpy(copy, arguments, sizeof(*copy));

	for (int i = 0; i < FETCH_ARGS; i++) {
		if (arguments->strings[i])
			out = stpcpy(out, arguments->strings[i]) + 1;
	}
	return arguments_relocate(copy);
}

struct arguments *arguments_relocate(struct arguments *moved)
{
	const char *string = (const char *)(moved + 1);

	for (int i = 0; i < FETCH_ARGS; i++) {
		if (moved->strings[i]) {
			moved->strings[i] = string;
			string += strlen(string) + 1;
		}
	}
	return moved;
}

struct argument_iterator arguments_iterate(const struct arguments *arguments,
					   const struct prototype *prototype)
{
	bool syscall = prototype->syscall && arguments->followed;

	return (struct argument_iterator){ arguments, syscall ? prototype->syscall : prototype };
}

bool arguments_next(struct argument_iterator *self, struct value *value)
{
	const struct arguments *arguments = self->arguments;
	const struct parameter *parameter = &self->prototype->parameters[self->parameter];

	/* A value of over two words is not passed in registers, so later ones cannot be placed. */
	if (self->parameter == self->prototype->count || self->word >= arguments->count ||
	    type_words(&parameter->type) > 2)
		return false;
	*value = (struct value){
		.name = parameter->name,
		.type = &parameter->type,
		.words = &arguments->words[self->word],
		.count = MIN(type_words(&parameter->type), arguments->count - self->word),
		.string = self->word < FETCH_ARGS ? arguments->strings[self->word] : NULL,
	};
	self->parameter++;
	self->word += value->count;
	return true;
}

void arguments_format(char buffer[ARGS_TEXT_SIZE], const struct arguments *arguments,
		      const struct prototype *prototype, const struct value_style *style)
{
	struct text text = { buffer, buffer + ARGS_TEXT_SIZE - 1 };
	const char *separator = "";

	buffer[0] = '\0';
	if (!prototype)
		return;

	struct argument_iterator iterator = arguments_iterate(arguments, prototype);

	for (struct value value; arguments_next(&iterator, &value); separator = ", ") {
		const struct value_type *type = value.type;

		text_add(&text, separator);
		text_add(&text, value.name);
		text_add(&text, "=");
		if (style->pretty && value.string)
			append_text(&text, &value);
		else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION ||
			 type_words(type) > 1)
			append_composite(&text, &value);
		else
			append_scalar(&text, type, value.words[0], style->pretty);
	}
	if (iterator.parameter < iterator.prototype->count || iterator.prototype->variadic)
		text_format(&text, "%s...", separator);
}

bool retval_format(char buffer[RETVAL_TEXT_SIZE], uint64_t word, const struct prototype *prototype,
		   const struct value_style *style)
{
	struct text text = { buffer, buffer + RETVAL_TEXT_SIZE - 1 };
	const struct value_type *type = prototype ? &prototype->result : NULL;
	int error = retval_error(word, prototype);

	if (returns_void(prototype))
		return false;
	if (style->hex || (!type && !error))
		text_format(&text, "0x%" PRIx64, type ? narrowed(word, type->size) : word);
	else if (!type || (error && style->pretty && type->kind != TYPE_POINTER))
		append_error(&text, error, style->pretty);
	else
		append_scalar(&text, type, word, style->pretty || type->kind == TYPE_BOOL);
	if (type && type->size > sizeof(word))
		text_format(&text, "(trunc)");
	return true;
}
