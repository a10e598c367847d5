/* Allocation that cannot fail, and growing arrays. Running out of memory aborts. */
#pragma once

#include "base/common.h"

/* Frees a pointer at the end of its block; or an ARRAY or a map, whose pointer comes first. */
#define autofree cleanup(free_indirect)

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

/* Zeroed. */
void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_copy(const void *data, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *string) __attribute__((returns_nonnull));
char *must_strndup(const char *string, size_t length) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));
char *must_vformat(const char *format, va_list args) __attribute__((returns_nonnull));

/* Replaces `*text`, which may be NULL, by a longer copy. */
#define must_append(text, format, ...)                                         \
	({                                                                     \
		autofree char *so_far = *(text);                               \
		*(text) = must_format("%s" format, so_far ?: "", __VA_ARGS__); \
	})

#define NEW(type) ((type *)must_alloc(1, sizeof(type)))
#define NEW_WITH(type, ...) ((type *)must_copy(&(type){ __VA_ARGS__ }, sizeof(type)))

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

/* Frees the items, and leaves an empty array. */
#define array_release(array) (free((array)->at), (void)memset(array, 0, sizeof(*(array))))

/* The last item, or NULL. */
#define stack_top(stack) ((stack)->count ? &(stack)->at[(stack)->count - 1] : NULL)

/* The C library must not be given the NULL of an empty array. */
#define array_sort(array, compare, context)                                                      \
	((array)->count ? qsort_r((array)->at, (array)->count, sizeof(__typeof__(*(array)->at)), \
				  compare, context) :                                            \
			  (void)0)

/* In an array sorted by the uint64_t that each item begins with: the last up to `key`, or NULL. */
#define array_floor(array, key) floor_item((array)->at, (array)->count, sizeof(*(array)->at), key)
void *floor_item(void *items, size_t count, size_t size, uint64_t key);

/* Owns its strings. */
struct strings {
	ARRAY(char *);
};

#define strings_have(list, string) \
	(text_index(string, (const char *const *)(list)->at, (list)->count) >= 0)

void strings_add(struct strings *list, const char *string);
/* Returns false, and adds nothing, if the list has that string already. */
bool strings_add_once(struct strings *list, const char *string);
/* "a, b, c and 4 more", if there are `total` and at most `shown` are wanted. Free it. */
char *strings_join(const struct strings *list, size_t shown, size_t total, const char *before_last);
void strings_deinit(struct strings *list);
