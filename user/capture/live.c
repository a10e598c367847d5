/* A live trace, in stages: choose, load, attach, record, drain. */
#include "capture/live.h"

#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/writer.h"
#include "capture/learn.h"
#include "capture/stopwatch.h"
#include "capture/tally.h"

#define POLL_INTERVAL (10 * NS_PER_MS)
#define TARGET_CHECK_INTERVAL (200 * NS_PER_MS)
#define AGENT_NICENESS (-10)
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

static int check_tasks(const struct task_filters *tasks, const struct kernel *kernel)
{
	array_each(pid, &tasks->pids) {
		pid_t process = process_of(*pid);

		if (!process)
			return fail(ESRCH, "there is no process %u; ps lists them", *pid);
		if (process > 0 && process != (pid_t)*pid)
			return fail(ESRCH, "%u is a thread of process %d; use --tid %u or -p %d",
				    *pid, process, *pid, process);
	}
	array_each(tid, &tasks->tids) {
		if (!process_of(*tid))
			return fail(ESRCH, "there is no thread %u; ps -eL lists them", *tid);
	}
	for (uint32_t cpu = kernel->possible_cpus; tasks->cpus && cpu < MAX_CPUS; cpu++) {
		if (tasks->cpus[cpu])
			return fail(EINVAL, "there is no CPU %u; this machine has 0 to %u", cpu,
				    kernel->possible_cpus - 1);
	}
	return 0;
}

static bool has_listed_tasks(const struct task_filters *tasks)
{
	return tasks->pids.count || tasks->tids.count;
}

static bool listed_tasks_ended(const struct task_filters *tasks)
{
	array_each(pid, &tasks->pids) {
		if (process_of(*pid))
			return false;
	}
	array_each(tid, &tasks->tids) {
		if (process_of(*tid))
			return false;
	}
	return has_listed_tasks(tasks);
}

/* As in perf, a command beside another target only sets how long the trace runs. */
static bool traces_command(const struct live_options *options)
{
	return options->command && !options->all_tasks && !options->tasks.cpus &&
	       !has_listed_tasks(&options->tasks) &&
	       !cgroup_filters_are_set(&options->tasks.cgroups);
}

static int make_plan(struct live *self)
{
	int error = plan_init(&self->plan, &self->selection, &self->options->plan);

	if (error || !self->options->collector.args)
		return error;
	array_each(point, &self->plan.points)
		point->fetch = fetch_mask(live_names_function(&self->names, point)->prototype);
	return 0;
}

int live_init(struct live *self, const struct live_options *options, struct code *code)
{
	*self = (struct live){ .options = options, .code = code };

	int error = options->command ?
			    command_init(&self->command, options->command, options->output_taken) :
			    0;

	error = error ?: kernel_create(&self->kernel) ?: check_tasks(&options->tasks, self->kernel);
	if (!error && options->collector.cgroups)
		error = cgroups_init(&self->cgroups, &options->tasks.cgroups);
	if (error)
		return error;

	const struct kernel *kernel = self->kernel;

	self->names = (struct live_names){
		.kernel = self->kernel,
		.plan = &self->plan,
		.debug_info = &self->debug_info,
		.code = code,
		.prototypes = options->collector.args || options->collector.retval,
		.syscalls = options->collector.strings,
		.definitions = options->definitions,
	};
	live_names_init(&self->names);
	return debug_info_init(&self->debug_info, &options->debug, code, kernel->build_id,
			       kernel->system.release) ?:
	       selection_init(&self->selection, self->kernel, &options->functions, options->attach,
			      !options->plan.callees && !options->only_named, self->debug_info.kernel) ?:
	       make_plan(self);
}

static void announce(const struct live *self, bool targeted)
{
	const struct live_options *options = self->options;

	if (!self->debug_info.kernel && (options->debug.mode != INLINE_OFF || options->debug.lines))
		notice("no DWARF for Linux %s, so no inline frames or source "
		       "lines; " DEBUG_INFO_ADVICE " (--no-inline silences this)",
		       self->kernel->system.release);
	if (!targeted && self->kernel->probed->pid_level)
		notice("tracing all tasks from inside a pid namespace, so thread ids are the "
		       "host's");
	if (self->plan.points.count > WIDE_PLAN && !options->learn)
		notice("attaching to %zu functions, which slows every task on this host while it "
		       "lasts; "
		       "beneath a -G root, --callees N or --learn TIME attach to fewer",
		       self->plan.points.count);
}

/* Each link is a descriptor, and busy tasks must not starve the reader. The command keeps its own.
 */
static void raise_limits(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, AGENT_NICENESS);
	writer_ignore_signals();
}

static bool is_over(const struct live *self, const int *stop, uint64_t *next_check)
{
	if (stop_by_user || stop_by_clock || stop_by_command || *stop)
		return true;
	if (self->options->command || clock_now() < *next_check)
		return false;
	*next_check = clock_now() + TARGET_CHECK_INTERVAL;
	return listed_tasks_ended(&self->options->tasks);
}

