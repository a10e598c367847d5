/* Allocation that cannot fail, and growing arrays. */
#include "base/alloc.h"

static void *checked(void *memory)
{
	if (!memory) {
		fputs("bpfgraph: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *must_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *must_copy(const void *data, size_t size)
{
	return memcpy(must_alloc(1, size), data, size);
}

char *must_strdup(const char *string)
{
	return checked(strdup(string));
}

char *must_strndup(const char *string, size_t length)
{
	return checked(strndup(string, length));
}

char *must_vformat(const char *format, va_list args)
{
	char *string;

	return checked(vasprintf(&string, format, args) < 0 ? NULL : string);
}

char *must_format(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	string = must_vformat(format, args);
	va_end(args);
	return string;
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	size_t larger = *capacity * 2 > needed ? *capacity * 2 : needed + 3;
	char *grown = checked(reallocarray(items, larger, size));

	memset(grown + *capacity * size, 0, (larger - *capacity) * size);
	*capacity = larger;
	return grown;
}

void *floor_item(void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)((char *)items + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (char *)items + (low - 1) * size : NULL;
}

void strings_add(struct strings *list, const char *string)
{
	*array_add(list) = must_strdup(string);
}

bool strings_add_once(struct strings *list, const char *string)
{
	if (strings_have(list, string))
		return false;
	strings_add(list, string);
	return true;
}

char *strings_join(const struct strings *list, size_t shown, size_t total, const char *before_last)
{
	char *text = NULL;

	for (size_t i = 0; i < shown && i < total; i++)
		must_append(&text, "%s%s",
			    !i		  ? "" :
			    i + 1 < total ? ", " :
					    before_last,
			    list->at[i]);
	if (total > shown)
		must_append(&text, " and %zu more", total - shown);
	return text ?: must_strdup("none");
}

void strings_deinit(struct strings *list)
{
	array_each(string, list)
		free(*string);
	array_release(list);
}
