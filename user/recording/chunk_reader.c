/* Finds a recording's intact chunks, whatever lies between them. */
#include "recording/chunk_reader.h"

#include <zlib.h>
#include <zstd.h>

#include "base/log.h"

static bool is_chunk_header(const char *bytes, struct chunk_header *header)
{
	memcpy(header, bytes, sizeof(*header));
	return memcmp(header->magic, CHUNK_MAGIC, sizeof(header->magic)) == 0 &&
	       header->checksum == header_checksum(header);
}

bool is_recording(struct reader *input)
{
	struct chunk_header header;

	reader_need(input, sizeof(struct file_header) + sizeof(header));

	size_t held = reader_available(input);

	if (held && memcmp(input->at, FILE_MAGIC, MIN(held, strlen(FILE_MAGIC))) == 0)
		return true;
	/* If the file header is damaged or cut off, a valid chunk header will do. */
	for (const char *at = input->at;
	     (at = memmem(at, input->end - at, CHUNK_MAGIC, strlen(CHUNK_MAGIC))); at++) {
		if ((size_t)(input->end - at) >= sizeof(header) && is_chunk_header(at, &header))
			return true;
	}
	return false;
}

int chunk_reader_init(struct chunk_reader *self, struct reader *input)
{
	struct file_header header = {};

	*self = (struct chunk_reader){ input, ZSTD_createDCtx() };
	if (reader_need(input, sizeof(header)))
		memcpy(&header, input->at, sizeof(header));
	if (header.checksum != header_checksum(&header)) {
		notice("the header of '%s' is damaged; reading its chunks as version %d",
		       input->name, FORMAT_MAJOR);
		return 0;
	}
	if (header.major > FORMAT_MAJOR)
		return fail(ENOTSUP,
			    "'%s' is a recording of version %u.%u, and this bpfgraph reads up to "
			    "version %d; use a newer one",
			    input->name, header.major, header.minor, FORMAT_MAJOR);
	input->at += sizeof(header);
	return 0;
}

void chunk_reader_deinit(struct chunk_reader *self)
{
	ZSTD_freeDCtx(self->decompressor);
	free(self->raw.at);
}

int chunk_next(struct chunk_reader *self)
{
	struct reader *input = self->input;
	struct chunk_header *header = &self->header;

	while (reader_need(input, sizeof(*header))) {
		if (!is_chunk_header(input->at, header)) {
			char *next =
				memchr(input->at + 1, CHUNK_MAGIC[0], reader_available(input) - 1);

			input->at = next ?: input->end;
			continue;
		}
		if (header->raw_size > CHUNK_SIZE_LIMIT || header->packed_size > CHUNK_SIZE_LIMIT)
			return fail(EFBIG,
				    "chunk %u of '%s' is over %d MB, far more than bpfgraph ever "
				    "writes",
				    header->number, input->name, CHUNK_SIZE_LIMIT >> 20);
		self->offset = reader_offset(input);
		reader_need(input, sizeof(*header) + header->packed_size);
		input->at += sizeof(*header);

		size_t size = MIN(header->packed_size, reader_available(input));

		if (size == header->packed_size &&
		    header->payload_checksum == crc32(0, (const Bytef *)input->at, size)) {
			input->at += size;
			return 1;
		}
		/*
		 * If bytes were cut out, the next chunk begins inside this one, so search it. Skip
		 * one that lies within the last damaged chunk, or the search could be quadratic.
		 */
		if (self->offset < self->searched)
			input->at += size;
		self->searched = self->offset + sizeof(*header) + size;
	}
	return input->error;
}

struct cursor chunk_contents(struct chunk_reader *self)
{
	const struct chunk_header *header = &self->header;

	array_reserve(&self->raw, header->raw_size + 1);

	size_t size =
		ZSTD_decompressDCtx(self->decompressor, self->raw.at, header->raw_size,
				    self->input->at - header->packed_size, header->packed_size);
	bool bad = size != header->raw_size;

	return (struct cursor){ self->raw.at, self->raw.at + (bad ? 0 : size), bad };
}

bool chunk_put_back(struct chunk_reader *self)
{
	self->input->at -= sizeof(self->header) + self->header.packed_size;
	return reader_seek(self->input, self->offset);
}
