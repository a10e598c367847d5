/* bpfgraph why. */
#include <sys/utsname.h>

#include "arch/arch.h"
#include "base/claims.h"
#include "base/text.h"
#include "cmd/analysis_sink.h"
#include "cmd/commands.h"
#include "pipeline/explain.h"
#include "plan/failing_line.h"

#define SAMPLES 32
#define MOST_RUNS 8

struct why {
	bool again;
	bool json;
	const char *source_folder;
	int wanted; /* an errno, or ANY_ERROR */
	struct request *request; /* --again changes it between runs */
	struct map known_tests;

	/* Of one run. */
	struct failures failures;
	struct answer answer;
	struct follow_up follow_up;
	bool is_partial; /* the kernel could not trace everything beneath the roots */
};

static void show_if_possible(struct request *request, const char *text)
{
	struct expression *expression;

	if (expression_create(&expression, "why", text, true))
		return;
	expression->optional = true;
	*array_add(&request->expressions.shown) = expression;
}

static void put_step(void *own, const struct step *step)
{
	failures_put(&((struct why *)own)->failures, step);
}

static void explain(void *own, struct pipeline *pipeline)
{
	struct why *self = own;
	char *const *command = pipeline->request->live.command;
	const uint64_t *lost = pipeline->totals->lost;

	explain_failures(pipeline, &self->failures, &self->answer, &self->follow_up);
	self->answer.lost_calls = lost[LOSS_RING_FULL] || lost[LOSS_NO_SLOT] ||
				  lost[LOSS_DAMAGED] || pipeline->totals->early_end;
	if (!command)
		return;
	self->is_partial = live_of(pipeline->source)->plan.follows_callees;
	self->answer.status = command_status(&live_of(pipeline->source)->command);
	self->answer.command = must_strdup(command[0]);
	text_make_printable(self->answer.command, strlen(command[0]));
}

/* Returns the exit status. `*error` is that of the trace itself. */
static int run_once(struct why *self, const struct request *request, int *error)
{
	struct pipeline pipeline;

	*error = pipeline_open(&pipeline, request);
	self->answer = (struct answer){};
	self->follow_up =
		(struct follow_up){ &request->live.collector.branches, &self->known_tests };
	self->failures =
		(struct failures){ self->wanted, request->live.command, pipeline.view.values };
	pipeline.context = self;
	if (!*error && !(pipeline.source->info.supplies & HAS_RETVALS))
		*error = fail(ENODATA,
			      "'%s' has no return values; trace with --pretty, or with "
			      "function_graph's funcgraph-retval",
			      pipeline.input.name);
	*error = *error ?:
			  pipeline_send_steps(&pipeline,
					      analysis_sink_create(&pipeline, put_step, explain),
					      &(int){ false });
	if (pipeline.totals && pipeline.totals->final && (log_verbose || self->answer.lost_calls))
		pipeline_print_totals(&pipeline);
	failures_deinit(&self->failures);
	return pipeline_close(&pipeline, *error);
}

static bool names_root(const struct request *request, const char *name)
{
	array_each(root, &request->functions.roots) {
		if (strcmp(root->glob, name) == 0)
			return true;
	}
	return false;
}

/* Changes the request so that another run says more. Returns false if none would. */
static bool ask_for_more(const struct why *self, struct request *request, bool *narrowed)
{
	const struct follow_up *next = &self->follow_up;
	struct address_list *branches = &request->live.collector.branches;

	if (self->is_partial && next->root && !(*narrowed && names_root(request, next->deepest))) {
		if (!*narrowed)
			patterns_deinit(&request->functions.roots);
		*narrowed = true;
		notice("running it again, to look beneath %s", next->deepest);
		return !patterns_add(&request->functions.roots, next->root) &&
		       !patterns_add(&request->functions.roots, next->deepest);
	}
	if (branches->count || !next->branches.count)
		return false;
	array_each(address, &next->branches)
		*array_add(branches) = *address;
	array_each(origin, &next->origins) {
		autofree char *text = must_format("%s:" BRANCH_TERM, *origin);

		show_if_possible(request, text);
	}
	notice("running it again, with a kprobe on each of %zu tests", branches->count);
	return true;
}

static bool fails_alike(const struct answer *a, const struct answer *b)
{
	return a->causes.count && b->causes.count && b->lost_calls <= a->lost_calls &&
	       a->causes.at->error == b->causes.at->error &&
	       strcmp(a->causes.at->call, b->causes.at->call) == 0;
}

