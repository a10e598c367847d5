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

static void put_integer(struct writer *writer, const char *before, uint64_t number, bool is_signed)
{
	bool negative = is_signed && (int64_t)number < 0;

	writer_puts(writer, before);
	json_put_number(writer, negative ? "-" : "", negative ? -number : number);
}

void json_put_group(struct writer *writer, const char *before, const struct group *group)
{
	if (!group || group->kind == GROUP_UNKNOWN)
		writer_format(writer, "%snull", before);
	else if (group->kind == GROUP_SIGNED || group->kind == GROUP_UNSIGNED)
		put_integer(writer, before, group->number, group->kind == GROUP_SIGNED);
	else
		json_put_string(writer, before, group->label);
}

bool json_put_readings(struct writer *writer, const char *before, const struct step *step)
{
	char text[READING_TEXT_SIZE];
	bool any = false;

	readings_each(reading, step->readings)
	{
		const struct term *term = shown_term(step->function, reading);

		if (!term)
			continue;
		json_put_string(writer, any ? "," : before, term->label);
		if (!reading->size)
			writer_puts(writer, ":null");
		else if (type_is_text(&term->type))
			json_put_string(writer, ":",
					reading_spell(text, reading, &term->type, false));
		else
			put_integer(writer, ":", reading->number, type_is_signed(&term->type));
		any = true;
	}
	return any;
}
