/* Messages on standard error. */
#include "base/log.h"

#include "base/clock.h"
#include "base/text.h"

#define MESSAGE_SIZE 2048
#define LOG_INTERVAL (5 * NS_PER_SECOND) /* of progress that goes to a file */

bool log_verbose;
static bool progress_shown;
static uint64_t progress_due;

static void erase_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

static void say(const char *format, va_list args, const char *cause, const char *end)
{
	char message[MESSAGE_SIZE];

	vsnprintf(message, sizeof(message), format, args);
	text_make_printable(message, strlen(message));
	erase_progress();
	fprintf(stderr, "bpfgraph: %s%s%s%s", message, cause ? ": " : "", cause ? cause : "", end);
}

void notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args, NULL, "\n");
	va_end(args);
}

void notice_errno(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args, strerror(-negative_errno(error)), "\n");
	va_end(args);
}

void progress(const char *format, ...)
{
	uint64_t now = clock_now();
	va_list args;

	if (!progress_due)
		progress_due = now + (isatty(STDERR_FILENO) ? NS_PER_SECOND : LOG_INTERVAL);
	if (now < progress_due)
		return;

	bool terminal = isatty(STDERR_FILENO);

	progress_due = now + (terminal ? 100 * NS_PER_MS : LOG_INTERVAL);
	va_start(args, format);
	say(format, args, NULL, terminal ? "" : "\n");
	va_end(args);
	progress_shown = terminal;
}

void progress_end(void)
{
	erase_progress();
	progress_due = 0;
}
