/* Reads the columns of a line. Each may be there or not, at any width. */
#include "fgraph_text/line_parser.h"

#include <ctype.h>

#include "fgraph_text/body.h"
#include "fgraph_text/remark.h"
#include "fgraph_text/scan.h"

/* "comm-tid" with a whole comm, as trace-cmd prints it, and some blanks. */
#define LONGEST_TASK 40

static bool is_among(char c, const char *set)
{
	return c && strchr(set, c);
}

static in_line bool take_bar(char **at)
{
	char *bar = skip_blanks(*at);

	if (*bar == '|')
		*at = bar + 1;
	return *bar == '|';
}

/* "12.345" as a count of `unit`ths. Only with `whole_too` may the point be missing. */
static in_line bool take_decimal(char **at, uint64_t unit, bool whole_too, uint64_t *value)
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
	/* A relative time looks like a duration, but has the CPU column after it. */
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

	for (char *bar = start; (bar = strchr(bar, '|')) && bar < start + LONGEST_TASK; bar++) {
		if (parse_task(start, bar, &line->at.task)) {
			*at = bar + 1;
			return line->columns.task = true;
		}
	}
	return false;
}

/*
 * Four or five characters. PREEMPT_RT kernels before lazy preemption was merged have up to seven:
 * theirs put a flag for it third, and its count after the preemption depth.
 */
