/* bpfgraph monitor. */
#include <malloc.h>

#include "cmd/commands.h"
#include "monitor/server.h"

#define DEFAULT_ADDRESS "127.0.0.1:9713"
#define DEFAULT_SERIES 2000
#define MOST_SERIES 50000
#define DEFAULT_EXPIRY (300 * NS_PER_SECOND)
#define DEFAULT_KEEP_SIZE (256 << 20)
#define DEFAULT_KEEP_RATE 6
#define LARGE_ALLOCATION (128 << 10)
#define UPDATE_INTERVAL NS_PER_SECOND
/* A container may have many cgroups, and the kernel counts by cgroup. */
#define STATS_PER_SERIES 8

struct monitor {
	const char *address;
	uint32_t max_series;
	uint64_t expiry;
	struct keeper keeper;

	struct event_sink sink;
	struct live *live;
	struct server server;
	uint64_t lost[LOSSES];
	struct stats_readings readings; /* that the metrics have yet to take */
	uint64_t ticked; /* when, on clock_now() */
	uint64_t read_at; /* likewise */
	uint64_t round_began; /* at the earliest, on the kernel's clock */
	int error; /* ends the run */
};

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct monitor *self = container_of(sink, struct monitor, sink);

	if (event->kind == EVENT_LOSS)
		self->lost[event->loss] += event->lost_calls;
	if (self->keeper.spool)
		keeper_put(&self->keeper, event);
}

/* Each second. A round may hold back the events of the last second, but no older ones. */
static void tick(struct monitor *self, uint64_t now)
{
	self->ticked = now;
	self->error = live_count_losses(self->live, self->lost);
	if (self->keeper.spool)
		keeper_save_running(&self->keeper, self->round_began - NS_PER_SECOND);
	self->lost[LOSS_LEFT_OUT] = self->keeper.left_out;
}

/* Never waits for the server: if it holds the lock, the readings keep until the next round. */
static void try_update(struct monitor *self, uint64_t now)
{
	struct metrics *metrics = &self->server.metrics;
	struct cgroups *cgroups = &self->live->cgroups;
	size_t known = cgroups->by_id.count, series = metrics->series.count;

	if (pthread_mutex_trylock(&self->server.lock))
		return;
	metrics_update(metrics, &self->readings, now);
	metrics_expire(metrics, now - MIN(now, self->expiry));
	cgroups_forget(cgroups, self->read_at - MIN(self->read_at, 2 * UPDATE_INTERVAL));
	metrics->cgroups = cgroups->by_id.count;
	memcpy(metrics->lost, self->lost, sizeof(self->lost));
	if (self->keeper.spool)
		keeper_count(&self->keeper, metrics->recordings);
	pthread_mutex_unlock(&self->server.lock);

	array_release(&self->readings);
	if (cgroups->by_id.count < known || metrics->series.count < series)
		malloc_trim(0);
}

static void after_round(struct event_sink *sink)
{
	struct monitor *self = container_of(sink, struct monitor, sink);
	const struct live *live = self->live;
	uint64_t now = clock_now();
	bool due = now - self->ticked >= UPDATE_INTERVAL;

	/* With recording off, calls that have returned would look as if they ran on. */
	if (!*live_recording_flag(live))
		return;
	self->server.heartbeat = now;
	if (due)
		tick(self, now);
	if (!self->error && !self->readings.count && (due || stats_table_is_crowded(live->stats))) {
		self->read_at = now;
		self->error = stats_table_read(live->stats, &self->readings);
	}
	if (self->readings.count)
		try_update(self, now);
	self->round_began = kernel_now(live->kernel);
}

static int check_usage(const struct command_line *line, const struct monitor *self)
{
	const struct request *request = &line->request;

	if (line->operands)
		return fail(EINVAL, "'monitor' watches the host, and runs no command such as '%s'",
			    line->operands[0]);
	if (!filters_choose_functions(&request->functions))
		return fail(EINVAL, "'monitor' needs the functions to watch: give -T or -G");
	if (request->live.learn)
		return fail(EINVAL,
			    "'monitor' never attaches widely, as --learn does; save a list with "
			    "'bpfgraph --learn TIME --save-list FILE', and give -T @FILE");
	if (request->functions.roots.count &&
	    (request->functions.traced.count || request->live.plan.callees) &&
	    expressions_need_exit(&request->expressions))
		return fail(EINVAL, "'monitor' counts the calls beneath a root before that has a "
				    "result or duration; give only -G, or only -T");
	if (root_test_is_set(&request->view.root_test) && !self->keeper.folder)
		return fail(EINVAL,
			    "--slower-than and --errors choose the calls to save; add --keep DIR");
	if (self->keeper.folder && !root_test_is_set(&request->view.root_test))
		return fail(EINVAL,
			    "--keep needs to know which calls: add --slower-than or --errors");
	return 0;
}

