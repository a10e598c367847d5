/* Notes and prints what is wrong with an expression. */
#include "expression/fault.h"

#include "base/log.h"

void *fault_set(struct fault *self, size_t at, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!self->message)
		*self = (struct fault){ must_vformat(format, args), at };
	va_end(args);
	return NULL;
}

int fault_report(const struct fault *self, const char *option, const char *text)
{
	int column = 1;

	for (size_t i = 0; i < self->at; i++)
		column += (text[i] & 0xc0) != 0x80;
	notice("%s, column %d: %s", option, column, self->message);
	notice("  %s", text);
	return fail(EINVAL, "  %*s", column, "^");
}
