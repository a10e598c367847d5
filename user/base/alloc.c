/* Allocation that cannot fail, and growing arrays. */
#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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

char *must_strdup(const char *string)
{
	return checked(strdup(string));
}

char *must_strndup(const char *string, size_t length)
{
	return checked(strndup(string, length));
}

char *must_format(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	if (vasprintf(&string, format, args) < 0)
		string = NULL;
	va_end(args);
	return checked(string);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	size_t larger = *capacity * 2 > needed ? *capacity * 2 : needed + 3;
	char *grown = checked(reallocarray(items, larger, size));

	memset(grown + *capacity * size, 0, (larger - *capacity) * size);
	*capacity = larger;
	return grown;
}

void strings_add(struct strings *list, const char *string)
{
	*array_add(list) = must_strdup(string);
}

void strings_deinit(struct strings *list)
{
	array_each(string, list)
		free(*string);
	free(list->at);
	*list = (struct strings){};
}
