/* The pieces of a trace line, as the kernel writes them. */
#include "model/columns.h"

#include "base/text.h"

#define TASK_WIDTH 14
#define TASK_COMM_WIDTH 7
#define LONGEST_PATH 1024

static unsigned int count_digits(uint64_t number)
{
	unsigned int digits = 1;

	for (; number >= 10; number /= 10)
		digits++;
	return digits;
}

/* The last `digits` digits of a number. */
static char *put_digits(char *out, uint64_t number, unsigned int digits)
{
	for (unsigned int i = digits; i--; number /= 10)
		out[i] = (char)('0' + number % 10);
	return out + digits;
}

char *put_decimal(char *out, uint64_t number, unsigned int width, char fill)
{
	unsigned int digits = count_digits(number);

	for (; width > digits; width--)
		*out++ = fill;
	return put_digits(out, number, digits);
}

char *put_hex(char *out, uint64_t number)
{
	unsigned int digits = number ? (67 - __builtin_clzll(number)) / 4 : 1;

	out = put_literal(out, "0x");
	for (unsigned int i = digits; i--; number >>= 4)
		out[i] = "0123456789abcdef"[number & 0xf];
	return out + digits;
}

char *put_timestamp(char *out, uint64_t time)
{
	out = put_decimal(out, time / NS_PER_SECOND, 5, ' ');
	*out++ = '.';
	return put_digits(out, time % NS_PER_SECOND / NS_PER_US, 6);
}

static char overhead_mark(uint64_t duration)
{
	const char *mark = " +!#*@$";

	for (uint64_t bound = 10 * NS_PER_US; duration > bound && mark[1]; bound *= 10)
		mark++;
	return *mark;
}

static char *put_three_digits(char *out, uint32_t number)
{
	uint32_t tens = number / 10;

	out[0] = (char)('0' + tens / 10);
	out[1] = (char)('0' + tens % 10);
	out[2] = (char)('0' + number % 10);
	return out + 3;
}

char *put_duration(char *out, uint64_t duration, bool mark)
{
	char *end = out + 14;

	/* Most calls are this quick. */
	if (duration < 10 * NS_PER_US) {
		put_literal(out, "  0.000 us      ");
		out[2] = (char)('0' + (uint32_t)duration / 1000);
		put_three_digits(out + 4, (uint32_t)duration % 1000);
		return end;
	}

	unsigned int digits = count_digits(duration / NS_PER_US);

	memset(out, ' ', 14);
	if (mark)
		out[0] = overhead_mark(duration);
	out = put_digits(out + 2, duration / NS_PER_US, digits);
	/* Seven digits in all, cut rather than rounded. */
	if (digits < 7) {
		*out++ = '.';
		put_three_digits(out, duration % NS_PER_US);
		out += MIN(3, 7 - digits);
	}
	out = put_literal(out, " us ");
	return MAX(out, end);
}

char *put_comm(char *out, const struct task *task, size_t limit)
{
	const char *comm = !task->tid ? "<idle>" : task->tid == UNKNOWN_TID ? "<...>" : task->comm;
	size_t length = strnlen(comm, limit);

	text_make_printable(memcpy(out, comm, length), length);
	return out + length;
}

char *put_task(char *out, const struct task *task)
{
	char text[TASK_COMM_WIDTH + 12];
	char *end = put_comm(text, task, TASK_COMM_WIDTH);

	*end++ = '-';
	end = task->tid == UNKNOWN_TID ? put_literal(end, "?") :
					 put_decimal(end, task->tid, 0, ' ');

	size_t length = end - text, spare = length < TASK_WIDTH ? TASK_WIDTH - length : 0;

	out = mempcpy(put_blanks(out, spare / 2), text, length);
	return put_blanks(out, spare - spare / 2);
}

char *put_site(char *out, const struct call_site *site)
{
	const struct function *caller = site->caller;

	if (!caller)
		return put_hex(out, site->address);

	size_t length = strcspn(caller->symbol, " ");

	out = mempcpy(out, caller->symbol, length);
	if (site->size) {
		out = put_hex(put_literal(out, "+"), site->offset);
		out = put_hex(put_literal(out, "/"), site->size);
	}
	return mempcpy(out, caller->symbol + length, caller->symbol_length - length);
}

char *put_source_line(char *out, const struct source_line *where, bool full_path)
{
	const char *slash = full_path ? NULL : strrchr(where->file, '/');
	const char *file = slash ? slash + 1 : where->file;

	out = mempcpy(out, file, strnlen(file, LONGEST_PATH));
	return put_decimal(put_literal(out, ":"), where->line, 0, ' ');
}
