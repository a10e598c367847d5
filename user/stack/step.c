/* Copies what a step points to. */
#include "stack/step.h"

#include <string.h>

void step_copy_extras(struct step *step)
{
	if (step->text)
		step->text = must_strdup(step->text);
	if (step->backtrace) {
		size_t size = sizeof(struct backtrace) + step->backtrace->count * sizeof(void *);

		step->backtrace = memcpy(must_alloc(1, size), step->backtrace, size);
	}
}
