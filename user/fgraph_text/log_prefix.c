/* Finds where a message of the kernel begins, after what dmesg, syslog or the journal adds. */
#include "fgraph_text/log_prefix.h"

#include "fgraph_text/scan.h"

/* A date, a host name and "kernel:" fit in this. */
#define LONGEST_HEADING 160

/* "<0>" from dmesg -r, or "kern  :emerg : " from dmesg -x. */
static void take_level(char **at)
{
	char *rest = *at;

	if (take(&rest, "<") && take_number(&rest, &(uint64_t){ 0 }) && take(&rest, ">"))
		*at = rest;
	else if (take(&rest, "kern ") && (rest = strstr(rest, ": ")))
		*at = rest + 2;
}

/* "0,476,58462666,-;" from /dev/kmsg and netconsole. */
static bool take_record_header(char **at)
{
	char *rest = *at;

	for (int field = 0; field < 3; field++) {
		if (!take_number(&rest, &(uint64_t){ 0 }) || !take(&rest, ","))
			return false;
	}
	rest = strchr(rest, ';');
	*at = rest ? rest + 1 : *at;
	return rest;
}

/* Anything up to the tag "kernel:", from syslog and the journal. */
static bool take_heading(char **at)
{
	size_t reach = strcspn(*at, "|{}");
	char *tag = memmem(*at, reach < LONGEST_HEADING ? reach : LONGEST_HEADING, "kernel:", 7);

	if (!tag || (tag > *at && tag[-1] != ' '))
		return false;
	*at = tag + strlen("kernel:");
	return true;
}

/* "2024-03-04T09:12:01,204120+00:00" from dmesg --time-format iso. */
static bool take_iso_time(char **at)
{
	size_t length = strspn(*at, "0123456789-:,.+TZ");

	if (length < strlen("2024-03-04T09:12:01") || (*at)[4] != '-' || (*at)[10] != 'T')
		return false;
	*at += length;
	return true;
}

/* "[   61.204120]" in any of its formats, or the "[    T1]" of CONFIG_PRINTK_CALLER. */
static bool take_bracket(char **at)
{
	char *open = skip_blanks(*at), *close = *open == '[' ? strchr(open, ']') : NULL;

	if (!close || !strchr("0123456789> ", close[-1]))
		return false;
	*at = close + 1;
	return true;
}

char *skip_log_prefix(char *text)
{
	char *at = skip_blanks(text);

	take_level(&at);

	bool leveled = at != skip_blanks(text);

	if (take_record_header(&at))
		return at;

	bool dated = take_heading(&at) || take_iso_time(&at);

	while (take_bracket(&at))
		dated = true;
	return dated ? at + (*at == ' ') : leveled ? at : text;
}

bool log_lost_messages(const char *text)
{
	static const char *const phrases[] = {
		"printk messages dropped",
		"/dev/kmsg buffer overrun",
		"messages lost due to rate-limiting",
	};
	const char *missed = strstr(text, "Missed ");

	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++) {
		if (strstr(text, phrases[i]))
			return true;
	}
	return missed && strstr(missed, " kernel messages");
}
