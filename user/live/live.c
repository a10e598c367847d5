/* A live trace, in stages: choose, attach, record, drain. */
#include "live/live.h"

#include <pthread.h>
#include <sys/resource.h>

#include "base/claims.h"
#include "collect/guard.h"
#include "collect/histogram.h"
#include "kernel/trials.h"
#include "live/learn.h"
#include "live/new_modules.h"
#include "live/signals.h"
#include "live/tasks.h"
#include "live/triggers.h"

#define POLL_INTERVAL (10 * NS_PER_MS)
#define TASK_CHECK_INTERVAL (200 * NS_PER_MS)
#define HEALTH_CHECK_INTERVAL NS_PER_SECOND
#define AGENT_NICENESS (-10)

struct live_state {
	struct live live;
	const struct live_options *options;
	const struct function_filters *functions;
	struct collector_request request;
	struct live_names names;
	struct debug_info debug_info;
	struct planning planning;
	struct collector *collector;
	struct loader_hold loader_hold;
	struct binder *binder;
	struct verdicts verdicts;
	struct verdicts no_verdicts; /* for learning, which must see the roots that fail too */
	struct triggers triggers;
	bool learning;

	/* From start() to finish(). */
	struct decoder decoder;
	struct drain *drain;
	struct guard guard;
	struct new_modules new_modules;
	bool may_sleep;
	uint64_t next_task_check, next_health_check;
};

static struct live_state *state_of(const struct source *source)
{
	return container_of(source, struct live_state, live.source);
}

/* As in perf, a command beside another target only sets how long the trace runs. */
static bool traces_command(const struct live_state *self)
{
	const struct scope *scope = self->request.scope;

	return self->options->command && !self->options->all_tasks && !scope->cpus &&
	       !scope_lists_tasks(scope) && !cgroup_filters_are_set(&scope->cgroups);
}

static int check_usage(const struct live_state *self)
{
	if (!filters_choose_functions(self->functions) && !self->options->command)
		return fail(EINVAL, "nothing to trace: give -G FUNCTION, -T GLOB or a command "
				    "after --; see --help");
	if (self->options->plan.callees && !self->functions->roots.count)
		return fail(EINVAL, "--callees needs a root to start from; name one with -G");
	if (self->options->all_tasks && scope_lists_tasks(self->request.scope))
		return fail(EINVAL, "-a traces every task, and -p and --tid only some; give one or "
				    "the other");
	return 0;
}

static void describe(struct live_state *self)
{
	const struct kernel *kernel = self->live.kernel;
	struct trace_info *info = &self->live.source.info;

	info->supplies = HAS_BASICS | HAS_OWN_FILTERS | self->request.needs |
			 (self->debug_info.kernel ? HAS_DWARF : 0);
	info->cpus = kernel->possible_cpus;
	info->text_start = kernel_address_of(kernel, "_stext");
	strcpy(info->release, kernel->system.release);
	strcpy(info->machine, kernel->system.machine);
	strcpy(info->build_id, kernel->build_id);
}

static int explain_empty_plan(const struct live_state *self, const char *more)
{
	return fail(
		ENOENT,
		"the module '%s' is not loaded, or has none of those functions; load it "
		"with modprobe, or if it is built into the kernel, name its functions without it%s",
		self->live.selection.awaited.at[0], more);
}

static void prepare_verdicts(struct live_state *self, const struct view *view)
{
	const struct collector_options *options = &self->options->collector;
	const struct expressions *asked = self->binder->asked;
	const struct root_test *test = options->samples ? &options->sent : &view->root_test;

	binder_use_kernel(self->binder, &self->live.kernel->types);
	self->binder->only_counts = options->no_records;
	self->binder->groups_in_kernel = asked->by && (options->histogram || options->stats_room);
	self->verdicts = (struct verdicts){
		.binder = expressions_exist(asked) ? self->binder : NULL,
		.test = *test,
		.samples = options->samples,
		.holds = !options->no_records &&
			 (root_test_is_set(test) || expressions_mention_exit(&asked->where)),
		.wants_masks = options->stats_room,
	};
	self->request.verdicts = self->planning.verdicts =
		self->options->learn ? &self->no_verdicts : &self->verdicts;
}

