/* The signal handlers of a live trace. */
#include "live/signals.h"

#include <sys/time.h>
#include <sys/wait.h>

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

/*
 * The command's orphans become our children, and one SIGCHLD may stand for several of them. Reaps
 * those that have ended, and leaves the command's status for command_finish().
 */
static bool command_has_ended(void)
{
	int saved_errno = errno;
	siginfo_t child;

	do {
		child.si_pid = 0;
		waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
	} while (child.si_pid && child.si_pid != watched_command &&
		 waitpid(child.si_pid, NULL, 0) > 0);
	errno = saved_errno;
	return child.si_pid && child.si_pid == watched_command;
}

static void on_signal(int signal)
{
	if (signal == SIGALRM && delayed) {
		delayed = false;
		if (recording && !stop_by_user && !stop_by_command)
			*recording = 1;
		return;
	}
	if (signal == SIGCHLD && !command_has_ended())
		return;
	if (signal != SIGALRM && signal != SIGCHLD)
		die_if_repeated(signal);
	*(signal == SIGALRM ? &stop_by_clock :
	  signal == SIGCHLD ? &stop_by_command :
			      &stop_by_user) = true;
	if (recording && !(signal == SIGCHLD && lingers))
		*recording = 0;
}

static void handle(int signal, int flags)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART | flags };
	struct sigaction before;

	/* nohup means it. */
	if (signal == SIGHUP && sigaction(signal, NULL, &before) == 0 &&
	    before.sa_handler == SIG_IGN)
		return;
	sigfillset(&action.sa_mask);
	sigaction(signal, &action, NULL);
}

void signals_install(pid_t command, bool linger)
{
	stop_by_command = stop_by_clock = false;
	lingers = linger;
	watched_command = command;
	handle(SIGINT, 0);
	handle(SIGTERM, 0);
	handle(SIGHUP, 0);
	handle(SIGALRM, 0);
	handle(SIGCHLD, SA_NOCLDSTOP);

	/* A parent may have left these blocked, and then nothing would end a wait. */
	sigset_t ours;

	sigemptyset(&ours);
	sigaddset(&ours, SIGALRM);
	sigaddset(&ours, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &ours, NULL);
}

static struct timeval timeval_of(uint64_t time)
{
	struct timespec exact = clock_timespec(time + NS_PER_US - 1);

	return (struct timeval){ exact.tv_sec, exact.tv_nsec / (long)NS_PER_US };
}

void signals_start_timer(__u64 *flag, uint64_t delay, uint64_t duration)
{
	const struct itimerval timer = { timeval_of(duration),
					 timeval_of(delay ? delay : duration) };

	recording = flag;
	delayed = delay != 0;
	stop_by_clock = false;
	setitimer(ITIMER_REAL, &timer, NULL);
}

void signals_stop_recording(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
	if (recording)
		*recording = 0;
	recording = NULL;
}

void signals_wait(uint64_t duration)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	signals_start_timer(NULL, 0, duration);
	while (!stop_by_user && !stop_by_clock && !stop_by_command)
		sigsuspend(&before);
	signals_stop_recording();
	sigprocmask(SIG_SETMASK, &before, NULL);
}
