/* Drives the reconstructor and printer from hand-made events, and captures the text. */
#include "script.h"

#include <sys/mman.h>

#include "base/file.h"
#include "stack/threshold.h"
#include "unit.h"

struct script script_defaults(void)
{
	return (struct script){
		.style = { .columns = { .cpu = true, .duration = true, .cpu_digits = 1 },
			   .inline_frames = true },
		.options.inline_frames = true,
		.next = { .at.task = { .tid = 7, .pid = 7, .comm = "cat" }, .stack = 7 },
	};
}

void script_start(struct script *self)
{
	autoclose int file = memfd_create("graph", MFD_CLOEXEC);
	autofree char *first_path = must_format("/proc/self/fd/%d", file);

	assert_int_equal(writer_create(&self->writer, first_path, 0600), 0);
	self->writer->path = self->path = must_format("/proc/self/fd/%d", self->writer->fd);

	self->style.values = self->options.values;

	struct step_sink *sink = graph_printer_create(self->writer, &self->style);

	if (self->threshold)
		sink = threshold_create(self->threshold, sink);
	if (self->root_limits.steps)
		sink = root_gate_create(&self->root_test, &self->root_limits, &self->roots, sink);
	self->reconstructor = reconstructor_create(&self->options, sink);
}

struct function *script_function(struct script *self, const char *name)
{
	struct function *function = code_function(&self->code, name, strlen(name), NULL);

	/* All that a function calls is traced, unless its name says otherwise. */
	function->own_errors = strstr(name, "opaque") ? 0 : UINT64_MAX;
	return function;
}

void script_put(struct script *self, enum event_kind kind, uint64_t time, const char *name)
{
	struct event_sink *input = reconstructor_input(self->reconstructor);
	struct event event = self->next;

	event.kind = kind;
	event.at.time = time;
	event.function = name ? script_function(self, name) : NULL;
	input->put(input, &event);
}

void script_enter(struct script *self, uint64_t time, const char *name,
		  const struct call_site *site)
{
	self->next.site = site;
	script_put(self, EVENT_ENTRY, time, name);
	self->next.site = NULL;
	self->next.depth++;
}

void script_exit(struct script *self, uint64_t time, const char *name)
{
	self->next.depth--;
	script_put(self, EVENT_EXIT, time, name);
}

void script_return(struct script *self, uint64_t time, const char *name, int64_t value)
{
	self->next.has_retval = true;
	self->next.retval = value;
	script_exit(self, time, name);
	self->next.has_retval = false;
}

void script_expect(struct script *self, const char *text)
{
	autofree char *printed = NULL;

	script_put(self, EVENT_END, UINT32_MAX, NULL);
	self->totals = *reconstructor_totals(self->reconstructor);
	reconstructor_destroy(self->reconstructor);
	assert_true(file_read(self->path, 1 << 20, &printed) > 0);
	assert_int_equal(writer_destroy(self->writer), 0);
	free(self->path);
	code_deinit(&self->code);

	const char *body = printed;

	while (*body == '#')
		body = strchr(body, '\n') + 1;
	assert_string_equal(body, text);
}
