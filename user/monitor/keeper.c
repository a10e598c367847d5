/* Saves each root call that passes a test as a recording of its own, within a rate and a size. */
#include "monitor/keeper.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/log.h"

/* In memory, so that this thread never waits for a disk. Logs. */
static int encode(const struct keeper *self, const struct waiting_root *root, uint64_t end,
		  struct kept_file *file)
{
	autoclose int memory = memfd_create("recording", MFD_CLOEXEC);

	if (memory < 0)
		return fail_errno(errno, "cannot make a recording in memory");

	autofree char *path = must_format("/proc/self/fd/%d", memory);
	struct recorder *recorder;
	const struct recorder_options options = { path, UINT64_MAX, self->module_id, self->source,
						  &(int){ 0 } };
	int error = recorder_create(&recorder, &options, &self->info);

	if (!error) {
		waiting_root_send(root, true, recorder_input(recorder));
		recorder_put(recorder, &(struct event){ .kind = EVENT_END, .at.time = end });
	}
	error = recorder_destroy(recorder) ?: error;
	if (error)
		return error;

	ssize_t size = file_read(path, SSIZE_MAX, &file->data);

	file->size = MAX(size, 0);
	return size < 0 ? fail_errno((int)size, "cannot make a recording in memory") : 0;
}

/* No root may take more than half of the folder, unless its open calls alone do. */
static enum keep_outcome encode_to_fit(struct keeper *self, struct waiting_root *root, uint64_t end,
				       struct kept_file *file)
{
	for (;;) {
		if (encode(self, root, end, file))
			return KEEP_FAILED;

		bool shortened = file->size > self->most_bytes / 2 &&
				 waiting_root_shorten(&self->roots, root);

		if (!shortened && file->size <= self->most_bytes)
			return KEEP_SAVED;
		free(file->data);
		if (!shortened)
			return KEEP_TOO_LONG;
	}
}

static void save(struct keeper *self, struct waiting_root *root, uint64_t end)
{
	struct kept_file file = { .owner = waiting_root_owner(root), .replaces = root->name };
	enum keep_outcome outcome = encode_to_fit(self, root, end, &file);

	root->name = root->name ?: folder_new_name();
	if (outcome != KEEP_SAVED) {
		self->unsaved[outcome] += !file.replaces;
		return;
	}
	self->left_out += root->missing[LOSS_LEFT_OUT].calls - root->counted;
	root->counted = root->missing[LOSS_LEFT_OUT].calls;
	file.name = must_strdup(root->name);
	spool_add(self->spool, &file);
}

static void judge(struct keeper *self, struct waiting_root *root, const struct event *last)
{
	/* Events have a time asleep only under nosleep-time. */
	bool passes = held_root_passes(&root->held, last, &self->test, true);

	if (passes && (root->name || rate_limit_take(&self->rate_limit, waiting_root_owner(root),
						     false, clock_now())))
		save(self, root, last->at.time);
	else if (!root->name && (passes || root->refused))
		self->unsaved[KEEP_RATE_LIMITED]++;
}

void keeper_put(struct keeper *self, const struct event *event)
{
	struct waiting_root *ended = waiting_roots_put(&self->roots, event);

	/* The last losses and the end come long after tracing stops, so their times are no use. */
	if (event_has_stack(event->kind))
		self->latest = MAX(self->latest, event->at.time);
	if (ended) {
		judge(self, ended, event);
		waiting_root_destroy(&self->roots, ended);
	}
	if (event->kind == EVENT_END)
		keeper_save_running(self, self->latest);
}

void keeper_save_running(struct keeper *self, uint64_t time)
{
	autofree struct waiting_root_list running = waiting_roots_list(&self->roots);
	const struct event so_far = { .kind = EVENT_TASK_END, .at.time = MAX(self->latest, time) };
	uint64_t now = clock_now();

	self->latest = so_far.at.time;
	rate_limit_forget(&self->rate_limit, now);
	array_each(root, &running) {
		if ((*root)->name || !held_root_passes(&(*root)->held, &so_far, &self->test, true))
			continue;
		/* One that was refused can try again later, so it leaves tokens for newer ones. */
		if (rate_limit_take(&self->rate_limit, waiting_root_owner(*root), (*root)->refused,
				    now))
			save(self, *root, self->latest);
		else
			(*root)->refused = true;
	}
}

void keeper_count(const struct keeper *self, uint64_t outcomes[KEEP_OUTCOMES])
{
	struct spool_totals written = spool_totals(self->spool);

	memcpy(outcomes, self->unsaved, sizeof(self->unsaved));
	outcomes[KEEP_SAVED] += written.saved;
	outcomes[KEEP_FAILED] += written.failed;
}

int keeper_init(struct keeper *self, const struct root_test *test)
{
	self->test = *test;
	self->rate_limit.per_minute = self->per_minute;
	return spool_create(&self->spool, self->folder, self->most_bytes);
}

void keeper_deinit(struct keeper *self)
{
	spool_destroy(self->spool);
	waiting_roots_deinit(&self->roots);
	rate_limit_deinit(&self->rate_limit);
}
