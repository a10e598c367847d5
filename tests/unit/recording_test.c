/* A recording that is cut or flipped at any byte gives its intact chunks and a message. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "pipeline/pipeline.h"
#include "recording/chunk_reader.h"
#include "recording/player.h"
#include "recording/recorder.h"
#include "stack/reconstructor.h"
#include "unit.h"

/* Each second has a chunk, with one call of a function of its own. One root spans them all. */
#define SECONDS 4
#define LEAF_TIME 500

struct outcome {
	struct step_sink sink;
	bool seen[SECONDS];
	bool root_timed;
	bool misnamed;
	bool said_something;
	int error;
};

static int write_recording(void)
{
	int file = memfd_create("recording", 0), stop = 0;
	autofree char *path = must_format("/proc/self/fd/%d", file);
	const struct trace_info info = { .release = "test" };
	struct recorder *recorder;
	struct code code = {};
	struct event event = { .kind = EVENT_ENTRY,
			       .at = { NS_PER_SECOND, { 7, 7, 1, "cat" } },
			       .function = code_function(&code, "root", 4, NULL) };

	assert_int_equal(
		recorder_create(&recorder,
				&(struct recorder_options){ path, UINT64_MAX, .stop = &stop },
				&info),
		0);
	recorder_put(recorder, &event);
	for (int second = 0; second < SECONDS; second++) {
		struct event leaf = event;

		leaf.depth = 1;
		leaf.at.time += second * NS_PER_SECOND;
		leaf.function = code_function(&code, &"0123"[second], 1, NULL);
		recorder_put(recorder, &leaf);
		leaf.kind = EVENT_EXIT;
		leaf.at.time += LEAF_TIME + second;
		recorder_put(recorder, &leaf);
	}
	event.kind = EVENT_EXIT;
	event.at.time += (SECONDS - 1) * NS_PER_SECOND + NS_PER_MS;
	recorder_put(recorder, &event);
	recorder_put(recorder, &(struct event){ .kind = EVENT_END, .at = event.at });
	assert_int_equal(recorder_destroy(recorder), 0);
	code_deinit(&code);
	return file;
}

static void observe(struct step_sink *sink, const struct step *step)
{
	struct outcome *outcome = container_of(sink, struct outcome, sink);

	if (step->kind != STEP_CLOSE || !step->timed)
		return;
	if (strcmp(step->function->name, "root") == 0) {
		outcome->root_timed = true;
		return;
	}

	uint64_t second = step->duration - LEAF_TIME;

	outcome->misnamed |= second >= SECONDS || step->depth != 1 ||
			     step->function->name[0] != (char)('0' + second);
	outcome->seen[second % SECONDS] = true;
}

static void ignore_destroy(struct step_sink *sink)
{
}

static struct outcome replay(const char *data, size_t size)
{
	autoclose int file = memfd_create("damaged", 0), messages = memfd_create("messages", 0),
		      real_stderr = dup(STDERR_FILENO);
	autofree char *path = must_format("/proc/self/fd/%d", file);
	struct outcome outcome = { { observe, ignore_destroy } };
	struct reconstructor *reconstructor =
		reconstructor_create(&(struct reconstructor_options){}, &outcome.sink);
	struct source *player;
	struct code code = {};
	struct reader input;

	assert_int_equal(file_write(file, data, size), 0);
	assert_int_equal(reader_init(&input, path), 0);
	assert_true(is_recording(&input));
	dup2(messages, STDERR_FILENO);
	outcome.error =
		player_create(&player, &input, &(struct view){}, &code) ?:
			pipeline_pump(player, reconstructor_input(reconstructor), &(int){ 0 });
	dup2(real_stderr, STDERR_FILENO);
	outcome.said_something = lseek(messages, 0, SEEK_END) > 0;
	assert_true(outcome.error || strcmp(player->info.release, "test") == 0);
	player->destroy(player);
	reader_deinit(&input);
	reconstructor_destroy(reconstructor);
	code_deinit(&code);
	return outcome;
}

struct layout {
	char *data;
	size_t size;
	size_t start[SECONDS], end[SECONDS]; /* of each chunk of events */
};

static struct layout make_layout(void)
{
	autoclose int file = write_recording();
	autofree char *path = must_format("/proc/self/fd/%d", file);
	struct layout layout = {};
	struct chunk_header header;
	int second = 0;

	layout.size = file_read(path, 1 << 20, &layout.data);
	for (size_t at = sizeof(struct file_header); at < layout.size;
	     at += sizeof(header) + header.packed_size) {
		memcpy(&header, layout.data + at, sizeof(header));
		if (header.kind == CHUNK_EVENTS && second < SECONDS) {
			layout.start[second] = at;
			layout.end[second++] = at + sizeof(header) + header.packed_size;
		}
	}
	assert_int_equal(second, SECONDS);
	return layout;
}

TEST(a_recording_cut_at_any_byte_gives_its_whole_chunks)
{
	struct layout layout = make_layout();

	for (size_t size = 1; size <= layout.size; size++) {
		struct outcome outcome = replay(layout.data, size);

		assert_int_equal(outcome.said_something, size < layout.size);
		assert_int_equal(outcome.root_timed, size >= layout.end[SECONDS - 1]);
		assert_false(outcome.misnamed);
		for (int second = 0; second < SECONDS; second++)
			assert_int_equal(outcome.seen[second], size >= layout.end[second]);
	}
	free(layout.data);
}

TEST(a_flipped_byte_costs_only_its_own_chunk)
{
	struct layout layout = make_layout();

	for (size_t at = 0; at < layout.size; at++) {
		bool hit_events = false;

		layout.data[at] ^= (char)(1 << at % 8);

		struct outcome outcome = replay(layout.data, layout.size);

		layout.data[at] ^= (char)(1 << at % 8);
		assert_true(outcome.said_something && !outcome.misnamed && !outcome.error);
		for (int second = 0; second < SECONDS; second++) {
			bool hit = at >= layout.start[second] && at < layout.end[second];

			assert_int_equal(outcome.seen[second], !hit);
			hit_events |= hit;
		}
		assert_int_equal(outcome.root_timed, !hit_events);
	}
	free(layout.data);
}
