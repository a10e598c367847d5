/* Reads the lines that are no record: headers, rules, and all that tells of missing events. */
#include "fgraph_text/remark.h"

#include "fgraph_text/scan.h"

static void set_loss(struct line *line, enum loss_report report, uint16_t cpu, uint64_t events)
{
	line->kind = LINE_LOST;
	line->report = report;
	line->at.cpu = cpu;
	line->lost_events = events;
}

static bool take_cpu_number(char **at, uint16_t *cpu)
{
	uint64_t number = UNKNOWN_CPU;

	if (!take(at, "?") && (!take_number(at, &number) || number >= EVENT_MAX_CPUS))
		return false;
	*cpu = number;
	return true;
}

/* "entries/written", of which the difference was overwritten. */
static void parse_entry_counts(char *at, struct line *line)
{
	uint64_t entries, written;

	if (take_number(&at, &entries) && take(&at, "/") && take_number(&at, &written) &&
	    written > entries)
		set_loss(line, REPORT_HERE, UNKNOWN_CPU, written - entries);
}

/* `at` follows the first '#'. */
static void parse_header(char *at, struct line *line)
{
	uint16_t cpu;

	at += strspn(at, "# ");
	if (take(&at, "latency:") && strchr(at, '#'))
		parse_entry_counts(strchr(at, '#') + 1, line);
	else if (take(&at, "entries-in-buffer/entries-written:"))
		parse_entry_counts(skip_blanks(at), line);
	else if (take(&at, "CPU ") && take_cpu_number(&at, &cpu) && take(&at, " buffer started"))
		set_loss(line, REPORT_WRAPPED, cpu, UNKNOWN_COUNT);
	else if (take(&at, "MAY BE MISSING FUNCTION EVENTS"))
		set_loss(line, REPORT_HERE, UNKNOWN_CPU, UNKNOWN_COUNT);
}

/* `at` follows "CPU". */
static bool parse_cpu_remark(char *at, struct line *line)
{
	uint64_t count;
	uint16_t cpu;

	at = skip_blanks(at + (*at == ':'));
	if (!take_cpu_number(&at, &cpu))
		return false;
	if (take(&at, ":")) {
		at = skip_blanks(at);
		if (!take_number(&at, &count) || !take(&at, " events lost"))
			return false;
		set_loss(line, REPORT_TOTAL, cpu, count);
	} else if (take(&at, " [") && strstr(at, "EVENTS")) {
		/* The kernel writes "LOST 5 EVENTS", and trace-cmd "5 EVENTS DROPPED". */
		line->trace_cmd = !take(&at, "LOST ");
		set_loss(line, REPORT_HERE, cpu,
			 take_number(&at, &count) && count ? count : UNKNOWN_COUNT);
	} else {
		return !*at || take(&at, "SUBBUFFER START") || take(&at, " is empty") ||
		       take(&at, " data recorded at");
	}
	return true;
}

/* From per_cpu/cpuN/stats, which trace-cmd report --stat prints too. */
static bool parse_statistic(char *at, struct line *line)
{
	uint64_t count;

	if (!take(&at, "overrun: ") && !take(&at, "commit overrun: ") &&
	    !take(&at, "dropped events: "))
		return take(&at, "entries: ") || take(&at, "bytes: ") || take(&at, "now ts: ") ||
		       take(&at, "oldest event ts: ") || take(&at, "read events: ");
	if (!take_number(&at, &count))
		return false;
	set_loss(line, REPORT_TOTAL, UNKNOWN_CPU, count);
	return true;
}

bool parse_remark(char *at, struct line *line)
{
	uint64_t count;

	line->kind = LINE_FILLER;
	if (take(&at, "#"))
		parse_header(at, line);
	else if (take(&at, "CPU"))
		return parse_cpu_remark(at, line);
	else if (take(&at, "(Overruns: ") && take_number(&at, &count))
		set_loss(line, REPORT_OVERRUNS, UNKNOWN_CPU, count);
	else if (take(&at, "[LINE TOO BIG]"))
		set_loss(line, REPORT_HERE, UNKNOWN_CPU, 1);
	else if (take(&at, "Dumping ftrace "))
		line->kind = LINE_DUMP;
	else /* "=>" begins each frame of a stack trace. */
		return !*at || take(&at, "-----") || take(&at, "=> ") || take(&at, "cpus=") ||
		       take(&at, "version = ") || parse_statistic(at, line);
	return true;
}