/* Records with the attached collector. Starts the command if it is still waiting. */
static int record(struct live *self, struct event_sink *out, const int *stop, uint64_t delay,
		  uint64_t duration)
{
	const struct collector_options *collected = &self->options->collector;
	struct collector *collector = self->collector;
	bool starts_command = self->options->command && self->command.socket >= 0;
	struct drain *drain = NULL;
	struct decoder decoder;

	decoder_init(&decoder, &self->names.namer, out, collected->strings, collected->exit_flags);
	decoder.cgroups = &self->cgroups;
	cgroups_poll(&self->cgroups);

	int error = drain_create(&drain, &collector->source, &decoder);

	self->names.loader = (struct dwarf_loader){
		self->debug_info.kernel, self->options->debug.mode == INLINE_REQUIRED ? NULL : drain
	};
	if (!error && starts_command && self->options->before_command)
		error = self->options->before_command(self->options->context, self->command.pid);
	if (!error && self->options->before_recording)
		error = self->options->before_recording(self->options->context);
	stopwatch_start(&collector->state->recording.ready, delay, duration);
	if (!error && starts_command)
		error = command_start(&self->command);
	else if (!error && !delay)
		collector->state->recording.ready = 1;

	bool began = !error;

	/* Only now, so that a script can wait for this line and miss nothing. */
	if (began && !self->options->command)
		notice("tracing %zu function%s%s", self->plan.points.count,
		       self->plan.points.count == 1 ? "" : "s", duration ? "" : "; Ctrl-C ends it");

	for (uint64_t next_check = 0; !error && !is_over(self, stop, &next_check);) {
		cgroups_poll(&self->cgroups);
		if (dwarf_loader_catch_up(&self->names.loader, false))
			decoder_forget_names(&decoder);

		int hurry = drain_round(drain, kernel_now(self->kernel));

		if (self->options->after_round)
			self->options->after_round(self->options->context);
		if (hurry < 0)
			error = hurry;
		else if (!hurry)
			clock_sleep(POLL_INTERVAL);
	}
	if (stop_by_command && !stop_by_user)
		clock_sleep(self->options->linger);
	stopwatch_stop();
	if (dwarf_loader_catch_up(&self->names.loader, true))
		decoder_forget_names(&decoder);
	if (began) {
		struct event last = { .kind = EVENT_LOSS,
				      .loss = LOSS_GUARD,
				      .lost_calls = guard_bound(collector) };

		guard_explain(collector);
		error = drain_finish(drain, kernel_now(self->kernel));
		last.at.time = kernel_now(self->kernel);
		out->put(out, &last);
		last = (struct event){ .kind = EVENT_END, .at = last.at };
		if (collected->histogram && !collected->meters)
			error = tally_read(collector, collected->histogram, &last) ?: error;
		out->put(out, &last);
	}
	drain_destroy(drain);
	decoder_deinit(&decoder);
	return error;
}

/* Loads and attaches a collector for the plan. It takes over the tasks of the one before, if any.
 */
static int attach(struct live *self, bool targeted)
{
	const struct live_options *options = self->options;
	struct collector *earlier = self->collector;
	struct collector *fresh;
	int error = collector_create(&fresh, &self->plan, &options->collector, &options->tasks,
				     targeted, earlier);

	if (error)
		return error;
	self->collector = fresh;
	cgroups_publish(&self->cgroups, self->collector->chosen_cgroups,
			&self->collector->state->cgroup_epoch);
	if (!earlier) {
		if (options->command)
			error = command_fork(&self->command,
					     options->delay ? NULL : &fresh->state->recording);
		stopwatch_install(self->command.pid, options->linger);
		raise_limits();
	}
	error = error ?:
			collector_attach(self->collector, &options->tasks,
					 traces_command(options) ? self->command.pid : 0,
					 &stop_by_user);
	collector_destroy(earlier);
	return error;
}

/* Returns 1 if there is still something to trace. */
static int learn_then_narrow(struct live *self, bool targeted)
{
	static const int never;
	struct learner learner;

	learner_init(&learner);
	notice("learning what runs; every task on this host is slower meanwhile");

	int error = record(self, &learner.sink, &never, self->options->delay, self->options->learn);

	attachment_deinit(&self->collector->attachment);
	error = error ?:
			learner_apply(&learner, &self->names, &self->selection,
				      self->options->learned_list);
	learner_deinit(&learner);
	if (error)
		return error;
	if (stop_by_user || stop_by_command || listed_tasks_ended(&self->options->tasks)) {
		notice("the run ended while learning, so there is no trace%s",
		       self->options->learned_list ?
			       "; run it again with -T @FILE" :
			       "; --save-list FILE would keep the list for -T @FILE");
		return 0;
	}
	plan_deinit(&self->plan);
	return make_plan(self) ?: attach(self, targeted) ?: 1;
}

int live_run(struct live *self, struct event_sink *out, const int *stop)
{
	const struct live_options *options = self->options;
	bool targeted = traces_command(options) || has_listed_tasks(&options->tasks);
	int result = kernel_check_call_sites(self->kernel);

	if (result < 0)
		return result;
	self->names.distrust_sites = !result;
	if (!result)
		notice("this kernel lays out its trampolines in a new way, so there are no call "
		       "sites or "
		       "inline frames");
	announce(self, targeted);

	result = attach(self, targeted) ?: options->learn ? learn_then_narrow(self, targeted) : 1;
	if (result > 0)
		result = record(self, out, stop, options->learn ? 0 : options->delay,
				options->duration);
	/* Ctrl-C has reached the command too, and its status should say so. */
	if (self->command.socket < 0)
		self->interrupted_command = command_interrupt(&self->command) && !stop_by_user;
	return result;
}

int live_deinit(struct live *self)
{
	collector_destroy(self->collector);

	int status =
		self->command.pid && self->command.socket < 0 ? command_wait(&self->command) : 0;

	command_deinit(&self->command);
	cgroups_deinit(&self->cgroups);
	live_names_deinit(&self->names);
	plan_deinit(&self->plan);
	selection_deinit(&self->selection);
	debug_info_deinit(&self->debug_info);
	kernel_destroy(self->kernel);
	return self->interrupted_command ? 0 : status;
}
