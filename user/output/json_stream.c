/* Writes JSON members straight into a writer's buffer. */
#include "output/json_stream.h"

#include "base/text.h"
#include "model/columns.h"

#define LONGEST_CHARACTER 4
#define LONGEST_NUMBER 20

void json_put_text(struct writer *writer, const char *text)
{
	for (const char *end = text + strlen(text); text < end;) {
		char *out = writer_reserve(writer, LONGEST_CHARACTER);

		if (*text >= ' ' && *text <= '~') {
			if (*text == '"' || *text == '\\')
				*out++ = '\\';
			*out++ = *text++;
		} else {
			size_t size = text_printable_length(text, end - text);

			out = size ? mempcpy(out, text, size) : put_literal(out, "?");
			text += size ?: 1;
		}
		writer->at = out;
	}
}

void json_put_string(struct writer *writer, const char *before, const char *text)
{
	writer_puts(writer, before);
	writer_puts(writer, "\"");
	json_put_text(writer, text);
	writer_puts(writer, "\"");
}

void json_put_number(struct writer *writer, const char *before, uint64_t number)
{
	writer_puts(writer, before);
	writer->at = put_decimal(writer_reserve(writer, LONGEST_NUMBER), number, 0, ' ');
}
