/*
 * Fuzzes the reader of recordings. A fuzzer would never get past the checksums, so unless the input
 * is a whole file, it is taken as chunks (a kind, a length, the contents) and packed properly.
 */
#include "recording/chunk_writer.h"
#include "replay.h"

#define SKIP_A_CHUNK 0x80

static void pack(int file, struct cursor *in)
{
	autofree char *path = must_format("/proc/self/fd/%d", file);
	struct chunk_writer writer;

	for (chunk_writer_init(&writer, path); in->at < in->end;) {
		uint8_t kind = *in->at++;
		struct cursor contents = get_section(in);
		struct chunk chunk = chunk_pack(
			&writer, kind & 7,
			&(struct bytes){ (uint8_t *)contents.at, contents.end - contents.at });

		if (writer.chunks && (kind & SKIP_A_CHUNK)) {
			writer.chunks++;
			writer.event_chunks++;
		}
		chunk_write(&writer, &chunk, 0);
		free(chunk.packed.at);
	}
	chunk_writer_deinit(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoclose int file = memfd_create("recording", 0);

	if (size < 2)
		return 0;
	if (data[1] == (uint8_t)FILE_MAGIC[0])
		file_write(file, data + 1, size - 1);
	else
		pack(file, &(struct cursor){ data + 1, data + size });
	replay(file, data[0]);
	return 0;
}
