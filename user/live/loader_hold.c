/* Sends SIGCONT to a stopped loader: ourselves or, if we die or stall, through a child process. */
#include "live/loader_hold.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "abi.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/watchdog.h"

#define TICK_MS 100
#define MOST_TICKS 300
/* The kernel takes a moment to detach the programs of a process that has died. */
#define TICKS_AFTER_DEATH 10

pid_t loader_held(const struct loader_hold *self)
{
	uint64_t held = self->held ? __atomic_load_n(self->held, __ATOMIC_ACQUIRE) : 0;

	return held == LOADER_BEING_STOPPED ? 0 : (pid_t)held;
}

void loader_release(const struct loader_hold *self, pid_t task)
{
	__u64 expected = task;

	if (!task)
		return;
	/* Cleared first: once it runs, it may load the next module. */
	__atomic_compare_exchange_n(self->held, &expected, 0, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
	kill(task, SIGCONT);
}

static void __attribute__((noreturn)) watch(const struct loader_hold *self)
{
	struct pollfd parent = { STDIN_FILENO, POLLIN };

	for (int ticks = 0; poll(&parent, 1, TICK_MS) <= 0;) {
		ticks = loader_held(self) ? ticks + 1 : 0;
		if (ticks > MOST_TICKS)
			loader_release(self, loader_held(self));
	}
	for (int ticks = 0; ticks < TICKS_AFTER_DEATH; ticks++) {
		loader_release(self, loader_held(self));
		clock_sleep(TICK_MS * NS_PER_MS);
	}
	_exit(0);
}

int loader_hold_init(struct loader_hold *self, __u64 *held)
{
	self->held = held;
	self->watchdog = watchdog_fork(&self->pipe);
	if (self->watchdog == 0)
		watch(self);
	return self->watchdog < 0 ? fail_errno(self->watchdog, "cannot wait for modules") : 0;
}

void loader_hold_deinit(struct loader_hold *self)
{
	if (!self->held)
		return;

	/* Taking the place keeps a program that is running now from stopping one more. */
	for (__u64 none = 0;
	     !__atomic_compare_exchange_n(self->held, &none, LOADER_BEING_STOPPED, false,
					  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	     none = 0) {
		loader_release(self, loader_held(self));
		clock_sleep(NS_PER_MS);
	}
	/* Our handler of SIGCHLD may have reaped it, and then its id is no longer ours. */
	if (self->watchdog > 0 && waitpid(self->watchdog, NULL, WNOHANG) == 0) {
		kill(self->watchdog, SIGKILL);
		waitpid(self->watchdog, NULL, 0);
	}
	if (self->pipe >= 0)
		close(self->pipe);
	*self = (struct loader_hold){};
}
