/* bpfgraph monitor. */
#include <malloc.h>
#include <sys/param.h>

#include "cmd/commands.h"
#include "cmd/dry_run.h"
#include "cmd/option_table.h"
#include "cmd/saving.h"
#include "monitor/server.h"

#define DEFAULT_ADDRESS "127.0.0.1:9713"
#define DEFAULT_SERIES 2000
#define MOST_SERIES 50000
#define DEFAULT_EXPIRY (300 * NS_PER_SECOND)
#define DEFAULT_KEEP_SIZE (256 << 20)
#define DEFAULT_KEEP_RATE 6
#define LARGE_ALLOCATION (128 << 10)
#define FOLD_INTERVAL NS_PER_SECOND
/* A container may have many cgroups, and the kernel counts by cgroup. */
#define METERS_PER_SERIES 8

struct monitor {
	const char *address;
	uint32_t max_series;
	uint64_t expiry;
	struct keeper keeper;

	struct event_sink sink;
	struct source source;
	struct histogram no_events;
	struct meters meters;
	struct server server;
	uint64_t lost[LOSSES];
	uint64_t folded; /* when */
};

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct monitor *self = container_of(sink, struct monitor, sink);

	if (event->kind == EVENT_LOSS)
		self->lost[event->loss] += event->lost_calls;
	if (self->keeper.roots)
		root_saver_put(self->keeper.roots, event);
}

static void take_reading(void *context, const struct meter_reading *reading)
{
	struct monitor *self = context;

	metrics_add(&self->server.metrics, reading, self->folded);
}

static void fold(struct monitor *self, uint64_t now)
{
	struct metrics *metrics = &self->server.metrics;
	struct live *live = &self->source.live;
	size_t cgroups = live->cgroups.by_id.count, series = metrics->series.count;

	self->folded = now;
	meters_read(&self->meters, now - FOLD_INTERVAL, take_reading, self);
	cgroups_forget(&live->cgroups, now - 2 * FOLD_INTERVAL);
	metrics_expire(metrics, now - MIN(now, self->expiry));
	if (live->cgroups.by_id.count < cgroups || metrics->series.count < series)
		malloc_trim(0);

	self->lost[LOSS_NO_EXIT] = live->collector->state->unmetered;
	self->lost[LOSS_GUARD] = MAX(self->lost[LOSS_GUARD], guard_bound(live->collector));
	memcpy(metrics->lost, self->lost, sizeof(self->lost));
	memcpy(metrics->recordings, self->keeper.outcomes, sizeof(metrics->recordings));
	metrics->cgroups = live->cgroups.by_id.count;
}

/* The kernel goes on counting while a page is composed, so a busy lock only puts the fold off. */
static void after_round(void *context)
{
	struct monitor *self = context;
	uint64_t now = clock_now();

	self->server.heartbeat = now;
	if (now - self->folded >= FOLD_INTERVAL && pthread_mutex_trylock(&self->server.lock) == 0) {
		fold(self, now);
		pthread_mutex_unlock(&self->server.lock);
	}
}

static int before_recording(void *context)
{
	struct monitor *self = context;

	notice("serving http://%s/metrics", self->address);
	return meters_prepare(&self->meters);
}

static int check_usage(const struct options *options, const struct monitor *self)
{
	const struct function_filters *functions = &options->live.functions;

	if (options->operands)
		return fail(EINVAL, "'monitor' watches the host, and runs no command such as '%s'",
			    options->operands[0]);
	if (!functions->roots.count && !functions->traced.count)
		return fail(EINVAL, "'monitor' needs the functions to watch: give -T or -G");
	if (options->live.learn)
		return fail(EINVAL,
			    "'monitor' never attaches widely, as --learn does; save a list with "
			    "'bpfgraph --learn TIME --save-list FILE', and give -T @FILE");
	if (root_test_is_set(&options->root_test) && !self->keeper.folder)
		return fail(EINVAL,
			    "--slower-than and --errors choose the calls to save; add --keep DIR");
	if (self->keeper.folder && !root_test_is_set(&options->root_test))
		return fail(EINVAL,
			    "--keep needs to know which calls: add --slower-than or --errors");
	return 0;
}

