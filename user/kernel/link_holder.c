/*
 * Keeps links open for as long as ftrace is switched off.
 *
 * ftrace clears a function's flags as it patches the hook out. While it is off there is nothing to
 * patch, so a link that closes leaves FTRACE_FL_REGS set. ftrace later finds that flag, warns, and
 * shuts itself down until the next boot, for live patches too.
 */
#include "kernel/link_holder.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "kernel/variables.h"

static int ascending(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

/* Reading the sysctl fails once ftrace has shut itself down, and then there is no more to lose. */
static bool is_switched_off(void)
{
	autoclose int sysctl = open(FTRACE_SYSCTL, O_RDONLY | O_CLOEXEC);
	char digit;

	return read(sysctl, &digit, 1) == 1 && digit == '0';
}

static void __attribute__((noreturn)) hold(const int *links, size_t count)
{
	unsigned int next = 0;

	for (size_t i = 0; i < count; next = links[i++] + 1) {
		if (next < (unsigned int)links[i])
			close_range(next, links[i] - 1, 0);
	}
	close_range(next, ~0U, 0);
	setsid();
	prctl(PR_SET_NAME, "bpfgraph-links");
	signal(SIGTERM, SIG_DFL);
	while (is_switched_off())
		clock_sleep(200 * NS_PER_MS);
	_exit(0);
}

void link_holder_start(int *links, size_t count)
{
	qsort(links, count, sizeof(*links), ascending);

	pid_t holder = fork();

	if (holder == 0)
		hold(links, count);
	if (holder < 0)
		notice_errno(errno, "cannot put off detaching until ftrace is on again");
	else
		notice("detaching now would disable ftrace until the next boot, so process %d "
		       "keeps the idle probes and ends when kernel.ftrace_enabled is 1 again",
		       holder);
}