static void ask_again(struct why *self, struct request *request)
{
	bool narrowed = false;

	for (int runs = 1; runs < MOST_RUNS && ask_for_more(self, request, &narrowed); runs++) {
		struct answer before = self->answer;
		int error;

		follow_up_deinit(&self->follow_up);
		run_once(self, request, &error);
		if (!error && fails_alike(&before, &self->answer)) {
			self->answer.status = before.status;
			answer_deinit(&before);
			continue;
		}
		if (!error)
			notice("this time it failed in another way, or calls were lost, so the "
			       "answer is the earlier run's");
		answer_deinit(&self->answer);
		self->answer = before;
		return;
	}
}

/* Where `make modules_install` and the distributions' source packages put it. */
static char *find_source(const struct why *self, const struct request *request)
{
	struct utsname system;

	if (self->source_folder)
		return must_strdup(self->source_folder);
	return request->files.input || uname(&system) ?
		       NULL :
		       must_format("/lib/modules/%s/source", system.release);
}

static int run_why(const struct command_line *line)
{
	struct why *self = line->own;
	struct request *request = self->request;
	struct writer *writer = NULL;
	int error = (request->files.input ? claim_input(request->files.input) : 0) ?:
			    writer_create(&writer, request->files.output, WRITER_PRIVATE);
	int status = error ? STATUS_FAILURE : run_once(self, request, &error);

	if (!error && self->again && self->answer.status)
		ask_again(self, request);
	self->answer.may_ask_again = request->live.command && !self->again;
	self->answer.source_folder = find_source(self, request);
	if (!error)
		(self->json ? answer_print_json : answer_print)(writer, &self->answer);
	answer_deinit(&self->answer);
	follow_up_deinit(&self->follow_up);
	failing_tests_forget(&self->known_tests);
	claims_release(NULL);
	return writer_destroy(writer) ? status ?: STATUS_FAILURE : status;
}

static int complete_why(struct command_line *line)
{
	struct why *self = line->own;
	struct request *request = &line->request;
	struct view *view = &request->view;

	if (self->again && !line->operands)
		return fail(EINVAL, "--again runs a command a second time, and there is none");
	if (!line->operands && !request->files.input && !scope_lists_tasks(&request->scope) &&
	    !request->scope.comms.count && !cgroup_filters_are_set(&request->scope.cgroups))
		return fail(EINVAL,
			    "'why' needs something to watch: -- COMMAND, -p PID or -i FILE");
	if (line->operands && view->root_test.error == ANY_ERROR && errno_parse(line->operands[0]))
		return fail(EINVAL, "--errors takes its value after '=': write --errors=%s",
			    line->operands[0]);
	if (view->root_test.slower_than)
		return fail(
			EINVAL,
			"'why' explains failures; for slow calls, use 'bpfgraph --slower-than'");
	self->request = request;
	self->wanted = view->root_test.error ?: ANY_ERROR;
	view->root_test = (struct root_test){};
	view->values = (struct value_style){ true, true, .pretty = true };
	view->debug.lines = view->debug.mode != INLINE_OFF;
	request->shown = SHOWS_VALUES;
	request->keeps_wrappers = true;
	request->scope.calls.no_irqs = request->files.input ? false : NO_SOFTIRQS_EITHER;
	request->live.collector.sent.error = self->wanted;
	request->live.collector.samples = SAMPLES;
	show_if_possible(request, "netlink_ack:extack->_msg");
	show_if_possible(request, "logfc:fmt");
	if (request->files.input || request->functions.roots.count)
		return 0;
	/* It cannot fail, and an execve() spends most of its calls there. */
	return patterns_add(&request->functions.hidden, "exit_mmap") ?:
		       patterns_add(&request->functions.roots, SYSCALL_PREFIX
				    "*,!" SYSCALL_PREFIX "exit,!" SYSCALL_PREFIX "exit_group");
}

#define AT(member) offsetof(struct why, member)

static const struct option_spec own_options[] = {
	OPTION_HEADING("The question"),
	OPTION_FLAG("again", 0, 0, AT(again),
		    "run the command again, as often as it takes to be sure"),
	{ "source", 0, "DIR", 0, option_text, AT(source_folder),
	  "the kernel's source, to quote the line", "a folder" },
	OPTION_FLAG("json", 0, 0, AT(json), "print every failure as JSON"),
	{},
};

const struct subcommand why_command = {
	.name = "why",
	.usage = "why [OPTION]... [-i FILE | -p PID | -- COMMAND...]",
	.summary = "Say which call failed, and which line of the kernel refused it",
	.groups = OPTIONS_FUNCTIONS | OPTIONS_SCOPE | OPTIONS_INHERIT | OPTIONS_ROOT_TESTS |
		  OPTIONS_WHERE | OPTIONS_DWARF | OPTIONS_PLAN | OPTIONS_ATTACH | OPTIONS_INPUT,
	.runs_programs = true,
	.complete = complete_why,
	.run = run_why,
	.own_options = own_options,
	.own_size = sizeof(struct why),
};
