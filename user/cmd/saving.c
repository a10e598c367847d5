/* Saves a source's events as a recording on their way to a sink. */
#include "cmd/saving.h"

#include <inttypes.h>

#include "cmd/saved_options.h"

static char *module_id(void *context, const char *module)
{
	const struct source *source = context;
	char id[BUILD_ID_SIZE] = "";

	if (source->file.player)
		return must_strdup(player_module_id(source->file.player, module) ?: "");
	build_id_of_running(module, id);
	return must_strdup(id);
}

void saving_describe(struct source *source, struct recorder_options *options,
		     struct recording_info *info)
{
	const struct kernel *kernel = source->live.kernel;
	const struct recording_info *earlier = &source->file.described;

	options->module_id = module_id;
	options->context = source;
	info_add(info, "writer", "bpfgraph " BPFGRAPH_VERSION);
	info_add(info, "release", kernel ? kernel->system.release : info_get(earlier, "release"));
	info_add(info, "machine", kernel ? kernel->system.machine : info_get(earlier, "machine"));
	info_add(info, "build_id", kernel ? kernel->build_id : info_get(earlier, "build_id"));
	info_add_number(info, "text_start",
			kernel ? kernel->text_start : info_get_number(earlier, "text_start"));
	info_add_number(info, "cpus", source->info.cpus);
	info_add_number(info, "has_dwarf",
			source->live.debug_info.kernel || source->file.debug_info.kernel ||
				info_get_number(earlier, "has_dwarf"));
	if (source->info.has_containers)
		info_add_number(info, "has_containers", true);
	info_add_number(info, "has_args", source->info.has_args);
	info_add_number(info, "has_retvals", source->info.has_retvals);
	info_add_number(info, "has_sleep_times", source->info.has_sleep_times);
	info_add_number(info, "has_backtraces", source->info.has_backtraces);
	options_save(source->options, info);
}

/* What cannot be saved is not shown either, so that a replay prints what this run prints. */
static void put_event(struct event_sink *sink, const struct event *event)
{
	struct saving *self = container_of(sink, struct saving, sink);
	bool final = event->kind == EVENT_END ||
		     (event->kind == EVENT_LOSS && event->loss == LOSS_GUARD);

	if (!final && !recorder_has_room(self->recorder)) {
		self->unsaved += event->kind == EVENT_ENTRY ? 1 : event->lost_calls;
		return;
	}
	if (self->roots)
		root_saver_put(self->roots, event);
	else
		recorder_put(self->recorder, event);
	self->out->put(self->out, event);
}

int saving_init(struct saving *self, struct source *source, struct event_sink *out, int *stop)
{
	const struct options *options = source->options;
	struct recorder_options recording = { options->record,
					      options->max_size ?: DEFAULT_RECORDING_SIZE,
					      .stop = stop };
	struct recording_info info = {};

	*self = (struct saving){ { put_event }, out };
	if (source->info.is_text)
		return fail(
			EINVAL,
			"text cannot be made into a recording; every command reads it as it is");
	saving_describe(source, &recording, &info);

	int error = recorder_create(&self->recorder, &recording, &info);

	if (root_test_is_set(&options->root_test))
		self->roots = root_saver_create(&options->root_test, self->recorder);
	info_deinit(&info);
	return error;
}

int saving_deinit(struct saving *self)
{
	if (self->unsaved)
		notice("%" PRIu64 " later calls were collected, but not saved", self->unsaved);
	root_saver_destroy(self->roots);
	return recorder_destroy(self->recorder);
}
