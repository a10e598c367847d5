/* Starts and stops recording from signal handlers. */
#include "capture/stopwatch.h"

#include <stddef.h>
#include <sys/time.h>

#include "base/clock.h"

volatile sig_atomic_t stop_by_user, stop_by_clock, stop_by_command;

static volatile __u64 *volatile recording;
static volatile sig_atomic_t delayed;
static pid_t watched_command;
static bool lingers;

/* One request may arrive twice: timeout(1) signals its child, and then the child's group. */
static void die_if_repeated(int number)
{
	static uint64_t first_at[NSIG];
	uint64_t now = clock_now();

	if (!first_at[number])
		first_at[number] = now;
	if (now - first_at[number] > NS_PER_SECOND) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	if (signal == SIGALRM && delayed) {
		delayed = false;
		if (recording && !stop_by_user && !stop_by_command)
			*recording = 1;
		return;
	}
	/* As the first process of a container, we inherit orphans. */
	if (signal == SIGCHLD && info->si_pid != watched_command)
		return;
	if (signal != SIGALRM && signal != SIGCHLD)
		die_if_repeated(signal);
	*(signal == SIGALRM ? &stop_by_clock :
	  signal == SIGCHLD ? &stop_by_command :
			      &stop_by_user) = true;
	if (recording && !(signal == SIGCHLD && lingers))
		*recording = 0;
}

static void catch (int signal, int flags)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART | flags };
	struct sigaction before;

	/* nohup means it. */
	if (signal == SIGHUP && sigaction(signal, NULL, &before) == 0 &&
	    before.sa_handler == SIG_IGN)
		return;
	sigfillset(&action.sa_mask);
	sigaction(signal, &action, NULL);
}

void stopwatch_install(pid_t command, bool linger)
{
	lingers = linger;
	watched_command = command;
	catch (SIGINT, 0);
	catch (SIGTERM, 0);
	catch (SIGHUP, 0);
	catch (SIGALRM, 0);
	catch (SIGCHLD, SA_NOCLDSTOP);
}

static struct timeval timeval_of(uint64_t time)
{
	struct timespec exact = clock_timespec(time + NS_PER_US - 1);

	return (struct timeval){ exact.tv_sec, exact.tv_nsec / (long)NS_PER_US };
}

void stopwatch_start(__u64 *flag, uint64_t delay, uint64_t duration)
{
	const struct itimerval timer = { timeval_of(duration),
					 timeval_of(delay ? delay : duration) };

	recording = flag;
	delayed = delay != 0;
	stop_by_clock = false;
	setitimer(ITIMER_REAL, &timer, NULL);
}

void stopwatch_stop(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
	if (recording)
		*recording = 0;
	recording = NULL;
}
