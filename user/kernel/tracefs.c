/*
 * Borrows the kernel's own function_graph tracer for one command.
 *
 * A child process restores the settings as soon as a pipe from us closes, so no way of ending
 * this process leaves them changed.
 */
#include "kernel/tracefs.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/watchdog.h"

#define SETTING_LIMIT (16 << 20)

/* The setting's text, or "" if this kernel lacks it. Free it. */
static char *get(const char *folder, const char *name)
{
	autofree char *path = must_format("%s/%s", folder, name);
	char *text;

	return file_read(path, SETTING_LIMIT, &text) < 0 ? must_strdup("") : text;
}

static int put(const char *folder, const char *name, const char *text)
{
	autofree char *path = must_format("%s/%s", folder, name);
	autofree char *line = must_format("%s\n", text);
	autoclose int fd = open(path, O_WRONLY | O_CLOEXEC | O_TRUNC);

	return fd < 0 ? -errno : file_write(fd, line, strlen(line));
}

static int set(const struct tracefs *self, const char *name, const char *text)
{
	int error = put(self->folder, name, text);

	return error ? fail_errno(error, "cannot write '%s' to %s/%s", text, self->folder, name) :
		       0;
}

/* Whether a setting says anything but `unused`, comments aside. */
static bool is_set(const char *folder, const char *name, const char *unused)
{
	autofree char *text = get(folder, name);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (*line && *line != '#' && strcmp(line, unused) != 0)
			return true;
	}
	return false;
}

/* The sum of one line of every CPU's statistics. */
static uint64_t sum_statistic(const char *folder, const char *label)
{
	autofree char *pattern = must_format("%s/per_cpu/cpu*", folder);
	uint64_t sum = 0;
	glob_t cpus;

	if (glob(pattern, GLOB_NOSORT, NULL, &cpus) != 0)
		return 0;
	for (size_t i = 0; i < cpus.gl_pathc; i++) {
		autofree char *stats = get(cpus.gl_pathv[i], "stats");
		const char *line = strstr(stats, label);

		sum += line ? strtoull(line + strlen(label), NULL, 10) : 0;
	}
	globfree(&cpus);
	return sum;
}

static int refuse_if_in_use(const struct tracefs *self)
{
	static const struct {
		const char *name, *unused;
		bool global; /* it acts on instances too */
	} settings[] = {
		{ "set_graph_function", "", true }, { "set_graph_notrace", "", true },
		{ "max_graph_depth", "0", true },   { "tracing_thresh", "0", true },
		{ "current_tracer", "nop" },	    { "set_event", "" },
		{ "set_ftrace_filter", "" },	    { "set_ftrace_notrace", "" },
		{ "set_ftrace_pid", "no pid" },	    { "set_ftrace_notrace_pid", "no pid" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if ((settings[i].global || !self->is_instance) &&
		    is_set(self->top, settings[i].name, settings[i].unused))
			return fail(EBUSY,
				    "%s/%s is in use, and %s; reset it when its owner has finished",
				    self->top, settings[i].name,
				    settings[i].global ?
					    "would filter our function_graph too" :
					    "this kernel has function_graph only there");
	}
	if (!self->is_instance && sum_statistic(self->top, "entries: "))
		return fail(EBUSY,
			    "%s/trace holds somebody's trace, which function_graph would erase; "
			    "save and clear it first",
			    self->top);
	return 0;
}

static bool offers_function_graph(const char *folder)
{
	autofree char *tracers = get(folder, "available_tracers");

	return strstr(tracers, "function_graph");
}

int tracefs_init(struct tracefs *self)
{
	*self = (struct tracefs){ .top = "/sys/kernel/tracing", .restorer_pipe = -1 };
	if (access("/sys/kernel/tracing/trace", R_OK | W_OK) < 0)
		return fail_errno(errno,
				  "cannot use %s; run as root, after: mount -t tracefs tracefs %s",
				  self->top, self->top);
	if (!offers_function_graph(self->top))
		return fail(ENOTSUP, "this kernel has no function_graph tracer to compare with");

	self->folder = must_format("%s/instances/bpfgraph-%d", self->top, getpid());
	if (mkdir(self->folder, 0700) < 0)
		return fail_errno(errno, "cannot create %s", self->folder);
	self->is_instance = offers_function_graph(self->folder);
	rmdir(self->folder);
	if (!self->is_instance) {
		free(self->folder);
		self->folder = must_strdup(self->top);
	}
	return refuse_if_in_use(self);
}

/* The options that the text must have, or must not. */
static const char *const options[] = {
	"context-info",
	"latency-format",
	"funcgraph-cpu",
	"funcgraph-proc",
	"funcgraph-abstime",
	"funcgraph-duration",
	"funcgraph-irqs",
	"nosym-offset",
	"nosym-addr",
	"noraw",
	"nohex",
	"nobin",
};

/* `undo` has the settings to write back, as names and values in turn. */
static void remember(struct strings *undo, const char *name, const char *text, size_t length)
{
	strings_add(undo, name);
	*array_add(undo) = must_strndup(text, length);
}

static void remember_option(const struct tracefs *self, struct strings *undo, const char *option)
{
	autofree char *name =
		must_format("options/%s", option + (strncmp(option, "no", 2) == 0 ? 2 : 0));
	autofree char *value = get(self->top, name);

	if (*value)
		remember(undo, name, value, 1);
}

/* function_graph's options are shared by all instances, so they go back even when we use one. */
static struct strings plan_undo(const struct tracefs *self)
{
	struct strings undo = {};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!self->is_instance ||
		    strncmp(options[i], "funcgraph", strlen("funcgraph")) == 0)
			remember_option(self, &undo, options[i]);
	}
	if (self->is_instance)
		return undo;

	autofree char *clock = get(self->top, "trace_clock"),
		      *size = get(self->top, "buffer_size_kb"), *on = get(self->top, "tracing_on");
	const char *chosen = strchr(clock, '['), *expanded = strstr(size, "expanded: ");
	const char *kilobytes = expanded ? expanded + strlen("expanded: ") : size;

	remember_option(self, &undo, "function-fork");
	remember(&undo, "set_ftrace_filter", "", 0);
	remember(&undo, "set_ftrace_pid", "", 0);
	remember(&undo, "buffer_size_kb", kilobytes, strspn(kilobytes, "0123456789"));
	if (chosen)
		remember(&undo, "trace_clock", chosen + 1, strcspn(chosen + 1, "]"));
	remember(&undo, "trace", "", 0);
	remember(&undo, "tracing_on", on, 1);
	return undo;
}

