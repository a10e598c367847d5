/* Allocation that cannot fail, and growing arrays. Running out of memory aborts. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define cleanup(function) __attribute__((cleanup(function)))
#define autofree cleanup(free_indirect)
/* For the rare half of something that runs for every event, so that the rest stays small. */
#define out_of_line __attribute__((noinline))
#define in_line inline __attribute__((always_inline))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

/* Zeroed. */
void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *string) __attribute__((returns_nonnull));
char *must_strndup(const char *string, size_t length) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#define NEW(type) ((type *)must_alloc(1, sizeof(type)))

/* A growing array. All zeroes is an empty one; free `at` to end it. */
#define ARRAY(type)              \
	struct {                 \
		type *at;        \
		size_t count;    \
		size_t capacity; \
	}

/* Returns `items` with room for `needed` of them. What is added is zeroed. */
void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
	__attribute__((returns_nonnull));

#define array_reserve(array, needed)                                                      \
	(unlikely((needed) > (array)->capacity || !(array)->at) ?                         \
		 (void)((array)->at = array_grow((array)->at, &(array)->capacity, needed, \
						 sizeof(__typeof__(*(array)->at)))) :     \
		 (void)0)

/* Appends an item and returns its address, which holds until the array next grows. */
#define array_add(array) (array_reserve(array, (array)->count + 1), &(array)->at[(array)->count++])

/* The address of item `index`, after growing the array with zeroed items to hold it. */
#define array_item(array, index)                                                             \
	(unlikely((index) >= (array)->count) ?                                               \
		 (array_reserve(array, (size_t)(index) + 1), (array)->count = (index) + 1) : \
		 0,                                                                          \
	 &(array)->at[index])

#define array_each(item, array) \
	for (__auto_type item = (array)->at; item && item < (array)->at + (array)->count; item++)

/* Owns its strings. */
struct strings {
	char **at;
	size_t count;
	size_t capacity;
};

void strings_add(struct strings *list, const char *string);
void strings_deinit(struct strings *list);