static void settle(struct options *options, struct monitor *self)
{
	struct live_options *live = &options->live;

	self->address = self->address ?: DEFAULT_ADDRESS;
	self->max_series = self->max_series ?: DEFAULT_SERIES;
	self->expiry = self->expiry ?: DEFAULT_EXPIRY;
	self->keeper.most_bytes = self->keeper.most_bytes ?: DEFAULT_KEEP_SIZE;
	self->keeper.per_minute = self->keeper.per_minute ?: DEFAULT_KEEP_RATE;
	self->sink.put = put_event;
	self->meters.live = &self->source.live;

	options->containers = options->values.retval = true;
	live->only_named = true;
	live->before_recording = before_recording;
	live->after_round = after_round;
	live->context = self;
	live->collector.meters = self->max_series * METERS_PER_SERIES + MAX_METERED_FUNCTIONS;
	if (self->keeper.folder)
		return;
	self->no_events.layout = (struct bucket_layout){ .unit = 1, .count = 1 };
	live->collector.histogram = &self->no_events;
	if (!OPTION_GIVEN(options, live.debug.mode))
		live->debug.mode = INLINE_OFF;
}

static int print_plan(const struct source *source)
{
	struct writer *writer = NULL;
	int error = writer_create(&writer, source->options->output, 0666);

	if (!error)
		dry_run_print(&source->live, writer);
	return writer_destroy(writer) ?: error;
}

static int watch(struct monitor *self)
{
	static const int never;
	struct source *source = &self->source;
	int error = 0;

	if (source->live.plan.points.count > MAX_METERED_FUNCTIONS)
		return fail(E2BIG,
			    "that is %zu functions, and 'monitor' takes at most %d; narrow -T",
			    source->live.plan.points.count, MAX_METERED_FUNCTIONS);
	if (source->options->dry_run)
		return print_plan(source);
	if (self->keeper.folder) {
		saving_describe(source, &self->keeper.recording, &self->keeper.info);
		error = keeper_init(&self->keeper, &source->options->root_test);
	}
	/* Left to adapt this, malloc would keep the room of the largest page ever served. */
	mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
	error = error ?: server_init(&self->server, self->address, self->max_series);
	error = error ?: source_run(source, &self->sink, &never);
	server_deinit(&self->server);
	keeper_deinit(&self->keeper);
	meters_deinit(&self->meters);
	return error == -EINTR ? 0 : error;
}

static int run_monitor(struct options *options)
{
	struct monitor *self = options->own;

	if (check_usage(options, self))
		return STATUS_FAILURE;
	settle(options, self);
	return source_deinit(&self->source, source_init(&self->source, options) ?: watch(self));
}

static int set_series(void *field, const char *text)
{
	return option_count(field, text, 1, MOST_SERIES);
}

static int set_rate(void *field, const char *text)
{
	return option_count(field, text, 1, 6000);
}

#define AT(member) offsetof(struct monitor, member)

/* clang-format off */
static const struct option_spec own_options[] = {
	OPTION_HEADING("Metrics"),
	{ "listen", 0, "ADDRESS:PORT", 0, option_text, AT(address),
	  "where to serve them (" DEFAULT_ADDRESS ")", "an address and a port" },
	{ "max-series", 0, "N", 0, set_series, AT(max_series),
	  "the most pairs of function and container (2000)", "a number from 1 to 50000" },
	{ "expire", 0, "TIME", 0, option_seconds, AT(expiry),
	  "how long a dead container's series stay (5m)", "a time such as 30s or 5m" },
	OPTION_HEADING("Recordings"),
	{ "keep", 0, "DIR", 0, option_text, AT(keeper.folder),
	  "save each root call that --slower-than or --errors picks", "a folder" },
	{ "keep-size", 0, "SIZE", 0, option_recording_size, AT(keeper.most_bytes),
	  "remove the oldest beyond this size (256M)", "a size of 64K or more, such as 200M" },
	{ "keep-rate", 0, "N", 0, set_rate, AT(keeper.per_minute),
	  "save at most N a minute (6)", "a number from 1 to 6000" },
	{},
};
/* clang-format on */

const struct subcommand monitor_command = {
	.name = "monitor",
	.usage = "monitor -T FUNCTION [OPTION]...",
	.summary = "Serve metrics by function and container, and keep slow or failed calls",
	.groups = OPTIONS_FOR_TRACING,
	.run = run_monitor,
	.own_options = own_options,
	.own_size = sizeof(struct monitor),
};