static void __attribute__((noreturn))
run_restorer(const struct tracefs *self, const struct strings *undo)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;

	/* A killed parent may hold the text open for a moment longer. */
	for (int tries = 0; put(self->folder, "current_tracer", "nop") == -EBUSY && tries < 100;
	     tries++)
		usleep(10000);
	if (self->is_instance)
		rmdir(self->folder);
	for (size_t i = 0; i < undo->count; i += 2)
		put(self->top, undo->at[i], undo->at[i + 1]);
	_exit(0);
}

static int start_restorer(struct tracefs *self)
{
	cleanup(strings_deinit) struct strings undo = plan_undo(self);

	self->restorer = watchdog_fork(&self->restorer_pipe);
	if (self->restorer == 0)
		run_restorer(self, &undo);
	return self->restorer < 0 ? fail_errno(self->restorer,
					       "cannot start the process that restores tracefs") :
				    0;
}

/* One open file, so that the kernel applies the list once. A name that it lacks is no error. */
static int set_functions(const struct tracefs *self, const struct strings *functions)
{
	autofree char *path = must_format("%s/set_ftrace_filter", self->folder);
	autoclose int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	size_t accepted = 0;

	array_each(function, functions) {
		autofree char *line = must_format("%s\n", *function);

		progress("choosing functions for function_graph: %zu of %zu",
			 (size_t)(function - functions->at), functions->count);
		accepted += file_write(fd, line, strlen(line)) == 0;
	}
	progress_end();
	return functions->count && !accepted ?
		       fail(EINVAL, "%s takes none of the functions", path) :
		       0;
}

int tracefs_start(struct tracefs *self, const struct tracefs_request *request, pid_t pid,
		  bool inherit)
{
	autofree char *kilobytes = must_format("%" PRIu64, request->buffer_size >> 10),
		      *task = must_format("%d", pid);
	/* Attaching may have taken minutes. */
	int error = refuse_if_in_use(self) ?: start_restorer(self);

	if (!error && self->is_instance && mkdir(self->folder, 0700) < 0)
		error = fail_errno(errno, "cannot create %s", self->folder);
	error = error ?: set(self, "tracing_on", "0") ?: set(self, "trace_clock", "mono");
	error = error ?: set(self, "buffer_size_kb", kilobytes);
	error = error ?: set_functions(self, &request->functions);
	error = error ?: set(self, "set_ftrace_pid", task);
	error = error ?: set(self, "trace_options", inherit ? "function-fork" : "nofunction-fork");
	error = error ?: set(self, "current_tracer", "function_graph");
	for (size_t i = 0; i < ARRAY_SIZE(options) && !error; i++)
		error = set(self, "trace_options", options[i]);
	return error ?: set(self, "tracing_on", "1");
}

uint64_t tracefs_stop(const struct tracefs *self)
{
	put(self->folder, "tracing_on", "0");
	return sum_statistic(self->folder, "\noverrun: ") +
	       sum_statistic(self->folder, "dropped events: ");
}

void tracefs_deinit(struct tracefs *self)
{
	if (!self->top)
		return;
	close_indirect(&self->restorer_pipe);
	while (self->restorer > 0 && waitpid(self->restorer, NULL, 0) < 0 && errno == EINTR)
		continue;
	free(self->folder);
	*self = (struct tracefs){};
}
