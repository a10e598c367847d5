/* Asks /proc about the tasks that the user named. */
#include "live/tasks.h"

#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "model/limits.h"

#define STATUS_LIMIT 16384

/* The process that a thread belongs to, 0 if it has ended, or -1 where /proc does not say. */
static pid_t process_of(uint32_t tid)
{
	if (kill((pid_t)tid, 0) < 0 && errno == ESRCH)
		return 0;

	autofree char *path = must_format("/proc/%u/status", tid);
	autofree char *status = NULL;
	char self[16] = "";

	/* /proc may be that of another pid namespace. */
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid() || file_read(path, STATUS_LIMIT, &status) < 0 ||
	    !strstr(status, "\nTgid:"))
		return -1;
	if (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"))
		return 0;
	return (pid_t)strtol(strstr(status, "\nTgid:") + strlen("\nTgid:"), NULL, 10);
}

int tasks_check(const struct scope *scope, uint32_t possible_cpus)
{
	array_each(pid, &scope->pids) {
		pid_t process = process_of(*pid);

		if (!process)
			return fail(ESRCH, "there is no process %u; ps lists them", *pid);
		if (process > 0 && process != (pid_t)*pid)
			return fail(ESRCH, "%u is a thread of process %d; use --tid %u or -p %d",
				    *pid, process, *pid, process);
	}
	array_each(tid, &scope->tids) {
		if (!process_of(*tid))
			return fail(ESRCH, "there is no thread %u; ps -eL lists them", *tid);
	}
	for (uint32_t cpu = possible_cpus; scope->cpus && cpu < MAX_CPUS; cpu++) {
		if (scope->cpus[cpu])
			return fail(EINVAL, "there is no CPU %u; this machine has 0 to %u", cpu,
				    possible_cpus - 1);
	}
	return 0;
}

bool tasks_have_ended(const struct scope *scope)
{
	array_each(pid, &scope->pids) {
		if (process_of(*pid))
			return false;
	}
	array_each(tid, &scope->tids) {
		if (process_of(*tid))
			return false;
	}
	return scope_lists_tasks(scope);
}
