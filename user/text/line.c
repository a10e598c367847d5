/* Reads the columns of a line. Each may be there or not, at any width. */
#include <ctype.h>
#include <sys/param.h>

#include "base/clock.h"
#include "text/scan.h"

/* "comm-tid" with a whole comm, as trace-cmd prints it, and some blanks. */
#define LONGEST_TASK 40

static bool is_among(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool take_bar(char **at)
{
	char *bar = skip_blanks(*at);

	if (*bar == '|')
		*at = bar + 1;
	return *bar == '|';
}

/* "12.345" as a count of `unit`ths. Only with `whole_too` may the point be missing. */
static bool take_decimal(char **at, uint64_t unit, bool whole_too, uint64_t *value)
{
	char *digit = *at;

	if (!take_number(&digit, value) || (*digit != '.' && !whole_too) ||
	    __builtin_mul_overflow(*value, unit, value))
		return false;
	if (*digit == '.') {
		for (digit++; is_digit(*digit); digit++)
			*value += (*digit - '0') * (unit /= 10);
	}
	*at = digit;
	return true;
}

static bool take_cpu(char **at, struct line *line)
{
	char *start = skip_blanks(*at), *end = start;
	uint64_t cpu;

	if (!take_number(&end, &cpu) || *end != ')' || cpu >= EVENT_MAX_CPUS)
		return false;
	line->at.cpu = cpu;
	line->columns.cpu = true;
	line->columns.cpu_digits = MIN(MAX(end - start, end - *at - 1), 4);
	*at = end + 1;
	return true;
}

static void take_times(char **at, struct line *line)
{
	char *rest = skip_blanks(*at), *probe;
	uint64_t time;

	if (take_decimal(&rest, NS_PER_SECOND, false, &time) && take_bar(&rest)) {
		line->columns.abstime = true;
		line->at.time = time;
		*at = rest + (rest[0] == ' ') + (rest[0] == ' ' && rest[1] == ' ');
	}
	rest = skip_blanks(*at);
	/* Only the CPU after it tells this from a long duration. */
	if (take_number(&rest, &time) && take(&rest, " us") && take_bar(&rest) &&
	    take_cpu((probe = rest, &probe), &(struct line){})) {
		line->columns.reltime = true;
		line->at.time = line->columns.abstime ? line->at.time : time * NS_PER_US;
		*at = rest + (rest[0] == ' ') + (rest[0] == ' ' && rest[1] == ' ');
	}
}

/* Reads "comm-tid" from between `start` and `end`. The comm may hold anything. */
static bool parse_task(char *start, char *end, struct task *task)
{
	uint64_t tid = UNKNOWN_TID;

	start = skip_blanks(start);
	while (end > start && end[-1] == ' ')
		end--;

	char *dash = end > start ? memrchr(start, '-', end - start) : NULL,
	     *digits = dash ? dash + 1 : NULL;

	if (!dash || !(take(&digits, "?") || take_number(&digits, &tid)) || digits != end ||
	    tid > UNKNOWN_TID)
		return false;
	*task = (struct task){ .tid = tid, .pid = tid };
	memcpy(task->comm, start, MIN(dash - start, COMM_SIZE - 1));
	return true;
}

static bool take_task(char **at, struct line *line)
{
	char *start = skip_blanks(*at);

	for (char *bar = start; *bar && bar < start + LONGEST_TASK; bar++) {
		if (*bar == '|' && parse_task(start, bar, &line->at.task)) {
			*at = bar + 1;
			return line->columns.task = true;
		}
	}
	return false;
}

static bool take_flags(char **at, struct line *line)
{
	char *flags = skip_blanks(*at);

	if (!is_among(flags[0], ".dDbX") || !is_among(flags[1], ".NnplbLB") ||
	    !is_among(flags[2], ".ZzHhs") || !is_among(flags[3], ".123456789abcdef"))
		return false;

	size_t length = 4 + is_among(flags[4], ".123456789abcdef");

	if (flags[length] != ' ')
		return false;
	memcpy(line->at.flags, flags, length);
	line->at.context = flags[2] == '.'	    ? CONTEXT_TASK :
			   flags[2] == 's'	    ? CONTEXT_SOFTIRQ :
			   tolower(flags[2]) == 'h' ? CONTEXT_HARDIRQ :
						      CONTEXT_NMI;
	*at = flags + length;
	return line->columns.flags = true;
}

static bool take_duration(char **at, struct line *line)
{
	char *rest = skip_blanks(*at);
	bool marked = *rest != '|' && !is_digit(*rest) && is_among(*rest, "+!#*@$");
	uint64_t duration;

	if (*rest != '|') {
		rest = skip_blanks(rest + marked);
		if (!take_decimal(&rest, NS_PER_US, true, &duration) || !take(&rest, " us") ||
		    *skip_blanks(rest) != '|')
			return false;
		line->has_duration = true;
		line->duration = duration;
		line->marked = marked;
	}
	take_bar(&rest);
	*at = rest;
	return line->columns.duration = true;
}

/* `usual` blanks come before a body at depth 0. */
static void take_body(char *at, size_t usual, struct line *line)
{
	char *body = skip_blanks(at);

	line->indent = (size_t)(body - at) > usual ? body - at - usual : 0;
	if (!parse_body(body, line))
		line->kind = LINE_UNKNOWN;
}

static bool parse_banner(char *at, struct line *line)
{
	char *arrow = strstr(at, " => ");

	return arrow && parse_task(at, arrow, &line->old_task) &&
	       parse_task(arrow + 4, strchr(arrow, '\0'), &line->at.task);
}

static void parse_kernel_line(char *at, struct line *line)
{
	struct graph_columns *columns = &line->columns;

	if (!take_cpu(&at, line)) {
		take_times(&at, line);
		take_cpu(&at, line);
	}
	if (!take_duration(&at, line)) {
		take_task(&at, line);
		/* Old kernels put no bar after the flags, so a bar further off is the duration's.
		 */
		if (take_flags(&at, line) && at[1] == '|')
			at += 2;

		char *body = skip_blanks(at);

		if (take(&body, "==========>") || take(&body, "<==========")) {
			line->kind = body[-1] == '>' ? LINE_IRQ_ARROW : LINE_FILLER;
			return;
		}
		if (!take_duration(&at, line) && columns->cpu && !columns->task &&
		    parse_banner(at, line)) {
			line->kind = LINE_BANNER;
			return;
		}
	}
	take_body(at, columns->duration ? 2 : columns->cpu || columns->task || columns->flags,
		  line);
}

/* "comm-tid [cpu] flags time: ", or with -l, "comm-tid cpuflags time: ". Returns what follows. */
static char *take_trace_cmd_columns(char *text, struct line *line)
{
	char *start = skip_blanks(text);

	for (char *blank = start; *blank && blank < start + LONGEST_TASK; blank++) {
		if (*blank != ' ' || !is_digit(blank[-1]))
			continue;

		char *at = skip_blanks(blank);
		bool bracket = take(&at, "[");
		uint64_t cpu;

		if (!take_number(&at, &cpu) || cpu >= EVENT_MAX_CPUS ||
		    (bracket && !take(&at, "]")) || !parse_task(start, blank, &line->at.task))
			continue;
		take_flags(&at, line);
		at = skip_blanks(at);
		/* Some clocks give a bare count. */
		line->columns.abstime = take_decimal(&at, NS_PER_SECOND, false, &line->at.time);
		if ((!line->columns.abstime && !take_number(&at, &(uint64_t){ 0 })) ||
		    !take(&at, ":"))
			continue;
		line->at.cpu = cpu;
		line->columns.cpu = line->columns.task = true;
		line->columns.cpu_digits = 3;
		at = skip_blanks(at);
		return *at == '(' && strchr(at, ')') ? strchr(at, ')') + 1 :
						       at; /* a time difference */
	}
	return text;
}

static bool raw_field(char *fields, const char *name, int base, uint64_t *value)
{
	char *field = strstr(fields, name);

	*value = field ? strtoull(field + strlen(name), NULL, base) : 0;
	return field;
}

/* "func=0x… depth=N", with calltime= and rettime= on an exit. */
static void parse_raw(char *fields, bool exit, struct line *line)
{
	char *name = strstr(fields, "func=") + strlen("func=");
	uint64_t depth, called, returned;

	if (!raw_field(fields, "depth=", 10, &depth))
		return;
	line->has_duration = exit && raw_field(fields, "calltime=", 0, &called) &&
			     raw_field(fields, "rettime=", 0, &returned) && returned >= called;
	line->duration = line->has_duration ? returned - called : 0;
	line->columns.duration = line->marked = true;
	line->indent = 2 * MIN(depth, EVENT_MAX_DEPTH);
	line->kind = exit ? LINE_CLOSE : LINE_OPEN;
	line->name = strsep(&name, " ");
}

static bool parse_trace_cmd_line(char *text, struct line *line)
{
	char *at = skip_blanks(take_trace_cmd_columns(text, line));
	bool exit = take(&at, "funcgraph_exit:");

	if (exit || take(&at, "funcgraph_entry:") || take(&at, "fgraph_retaddr_entry:")) {
		line->trace_cmd = true;
		if (take_duration(&at, line))
			take_body(at, 2, line);
		else if (strstr(at, "func="))
			parse_raw(at, exit, line);
		return true;
	}
	if (!line->columns.task)
		return false;
	line->kind = LINE_COMMENT; /* any other event, which the kernel shows as a comment too */
	line->trace_cmd = true;
	line->text = at;
	return true;
}

static void parse_loss(char *at, struct line *line)
{
	uint64_t cpu;

	if (!take_number(&at, &cpu) || cpu >= EVENT_MAX_CPUS || !take(&at, " [") ||
	    !strstr(at, "EVENTS"))
		return;
	take(&at, "LOST ");
	if (!take_number(&at, &line->lost_events) || !line->lost_events)
		line->lost_events = UNKNOWN_COUNT;
	line->at.cpu = cpu;
	line->kind = LINE_LOST;
}

static bool is_filler(char *at)
{
	char *probe = at;

	if (*at == '#')
		return !take_duration(&probe, &(struct line){});
	return !*at || take(&at, "-----") || take(&at, "cpus=") || take(&at, "version = ") ||
	       take(&at, "(Overruns:") || (take(&at, "CPU ") && strstr(at, " is empty"));
}

void line_parse(char *text, struct line *line)
{
	char *start = skip_blanks(text), *digits = start;

	*line = (struct line){};
	while (is_digit(*digits))
		digits++;
	/* Most lines begin with a CPU or a time, and need none of these tests. */
	if (digits == start || (*digits != ')' && *digits != '.')) {
		if (is_filler(start)) {
			line->kind = LINE_FILLER;
			return;
		}
		if (take(&start, "CPU:")) {
			parse_loss(start, line);
			return;
		}
		if (parse_trace_cmd_line(text, line))
			return;
		*line = (struct line){};
	}
	parse_kernel_line(text, line);
}
