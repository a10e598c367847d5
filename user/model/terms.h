/* The values of expressions that come with a call's entry or exit. */
#pragma once

#include "model/code.h"
#include "model/machine.h"
#include "model/values.h"

#define IPV6_SIZE 16

/* An expression, or a part of one, as one function has it. */
struct term {
	const char *key; /* the same for every way to write it */
	const char *label; /* as the user wrote it for --show, or NULL */
	struct value_type type;
	bool at_exit;
};

/* A number is extended to 64 bits. A string of TERM_TEXT_SIZE bytes with its NUL may be cut. */
struct reading {
	uint16_t room; /* up to the next one */
	uint16_t size; /* of the value; 0 if it could not be read */
	uint8_t term;
	bool shown;
	union {
		uint64_t number;
		char text[IPV6_SIZE + 8]; /* or longer, and always with a NUL after it */
	};
};

/* One block, without pointers. The readings follow. */
struct readings {
	uint64_t size; /* in bytes, with this */
};

/* Room for a reading of every term. */
union readings_buffer {
	struct readings readings;
	char room[sizeof(struct readings) + MAX_TERMS * (sizeof(struct reading) + TERM_TEXT_SIZE)];
};

static inline void readings_clear(union readings_buffer *buffer)
{
	buffer->readings.size = sizeof(struct readings);
}

/* Returns the term's reading, which is that of `value` unless there was one already. */
struct reading *readings_add(union readings_buffer *buffer, uint32_t term, const void *value,
			     size_t size);

/* `readings` may be NULL. */
#define readings_each(each, all)                                             \
	for (struct reading *each = (all) ? (void *)((all) + 1) : NULL;      \
	     each && (const char *)each < (const char *)(all) + (all)->size; \
	     each = (void *)((char *)each + each->room))

/* The term of a reading that is to be shown, or else NULL. */
static inline const struct term *shown_term(const struct function *function,
					    const struct reading *reading)
{
	const struct term *term =
		reading->term < function->term_count ? &function->terms[reading->term] : NULL;

	return reading->shown && term && term->label ? term : NULL;
}

static inline bool type_is_text(const struct value_type *type)
{
	return type->kind == TYPE_STRING || type->kind == TYPE_IPV6;
}

static inline bool type_is_signed(const struct value_type *type)
{
	return type->kind == TYPE_SIGNED || type->kind == TYPE_ENUM;
}

#define READING_TEXT_SIZE (TERM_TEXT_SIZE + 4)

/* A value without quotes or escapes: "?" if it could not be read. Returns `text`. */
const char *reading_spell(char text[READING_TEXT_SIZE], const struct reading *reading,
			  const struct value_type *type, bool pretty);

/* The group of --by that has this value. */
const struct group *reading_group(struct groups *groups, const struct reading *reading,
				  const struct value_type *type);

/* " a=1 b=\"x\"", of the readings that are shown. It is safe inside a C comment. */
void readings_format(char text[ARGS_TEXT_SIZE], const struct readings *readings,
		     const struct function *function, bool pretty);