/* Works out what to attach, and attaches nothing. */
static int prepare(struct source *source, const struct view *view, unsigned int needs)
{
	struct live_state *self = state_of(source);
	struct live *live = &self->live;
	const struct live_options *options = self->options;
	const struct scope *scope = self->request.scope;
	int error = check_usage(self);

	if (!error && options->command)
		error = command_init(&live->command, options->command, options->output_taken);
	error = error ?: kernel_create(&live->kernel);
	error = error ?: tasks_check(scope, live->kernel->possible_cpus);
	if (!error && needs & HAS_CONTAINERS)
		error = cgroups_init(&live->cgroups, &scope->cgroups);
	if (error)
		return error;

	self->request.needs = self->names.needs = needs;
	self->request.targeted = traces_command(self) || scope_lists_tasks(scope);
	self->names.kernel = live->kernel;
	live_names_init(&self->names);
	self->request.recipes = self->names.recipes;
	prepare_verdicts(self, view);
	error = debug_info_init(&self->debug_info, &view->debug, self->names.code,
				live->kernel->build_id, live->kernel->system.release);
	error = error ?:
			selection_init(&live->selection, live->kernel, self->functions,
				       options->plan.attach,
				       (options->plan.callees || options->only_named ?
						0 :
						SELECT_ALL_IF_NO_GLOB) |
					       (options->learn || options->only_loaded_modules ?
							0 :
							SELECT_LATER_MODULES),
				       self->debug_info.kernel);
	error = error ?: planning_make(&self->planning);
	/* A mistake in an expression should not have to wait for the end of the learning. */
	if (!error && options->learn && self->verdicts.binder) {
		error = verdicts_add(&self->verdicts, &self->names, &live->plan, 0) ?:
				planning_make(&self->planning);
	}
	if (!error && options->takes_snapshots)
		error = triggers_init(&self->triggers, live->kernel, &options->triggers,
				      self->debug_info.kernel);
	/* That is more often a slip than a wish to wait for ever. */
	if (!error && !live->plan.points.count && !options->command && !scope->duration &&
	    !options->collector.stats_room)
		error = explain_empty_plan(self, "; to wait for it, give --duration or a command");
	/* What the command runs and reads is the user's input as well. */
	if (!error && options->command)
		error = claim_input(live->command.path) ?: claim_input("-");
	describe(self);
	return error;
}

static void announce(const struct live_state *self)
{
	const struct debug_options *debug = &self->debug_info.options;
	const struct kernel *kernel = self->live.kernel;

	if (!self->debug_info.kernel && (debug->mode != INLINE_OFF || debug->lines)) {
		autofree char *advice = debug_info_advice(kernel->system.release);

		notice("no DWARF for Linux %s, so no inline frames or source lines; %s "
		       "(--no-inline silences this)",
		       kernel->system.release, advice);
	}
	planning_announce(&self->planning);
	if (!self->request.targeted && kernel->probes.pid_level)
		notice("tracing all tasks from inside a pid namespace, so thread ids are the "
		       "host's");
	if (self->live.plan.points.count > WIDE_PLAN && !self->options->learn)
		notice("attaching to %zu functions, which slows every task on this host while it "
		       "lasts; beneath a -G root, --callees N or --learn TIME attach to fewer",
		       self->live.plan.points.count);
}

/* Each link is a descriptor, and busy tasks must not starve us. The command is forked before. */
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

/* A parent can see that its child has stopped. Only an awaited module is worth that. */
static enum held_loaders choose_held_loaders(const struct live_state *self)
{
	const struct selection *selection = &self->live.selection;
	const struct kernel *kernel = self->live.kernel;

