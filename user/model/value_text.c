/* Builds the text of values in a buffer. */
#include "model/value_text.h"

#include "base/text.h"

/* Moves past `length` bytes that were written as far as they fit. */
static void advance(struct text *text, ptrdiff_t length)
{
	if (length > text->end - text->at)
		memcpy(text->end - 3, "...", 4);
	text->at += MIN(length, text->end - text->at);
}

static void add_bytes(struct text *text, const char *bytes, ptrdiff_t length)
{
	*(char *)mempcpy(text->at, bytes, MIN(length, text->end - text->at)) = '\0';
	advance(text, length);
}

void text_add(struct text *text, const char *string)
{
	add_bytes(text, string, (ptrdiff_t)strlen(string));
}

void text_format(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	advance(text, vsnprintf(text->at, text->end - text->at + 1, format, args));
	va_end(args);
}

void text_add_escaped(struct text *text, const char *string, bool in_quotes)
{
	size_t length = strlen(string);

	add_bytes(text, "\"", in_quotes);
	for (size_t at = 0; at < length;) {
		size_t size = text_printable_length(string + at, length - at);
		unsigned char byte = string[at];

		if (byte == '"' || byte == '\\')
			text_format(text, "\\%c", byte);
		else if (byte == '\n')
			text_add(text, "\\n");
		else if (!size || (!in_quotes && strchr("(),", byte)))
			text_format(text, "\\x%02x", byte);
		else
			add_bytes(text, string + at, (ptrdiff_t)size);
		at += size ?: 1;
	}
	add_bytes(text, "\"", in_quotes);
}
