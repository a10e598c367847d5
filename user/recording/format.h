/* The constants of the .bpfg format, which docs/recording-format.md specifies. */
#pragma once

#include <stdint.h>

#define FILE_MAGIC \
	"\x89"     \
	"BPFG\r\n\x1a"
#define FORMAT_MAJOR 1
#define FORMAT_MINOR 0

/* Both headers are little-endian, and end in the CRC-32 of their other bytes. */
struct file_header {
	char magic[8];
	uint16_t major;
	uint16_t minor;
	uint32_t checksum;
};

#define CHUNK_MAGIC \
	"\x89"      \
	"CNK"

struct chunk_header {
	char magic[4];
	uint32_t kind;
	uint32_t number; /* from 0, without gaps */
	uint32_t raw_size;
	uint64_t calls_before; /* entries in all earlier chunks */
	uint32_t packed_size;
	uint32_t payload_checksum;
	uint32_t event_chunks_before; /* tells a reader whether a gap held any events */
	uint32_t checksum;
};

_Static_assert(sizeof(struct file_header) == 16 && sizeof(struct chunk_header) == 40, "no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "headers are written as they lie in memory");

enum chunk_kind { CHUNK_INFO = 1, CHUNK_NAMES, CHUNK_EVENTS, CHUNK_END };

#define CHUNK_SIZE (1 << 20) /* the most that we write, before compression */
#define CHUNK_SIZE_LIMIT (8 << 20) /* the most that we read */
#define ID_LIMIT (1 << 22)

enum name_kind {
	NAME_FUNCTION = 1,
	NAME_ENUMERATION,
	NAME_INSTANCE,
	NAME_SITE,
	NAME_MODULE,
	NAME_CGROUP
};

/* The low four bits of an operation's first byte. */
enum operation {
	OP_ENTRY,
	OP_EXIT,
	OP_PLACE,
	OP_TASK,
	OP_STATE,
	OP_OPEN_CALLS,
	OP_OPEN_CALL,
	OP_UNWIND,
	OP_STRAY_EXIT,
	OP_TOO_DEEP,
	OP_TASK_END,
	OP_LOSS,
	OP_TICK,
};

#define OP_MASK 0x0f
#define OP_HAS_VALUES 0x10 /* an entry's arguments, or an exit's return value */
#define OP_HAS_SLEPT 0x20
#define OP_HAS_BACKTRACE 0x40
#define OP_TAIL_CALL 0x80
#define OP_HAS_CGROUP 0x10 /* of OP_TASK */
#define OP_FOR_EXITS 0x10 /* of OP_STATE */