	if (!traces_command(self) || !selection->open_ended ||
	    !kernel_offers(kernel, LINK_FENTRY) || !kernel_address_of(kernel, "do_init_module"))
		return HOLD_NONE;
	return selection->awaited.count ? HOLD_COMMAND_TOO :
	       selection->takes_all	? HOLD_HELPERS :
					  HOLD_NONE;
}

/* Loads and attaches a collector for the plan. It takes over the tasks of any earlier one. */
static int attach_collector(struct live_state *self)
{
	struct command *command = &self->live.command;
	struct collector *earlier = self->collector;
	int error = collector_create(&self->collector, &self->request, earlier);

	if (error)
		return error;

	struct collector_state *state = self->collector->state;

	cgroups_publish(&self->live.cgroups, self->collector->chosen_cgroups, &state->cgroup_epoch);
	if (!earlier) {
		if (command->argv)
			error = command_fork(command,
					     self->request.scope->delay ? NULL : &state->recording);
		signals_install(command->pid, self->options->linger);
		raise_limits();
		if (!error && self->request.held_loaders)
			error = loader_hold_init(&self->loader_hold, &state->held_loader);
	}
	error = error ?:
			collector_attach(self->collector, traces_command(self) ? command->pid : 0,
					 &stop_by_user);
	error = error ?: triggers_attach(&self->triggers, self->collector);
	collector_destroy(earlier);
	return error;
}

/* Traces everything for a while, and attaches again to what ran. Returns as `attach` does. */
static int learn(struct live_state *self, source_pump *pump)
{
	const char *list = self->options->learned_list;
	uint64_t duration = self->request.scope->duration;
	struct live *live = &self->live;
	struct learner learner;

	learner_init(&learner);
	notice("learning what runs; every task on this host is slower meanwhile");
	self->learning = true;

	int error = pump(&live->source, &learner.sink, &(int){ false });

	self->learning = false;
	/* Should no trace follow, --duration counts from here. */
	live->command.deadline = duration ? clock_now() + duration : 0;
	attachment_deinit(&self->collector->attachment);
	error = error ?: learner_apply(&learner, &self->names, &live->selection, list);
	learner_deinit(&learner);
	if (error)
		return error;
	if (stop_by_user || stop_by_command || tasks_have_ended(self->request.scope)) {
		notice("the run ended while learning, so there is no trace%s",
		       list ? "; run it again with -T @FILE" :
			      "; --save-list FILE would keep the list for -T @FILE");
		return 1;
	}
	self->request.verdicts = self->planning.verdicts = &self->verdicts;
	return planning_make(&self->planning)	     ?:
		       planning_try(&self->planning) ?:
						       attach_collector(self);
}

static void *index_dwarf(void *dwarf)
{
	dwarf_index(dwarf);
	return NULL;
}

static int attach(struct source *source, source_pump *pump)
{
	struct live_state *self = state_of(source);
	struct live *live = &self->live;
	struct dwarf *dwarf = self->debug_info.kernel;
	const char *list = self->options->learned_list;
	int error = (list ? claim_check_output(list) : 0) ?: kernel_check_ftrace(live->kernel);
	pthread_t indexer;

	error = error ?: planning_try(&self->planning) ?: trials_try_interrupt(live->kernel);
	if (error)
		return error;
	announce(self);
	self->request.held_loaders = choose_held_loaders(self);

	/* DWARF is indexed while we attach. Without the thread, the first lookup does that. */
	bool indexing = dwarf && pthread_create(&indexer, NULL, index_dwarf, dwarf) == 0;

	error = attach_collector(self);
	if (indexing)
		pthread_join(indexer, NULL);
	if (!error && self->options->collector.stats_room) {
		live->stats = stats_table_create(self->collector, &live->cgroups);
		error = stats_table_add_functions(live->stats, &self->names);
	}
	return error ?: self->options->learn ? learn(self, pump) : 0;
}