static int complete_monitor(struct command_line *line)
{
	struct monitor *self = line->own;
	struct request *request = &line->request;

	self->address = self->address ?: DEFAULT_ADDRESS;
	self->max_series = self->max_series ?: DEFAULT_SERIES;
	self->expiry = self->expiry ?: DEFAULT_EXPIRY;
	self->keeper.most_bytes = self->keeper.most_bytes ?: DEFAULT_KEEP_SIZE;
	self->keeper.per_minute = self->keeper.per_minute ?: DEFAULT_KEEP_RATE;
	request->view.containers = request->view.values.retval = true;
	request->live.only_named = true;
	request->live.plan.most_functions = MAX_STATS_FUNCTIONS;
	request->live.collector.stats_room =
		self->max_series * STATS_PER_SERIES + MAX_STATS_FUNCTIONS;
	request->live.collector.no_records = !self->keeper.folder;
	if (!self->keeper.folder && !request->given.debug.mode)
		request->view.debug.mode = INLINE_OFF;
	return check_usage(line, self);
}

static int watch(struct monitor *self, struct pipeline *pipeline)
{
	struct source *source = pipeline->source;
	int error = 0;

	self->live = live_of(source);
	if (self->live->plan.points.count > MAX_STATS_FUNCTIONS)
		return fail(E2BIG,
			    "that is %zu functions, and 'monitor' takes at most %d; narrow -T",
			    self->live->plan.points.count, MAX_STATS_FUNCTIONS);
	if (pipeline->request->dry_run)
		return pipeline_print_plan(pipeline);
	if (self->keeper.folder) {
		self->keeper.module_id = source->module_id;
		self->keeper.source = source;
		self->keeper.info = source->info;
		self->keeper.info.view = pipeline->view;
		error = keeper_init(&self->keeper, &pipeline->view.root_test);
	}
	/* glibc raises this threshold by itself, and would then keep the largest page served. */
	mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
	error = error ?: server_init(&self->server, self->address, self->max_series);
	error = error ?: pipeline_attach(pipeline);
	if (!error) {
		self->sink = (struct event_sink){ put_event, after_round };
		self->round_began = kernel_now(self->live->kernel);
		self->server.recording = live_recording_flag(self->live);
		notice("serving http://%s/metrics", self->address);
		error = pipeline_send_events(pipeline, &self->sink, &self->error) ?: self->error;
	}
	server_deinit(&self->server);
	keeper_deinit(&self->keeper);
	free(self->readings.at);
	return error == -EINTR ? 0 : error;
}

static int run_monitor(const struct command_line *line)
{
	struct pipeline pipeline;
	int error = pipeline_open(&pipeline, &line->request) ?: watch(line->own, &pipeline);

	return pipeline_close(&pipeline, error);
}

#define AT(member) offsetof(struct monitor, member)

/* clang-format off */
static const struct option_spec own_options[] = {
	OPTION_HEADING("Metrics"),
	{ "listen", 0, "ADDRESS:PORT", 0, option_text, AT(address),
	  "where to serve them (" DEFAULT_ADDRESS ")", "an address and a port" },
	{ "max-series", 0, "N", 0, NULL, AT(max_series),
	  "the most pairs of function and container (2000)", "a number from 1 to 50000", .least = 1, .most = MOST_SERIES },
	{ "expire", 0, "TIME", 0, NULL, AT(expiry),
	  "how long a dead container's series stay (5m)", "a time such as 30s or 5m", SECONDS },
	OPTION_HEADING("Recordings"),
	{ "keep", 0, "DIR", 0, option_text, AT(keeper.folder),
	  "save each root call that --slower-than or --errors picks", "a folder" },
	{ "keep-size", 0, "SIZE", 0, option_recording_size, AT(keeper.most_bytes),
	  "remove old ones beyond this size (256M)", "a size of 64K or more, such as 200M" },
	{ "keep-rate", 0, "N", 0, NULL, AT(keeper.per_minute),
	  "save at most N a minute for each container (6)", "a number from 1 to 6000", .least = 1, .most = 6000 },
	{},
};
/* clang-format on */

const struct subcommand monitor_command = {
	.name = "monitor",
	.usage = "monitor -T FUNCTION [OPTION]...",
	.summary = "Serve metrics by function and container, and keep slow or failed calls",
	.groups = (OPTIONS_FOR_TRACING & ~OPTIONS_COUNT) | OPTIONS_BY | OPTIONS_VALUES |
		  OPTIONS_LABELS | OPTIONS_COLUMNS,
	.complete = complete_monitor,
	.run = run_monitor,
	.own_options = own_options,
	.own_size = sizeof(struct monitor),
};
