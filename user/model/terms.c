/* Collects the values of expressions, and writes them as text. */
#include "model/terms.h"

#include <arpa/inet.h>

#include "model/value_text.h"

struct reading *readings_add(union readings_buffer *buffer, uint32_t term, const void *value,
			     size_t size)
{
	struct readings *all = &buffer->readings;

	term %= MAX_TERMS;
	size = MIN(size, TERM_TEXT_SIZE);
	readings_each(known, all)
	{
		if (known->term == term)
			return known;
	}

	struct reading *added = (void *)(buffer->room + all->size);
	size_t room = MAX(sizeof(*added), offsetof(struct reading, text) + roundup(size + 1, 8));

	memset(added, 0, room);
	added->room = room;
	added->size = size;
	added->term = term;
	if (size)
		memcpy((char *)added + offsetof(struct reading, text), value, size);
	all->size += room;
	return added;
}

const char *reading_spell(char text[READING_TEXT_SIZE], const struct reading *reading,
			  const struct value_type *type, bool pretty)
{
	const char *name =
		pretty && type->kind == TYPE_ENUM ? enumerator_name(type, reading->number) : NULL;

	if (!reading->size)
		name = "?";
	else if (type->kind == TYPE_BOOL)
		name = reading->number ? "true" : "false";
	if (name)
		snprintf(text, READING_TEXT_SIZE, "%s", name);
	else if (type->kind == TYPE_STRING)
		snprintf(text, READING_TEXT_SIZE, "%s%s", reading->text,
			 reading->size == TERM_TEXT_SIZE ? "..." : "");
	else if (type->kind == TYPE_IPV6)
		inet_ntop(AF_INET6, reading->text, text, READING_TEXT_SIZE);
	else
		snprintf(text, READING_TEXT_SIZE,
			 type->kind == TYPE_POINTER ? "0x%" PRIx64 :
			 type_is_signed(type)	    ? "%" PRId64 :
						      "%" PRIu64,
			 reading->number);
	return text;
}

void readings_format(char buffer[ARGS_TEXT_SIZE], const struct readings *readings,
		     const struct function *function, bool pretty)
{
	char whole[ARGS_TEXT_SIZE] = "", value[READING_TEXT_SIZE];
	struct text text = { whole, whole + sizeof(whole) - 1 };

	readings_each(reading, readings)
	{
		const struct term *term = shown_term(function, reading);

		if (!term)
			continue;
		text_format(&text, " %s=", term->label);
		reading_spell(value, reading, &term->type, pretty);
		if (reading->size && term->type.kind == TYPE_STRING)
			text_add_escaped(&text, value, true);
		else
			text_add(&text, value);
	}
	text = (struct text){ buffer, buffer + ARGS_TEXT_SIZE - 1 };

	char *rest = whole;

	for (char *closer; (closer = strstr(rest, "*/")); rest = closer + 2)
		text_format(&text, "%.*s*\\x2f", (int)(closer - rest), rest);
	text_add(&text, rest);
}

const struct group *reading_group(struct groups *groups, const struct reading *reading,
				  const struct value_type *type)
{
	char text[READING_TEXT_SIZE];

	if (!reading->size)
		return groups_find(groups, GROUP_UNKNOWN, NULL, 0);
	return groups_find(groups,
			   type_is_text(type)	? GROUP_TEXT :
			   type_is_signed(type) ? GROUP_SIGNED :
						  GROUP_UNSIGNED,
			   reading_spell(text, reading, type, true), reading->number);
}
