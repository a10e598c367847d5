/* Arguments and return values as text. */
#include "symbols/values.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/text.h"

#define FIRST_INTERNAL_ERRNO 512

struct text {
	char *at;
	char *end; /* where the NUL of a full buffer goes */
};

static void PRINTF(2) append(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	int length = vsnprintf(text->at, text->end - text->at + 1, format, args);

	va_end(args);
	if (length > text->end - text->at)
		memcpy(text->end - 3, "...", 4);
	text->at += MIN(length, text->end - text->at);
}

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

static int error_in(int64_t value)
{
	return value < 0 && value >= -MAX_ERRNO ? (int)-value : 0;
}

int retval_error(uint64_t word, const struct prototype *prototype)
{
	/* Without a type, guess as function_graph does. */
	if (!prototype)
		return error_in(word >> 32 ? (int64_t)word : (int32_t)word);

	const struct value_type *type = &prototype->result;

	if (type->kind == TYPE_SIGNED || type->kind == TYPE_ENUM)
		return error_in(extended(word, type->size));
	/* Functions such as do_mmap return errors in an unsigned long. */
	if (type->kind == TYPE_POINTER ||
	    (type->kind == TYPE_UNSIGNED && type->size == sizeof(word)))
		return error_in((int64_t)word);
	return 0;
}

static void append_error(struct text *text, int error, bool pretty)
{
	const char *name = pretty ? errno_name(error) : NULL;

	if (name)
		append(text, "-%s", name);
	else
		append(text, "-%d", error);
}

static void append_string(struct text *text, const char *string)
{
	size_t length = strlen(string);

	append(text, "\"");
	for (size_t at = 0; at < length;) {
		size_t size = text_printable_length(string + at, length - at);
		unsigned char byte = string[at];

		if (byte == '"' || byte == '\\')
			append(text, "\\%c", byte);
		else if (byte == '\n')
			append(text, "\\n");
		else if (!size)
			append(text, "\\x%02x", byte);
		else
			append(text, "%.*s", (int)size, string + at);
		at += size ? size : 1;
	}
	append(text, length >= STRING_SIZE - 1 ? "\"..." : "\"");
}

static const char *enumerator_name(const struct value_type *type, uint64_t word)
{
	for (uint32_t i = 0; type->enumeration && i < type->enumeration->count; i++) {
		const struct enumerator *enumerator = &type->enumeration->values[i];

		if (narrowed(enumerator->value, type->size) == narrowed(word, type->size))
			return enumerator->name;
	}
	return NULL;
}

/* Returns false where the plain notation says it best. */
static bool append_pretty(struct text *text, const struct value_type *type, uint64_t word)
{
	const char *name = type->kind == TYPE_ENUM ? enumerator_name(type, word) : NULL;

	if (type->kind == TYPE_BOOL)
		name = narrowed(word, type->size) ? "true" : "false";
	if (type->kind == TYPE_POINTER && !word)
		name = "NULL";
	if (name) {
		append(text, "%s", name);
		return true;
	}
	if (type->kind != TYPE_POINTER || !error_in((int64_t)word))
		return false;
	append(text, "ERR_PTR(");
	append_error(text, error_in((int64_t)word), true);
	append(text, ")");
	return true;
}

static void append_scalar(struct text *text, const struct value_type *type, uint64_t word,
			  bool pretty)
{
	if (pretty && append_pretty(text, type, word))
		return;
	if (type->kind == TYPE_SIGNED || type->kind == TYPE_ENUM)
		append(text, "%" PRId64, extended(word, type->size));
	else
		append(text, "%s0x%" PRIx64, type->kind == TYPE_UNKNOWN ? "?" : "",
		       narrowed(word, type->size));
}

static void append_composite(struct text *text, const struct value_type *type,
			     const uint64_t *words, uint32_t available)
{
	append(text, "(%s)[",
	       type->kind == TYPE_UNION	 ? "UNION" :
	       type->kind == TYPE_STRUCT ? "STRUCT" :
					   "INT");
	for (uint32_t i = 0; i < type_words(type); i++) {
		if (i == available) {
			append(text, "...");
			break;
		}
		append(text, "%s0x%" PRIx64, i ? ":" : "", narrowed(words[i], type->size - 8 * i));
	}
	append(text, "]");
}

void arguments_format(char buffer[ARGS_TEXT_SIZE], const struct arguments *arguments,
		      const struct prototype *prototype, const struct value_style *style)
{
	struct text text = { buffer, buffer + ARGS_TEXT_SIZE - 1 };
	uint32_t word = 0, i = 0;

	buffer[0] = '\0';
	if (!prototype)
		return;
	if (prototype->syscall && arguments->followed)
		prototype = prototype->syscall;
	for (; i < prototype->count && word < arguments->count; i++) {
		const struct parameter *parameter = &prototype->parameters[i];
		const struct value_type *type = &parameter->type;

		/* A larger value travels on the stack, and we no longer know what follows it. */
		if (type_words(type) > 2)
			break;
		append(&text, "%s%s=", i ? ", " : "", parameter->name);
		if (style->pretty && word < FETCH_ARGS && arguments->strings[word])
			append_string(&text, arguments->strings[word]);
		else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION ||
			 type_words(type) > 1)
			append_composite(&text, type, &arguments->words[word],
					 arguments->count - word);
		else
			append_scalar(&text, type, arguments->words[word], style->pretty);
		word += type_words(type);
	}
	if (i < prototype->count || prototype->variadic)
		append(&text, "%s...", i ? ", " : "");
}

bool retval_format(char buffer[RETVAL_TEXT_SIZE], uint64_t word, const struct prototype *prototype,
		   const struct value_style *style)
{
	struct text text = { buffer, buffer + RETVAL_TEXT_SIZE - 1 };
	const struct value_type *type = prototype ? &prototype->result : NULL;
	int error = retval_error(word, prototype);

	if (type && type->kind == TYPE_VOID)
		return false;
	if (style->hex || (!type && !error))
		append(&text, "0x%" PRIx64, type ? narrowed(word, type->size) : word);
	else if (!type || (error && style->pretty && type->kind != TYPE_POINTER))
		append_error(&text, error, style->pretty);
	else
		append_scalar(&text, type, word, style->pretty || type->kind == TYPE_BOOL);
	if (type && type->size > sizeof(word))
		append(&text, "(trunc)");
	return true;
}