static void stop_recording(struct live_state *self)
{
	signals_stop_recording();
	loader_hold_deinit(&self->loader_hold);
	drain_destroy(self->drain);
	decoder_deinit(&self->decoder);
	guard_deinit(&self->guard);
	self->drain = NULL;
}

/* Turns recording on, and starts the command if it is still waiting. */
static int start(struct source *source, struct event_sink *out)
{
	struct live_state *self = state_of(source);
	struct live *live = &self->live;
	__u64 *ready = &self->collector->state->recording.ready;
	uint64_t delay = self->options->learn && !self->learning ? 0 : self->request.scope->delay;
	uint64_t duration = self->learning ? self->options->learn : self->request.scope->duration;

	decoder_init(&self->decoder, &self->names.namer, out, self->request.needs,
		     source->info.text_start);
	self->decoder.cgroups = &live->cgroups;
	self->may_sleep = false;
	cgroups_poll(&live->cgroups);

	int error = drain_create(&self->drain, &self->collector->source, &self->decoder);

	error = error ?: collector_check(self->collector);
	error = error ?: guard_init(&self->guard, self->collector);
	self->new_modules = (struct new_modules){ &self->planning,   self->collector, &self->guard,
						  &self->decoder,    self->drain,     live->stats,
						  &self->loader_hold };
	live->command.deadline = duration ? clock_now() + delay + duration : 0;
	signals_start_timer(ready, delay, duration);
	if (!error && command_is_waiting(&live->command))
		error = command_start(&live->command);
	else if (!error && !delay)
		*ready = 1;
	if (error)
		stop_recording(self);
	else if (!self->options->command) /* only now, so that a script can wait for this line */
		notice("tracing %zu function%s%s", live->plan.points.count,
		       live->plan.points.count == 1 ? "" : "s", duration ? "" : "; Ctrl-C ends it");
	return error;
}

/* Whether `interval` has passed since this last said so. */
static bool is_due(uint64_t *next, uint64_t interval)
{
	if (clock_now() < *next)
		return false;
	*next = clock_now() + interval;
	return true;
}

/* Returns as drain_round(). */
static int drain_or_snapshot(struct live_state *self, struct event_sink *out)
{
	struct event snapshot = { .kind = EVENT_SNAPSHOT,
				  .at.time = kernel_now(self->live.kernel) };
	bool due = !self->learning && triggers_poll(&self->triggers, &snapshot.at.time);
	int hurry = drain_round(self->drain, snapshot.at.time);

	if (due && hurry >= 0) {
		hurry = guard_bound(&self->guard, &snapshot.lost_calls) ?: true;
		out->put(out, &snapshot);
	}
	return hurry;
}

static int read_round(struct source *source, struct event_sink *out)
{
	struct live_state *self = state_of(source);

	if (self->may_sleep)
		clock_sleep(POLL_INTERVAL);
	if (stop_by_user || stop_by_clock || stop_by_command ||
	    (!self->options->command && is_due(&self->next_task_check, TASK_CHECK_INTERVAL) &&
	     tasks_have_ended(self->request.scope)))
		return 0;
	cgroups_poll(&self->live.cgroups);

	int hurry = new_modules_follow(&self->new_modules) ?: drain_or_snapshot(self, out);

	self->may_sleep = !hurry;
	if (hurry >= 0 && (self->collector->state->ftrace_was_off ||
			   is_due(&self->next_health_check, HEALTH_CHECK_INTERVAL)))
		return collector_check(self->collector) ?: 1;
	return MIN(hurry, 0) ?: 1;
}