static bool take_flags(char **at, struct line *line)
{
	char *start = skip_blanks(*at), flags[FLAGS_SIZE] = "";

	if (!is_among(start[0], ".dDbX") || !is_among(start[1], ".NnplbLB"))
		return false;

	size_t length = 2;

	while (start[length] > ' ')
		length++;
	if (length < 4 || length > 8 || !start[length])
		return false;

	bool lazy = length > 5 && is_among(start[2], ".L") && is_among(start[3], ".ZzHhs");
	const char *counts = start + 3 + lazy;

	if (!is_among(counts[-1], ".ZzHhs"))
		return false;
	for (const char *count = counts; *count != ' '; count++) {
		if (*count != '.' && !is_digit(*count) && (*count < 'a' || *count > 'f'))
			return false;
	}
	memcpy(flags, start, 2);
	memcpy(flags + 2, counts - 1, 2);
	if (length > 4)
		flags[4] = counts[lazy && length > 6 ? 2 : 1];
	memcpy(line->at.flags, flags, FLAGS_SIZE);
	line->at.context = flags[2] == '.'	    ? CONTEXT_TASK :
			   flags[2] == 's'	    ? CONTEXT_SOFTIRQ :
			   tolower(flags[2]) == 'h' ? CONTEXT_HARDIRQ :
						      CONTEXT_NMI;
	*at = start + length;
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
static void take_body(char *at, int usual, struct line *line)
{
	char *body = skip_blanks(at);

	line->indent = (int32_t)(body - at) - usual;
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
		/* Old kernels put no bar after the flags; a later bar ends the duration. */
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

/* "52.100000:", and perhaps the "(+12)" of --ts-diff. Some clocks give a bare count. */
static bool take_event_time(char **at, struct line *line)
{
	char *rest = skip_blanks(*at);
	uint64_t time;
	bool seconds = take_decimal(&rest, NS_PER_SECOND, false, &time);

	if (!seconds && is_digit(*rest))
		rest += strspn(rest, "0123456789");
	else if (!seconds)
		return false;
	if (!take(&rest, ":"))
		return false;
	line->columns.abstime = seconds;
	line->at.time = seconds ? time : 0;
	rest = skip_blanks(rest);
	*at = *rest == '(' && strchr(rest, ')') ? strchr(rest, ')') + 1 : rest;
	return true;
}

/* "[cpu] flags", or with -l "cpuflags", where -R makes the flags "-0x24". */
static void take_event_cpu(char **at, struct line *line)
{
	char *rest = skip_blanks(*at);
	bool bracket = take(&rest, "[");
	uint64_t cpu;

	if (!take_number(&rest, &cpu) || cpu >= EVENT_MAX_CPUS || (bracket && !take(&rest, "]")))
		return;
	if (take(&rest, "-0x"))
		rest = strchrnul(rest, ' ');
	take_flags(&rest, line);
	line->at.cpu = cpu;
	line->columns.cpu = true;
	line->columns.cpu_digits = 3;
	*at = rest;
}

static in_line bool take_graph_event(char **at, bool *exit)
{
	*exit = take(at, "funcgraph_exit:");
	return *exit || take(at, "funcgraph_entry:") || take(at, "fgraph_retaddr_entry:");
}

/* The CPU and the time, which may have been cut out. Returns the event's name, or NULL. */
static char *take_event_columns(char *at, struct line *line)
{
	at = skip_blanks(at);

	bool timed = *at != '[' && take_event_time(&at, line), exit;

	if (!timed) {
		take_event_cpu(&at, line);
		timed = take_event_time(&at, line);
	}

	char *event = at = skip_blanks(at);

	if ((timed && line->columns.cpu) || take_graph_event(&at, &exit))
		return event;
	/* With a time and no CPU, accept only what looks like the name of an event. */
	at += strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
	if (timed && at > event && *at == ':')
		return event;
	*line = (struct line){};
	return NULL;
}

/* "comm-tid", and then the other columns. */
static char *take_trace_cmd_columns(char *start, struct line *line)
{
	for (char *blank = start; (blank = strchr(blank, ' ')) && blank < start + LONGEST_TASK;
	     blank++) {
		struct task task;

		if (!is_digit(blank[-1]) || !parse_task(start, blank, &task))
			continue;

		char *event = take_event_columns(blank, line);

		if (event) {
			line->at.task = task;
			line->columns.task = true;
			return event;
		}
	}
	return take_event_columns(start, line);
}

/* The number after `name`. Times are in hex, with or without "0x". */
static bool raw_field(char *fields, const char *name, int base, uint64_t *value)
{
	char *field = strstr(fields, name), *end = NULL;

	*value = field ? strtoull(field += strlen(name), &end, base) : 0;
	return end != field;
}

/* Gives the hex value after `name` its "0x", in place of the end of the name. */
static char *raw_retval(char *fields, const char *name)
{
	char *value = strstr(fields, name);

	if (!value)
		return NULL;
	value += strlen(name);
	if (strncmp(value, "0x", 2) != 0 && *value != '-')
		memcpy(value -= 2, "0x", 2);
	*strchrnul(value, ' ') = '\0';
	return value;
}

/*
 * An event that no plugin has drawn. With -R it is "func=f depth=1 calltime=… rettime=…", and with
 * -N "--> f (1)" or "<-- f (1) (start: …  end: …) over: 1". That "over" is the depth again.
 */
static void parse_raw(char *fields, bool exit, struct line *line)
{
	char *name = fields = skip_blanks(fields);
	bool arrow = take(&name, "--> ") || take(&name, "<-- ");
	uint64_t depth, called, returned;

	if (!arrow && (name = strstr(fields, "func=")))
		name += strlen("func=");
	if (!name || !raw_field(fields, arrow ? " (" : "depth=", 10, &depth))
		return;
	line->has_duration = exit &&
			     raw_field(fields, arrow ? "start:" : "calltime=", 16, &called) &&
			     raw_field(fields, arrow ? " end:" : "rettime=", 16, &returned) &&
			     returned >= called;
	line->duration = line->has_duration ? returned - called : 0;
	line->columns.duration = line->marked = line->has_depth = true;
	line->depth = MIN(depth, EVENT_MAX_DEPTH);
	line->kind = exit ? LINE_CLOSE : LINE_OPEN;
	line->report = REPORT_OVERRUNS;
	raw_field(fields, "overrun=", 10, &line->lost_events);
	line->retval = raw_retval(fields, arrow ? " retval: " : " retval=");
	line->name = strsep(&name, " ");
}

static bool parse_trace_cmd_line(char *start, struct line *line)
{
	char *at = take_trace_cmd_columns(start, line);
	bool exit;

	if (!at)
		return false;
	line->trace_cmd = true;
	if (!take_graph_event(&at, &exit)) {
		/* The kernel shows any other event as a comment too. */
		line->kind = LINE_COMMENT;
		line->text = at;
	} else if (take_duration(&at, line)) {
		take_body(at, 2, line);
	} else {
		parse_raw(at, exit, line);
	}
	return true;
}

/* trace-cmd puts "name:" before the lines of an instance, and those of one file among several. */
static char *skip_buffer_name(char *start)
{
	char *end = strchrnul(start, ' '), *rest = skip_blanks(end), *event = start;

	if (end == start || end[-1] != ':' || is_digit(*start) ||
	    take_graph_event(&event, &(bool){ false }))
		return start;
	if (strncmp(rest, "CPU:", 4) == 0 || strncmp(rest, "cpus=", 5) == 0)
		return rest;

	/* A comm may hold ": " too, but then the "-tid" comes within COMM_SIZE bytes. */
	char *dash = strchr(rest, '-');

	return dash && dash - start >= COMM_SIZE ? rest : start;
}

/* Whether it begins with the kernel's column for a CPU, a time or a duration, as most lines do. */
static bool begins_with_number(const char *start)
{
	const char *at = start;

	while (is_digit(*at))
		at++;
	if (at == start || *at != '.')
		return at > start && *at == ')';
	for (start = ++at; is_digit(*at);)
		at++;
	return at > start && *at == ' ';
}

void line_parse(char *text, struct line *line)
{
	char *start = skip_blanks(text), *probe = start;

	*line = (struct line){};
	/* '#' begins a header, and also marks a duration of over a millisecond. */
	if (!begins_with_number(start) &&
	    (*start != '#' || !take_duration(&probe, &(struct line){}))) {
		start = skip_buffer_name(start);
		if (parse_remark(start, line))
			return;
		line->kind = LINE_UNKNOWN;
		if (parse_trace_cmd_line(start, line))
			return;
	}
	parse_kernel_line(text, line);
}