static int finish(struct source *source, struct event_sink *out, int error, bool stopped)
{
	struct live_state *self = state_of(source);
	const struct kernel *kernel = self->live.kernel;
	bool command_ended = stop_by_command && !stop_by_user;

	if (command_ended)
		clock_sleep(self->options->linger);
	signals_stop_recording();
	if (!error && self->triggers.plan.points.count) {
		clock_sleep(AFTER_TRIGGER);
		error = MIN(drain_or_snapshot(self, out), 0);
	}
	if (source->enough) {
		self->live.command.deadline = clock_now();
		self->live.command.ended_by = "--count is reached";
	}
	if (command_ended)
		command_report_daemons(&self->live.command);

	struct event last = { .kind = EVENT_LOSS, .loss = LOSS_GUARD };
	int uncounted = guard_finish(&self->guard, &last.lost_calls);

	error = error ?: uncounted ?: collector_check(self->collector);
	error = drain_finish(self->drain, kernel_now(kernel)) ?: error;
	last.at.time = kernel_now(kernel);
	out->put(out, &last);
	last = (struct event){ .kind = EVENT_END, .at = last.at };
	collector_count_verdicts(self->collector, &last);
	cgroups_poll(&self->live.cgroups);
	if (self->options->collector.histogram)
		error = kernel_histogram_read(self->collector, &self->live.cgroups,
					      &self->names.code->groups, &last) ?: error;
	last.early_end = error || stopped ? END_FAILED : END_ON_TIME;
	out->put(out, &last);
	stop_recording(self);
	if (!self->learning)
		command_end_if_asked(&self->live.command);
	return error ?: self->live.plan.points.count ? 0 : explain_empty_plan(self, "");
}

static int destroy(struct source *source)
{
	struct live_state *self = state_of(source);
	struct live *live = &self->live;

	loader_hold_deinit(&self->loader_hold);
	stats_table_destroy(live->stats);
	triggers_deinit(&self->triggers);
	collector_destroy(self->collector);
	verdicts_deinit(&self->verdicts);
	verdicts_deinit(&self->no_verdicts);
	cgroups_deinit(&live->cgroups);
	live_names_deinit(&self->names);
	plan_deinit(&live->plan);
	selection_deinit(&live->selection);
	debug_info_deinit(&self->debug_info);
	kernel_destroy(live->kernel);

	int status = command_finish(&live->command);

	command_deinit(&live->command);
	free(self);
	return status;
}

static char *module_id(void *source, const char *module)
{
	char id[BUILD_ID_SIZE] = "";

	build_id_of_running(module, id);
	return must_strdup(id);
}

struct source *live_create(const struct live_options *options,
			   const struct function_filters *functions, const struct scope *scope,
			   struct binder *binder)
{
	struct live_state *self = NEW(struct live_state);
	struct live *live = &self->live;

	live->source = (struct source){ {}, prepare, attach, start, read_round, finish, destroy };
	live->source.module_id = module_id;
	self->options = options;
	self->functions = functions;
	self->request = (struct collector_request){ &live->plan, &options->collector, scope,
						    .triggers = options->triggers.count };
	self->binder = binder;
	self->names = (struct live_names){ .selection = &live->selection,
					   .plan = &live->plan,
					   .debug_info = &self->debug_info,
					   .code = binder->code,
					   .limits_depth = scope->calls.max_depth };
	self->planning =
		(struct planning){ &live->selection, &live->plan, &self->names,
				   &options->plan,   functions,	  options->collector.histogram };
	return &live->source;
}

const volatile __u64 *live_recording_flag(const struct live *live)
{
	return &state_of(&live->source)->collector->state->recording.ready;
}

const struct call_site *live_site_at(struct live *live, uint64_t address)
{
	struct namer *namer = &state_of(&live->source)->names.namer;

	return namer->site(namer, address + 1);
}

uint64_t live_started_at(const struct live *live)
{
	return state_of(&live->source)->collector->state->recording.started_at;
}

int live_count_losses(const struct live *live, uint64_t lost[LOSSES])
{
	const struct live_state *self = state_of(&live->source);
	uint64_t skipped;
	int error = guard_bound(&self->guard, &skipped);

	if (error)
		return error;
	lost[LOSS_NO_EXIT] = self->collector->state->untimed;
	lost[LOSS_GUARD] = MAX(lost[LOSS_GUARD], skipped);
	return 0;
}
