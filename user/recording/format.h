/* The constants of the .bpfg format, which docs/recording-format.md specifies. */
#pragma once

#include "base/bytes.h"
#include "base/claims.h"
#include "model/event.h"
#include "model/view.h"

#define FILE_MAGIC RECORDING_MAGIC
#define FORMAT_MAJOR 2
#define FORMAT_MINOR 0

/* Both headers are little-endian, and end in the CRC-32 of their other bytes. */
struct file_header {
	char magic[8];
	uint16_t major;
	uint16_t minor;
	uint32_t checksum;
};

#define CHUNK_MAGIC "\211CNK"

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

#define header_checksum(header) \
	crc32(0, (const Bytef *)(header), offsetof(__typeof__(*(header)), checksum))

enum chunk_kind { CHUNK_INFO = 1, CHUNK_NAMES, CHUNK_EVENTS, CHUNK_END };

#define CHUNK_SIZE (1 << 20) /* the most that we write, before compression */
#define CHUNK_MARGIN (256 << 10) /* more than one event and the names that it brings can take */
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

/* The low four bits of an operation's first byte. Only frequent operations have a code each. */
enum opcode { OP_ENTRY, OP_EXIT, OP_PLACE, OP_TASK, OP_STATE, OP_TICK = 12, OP_SIZED, OP_DETAIL };

/* The kinds of OP_SIZED. Format 1.0 has these as opcodes, without a size. New ones start at 16. */
enum sized_kind {
	SIZED_OPEN_CALLS = 5,
	SIZED_OPEN_CALL,
	SIZED_UNWIND,
	SIZED_STRAY_EXIT,
	SIZED_TOO_DEEP,
	SIZED_TASK_END,
	SIZED_LOSS,
};

/* The kinds of OP_DETAIL. */
enum detail_on_disk { DISK_READINGS = 1 };

/* Of one reading. */
#define READING_SHOWN 1
#define READING_IS_NUMBER 2

#define OP_MASK 0x0f
#define OP_HAS_VALUES 0x10 /* an entry's arguments, or an exit's return value */
#define OP_HAS_SLEPT 0x20
#define OP_HAS_BACKTRACE 0x40
#define OP_TAIL_CALL 0x80
#define OP_HAS_CGROUP 0x10 /* of OP_TASK */
#define OP_FOR_EXITS 0x10 /* of OP_STATE */
#define OP_TIMED 0x10 /* of OP_SIZED and OP_DETAIL, as is the next */
#define OP_OPTIONAL 0x20 /* a reader that skips it need not tell the user */

/* A value's number on disk is its index in one of these tables. Only append to them. */
static const enum loss disk_losses[] = { LOSS_RING_FULL, LOSS_NO_SLOT, LOSS_TOO_DEEP, LOSS_NO_EXIT,
					 LOSS_GUARD,	 LOSS_DAMAGED, LOSS_LEFT_OUT };
static const enum early_end disk_ends[] = { END_ON_TIME, END_CUT_SHORT, END_NO_ROOM, END_FAILED };
static const enum context disk_contexts[] = { CONTEXT_TASK, CONTEXT_SOFTIRQ, CONTEXT_HARDIRQ,
					      CONTEXT_NMI };
static const enum type_kind disk_types[] = { TYPE_UNKNOWN, TYPE_VOID,	TYPE_SIGNED,  TYPE_UNSIGNED,
					     TYPE_BOOL,	   TYPE_ENUM,	TYPE_POINTER, TYPE_STRUCT,
					     TYPE_UNION,   TYPE_STRING, TYPE_IPV6 };
static const enum notation disk_notations[] = { NOTATION_PLAIN, NOTATION_DECIMAL,  NOTATION_OCTAL,
						NOTATION_NAMED, NOTATION_FLAGS,	   NOTATION_STRING,
						NOTATION_PATH,	NOTATION_DESCRIBED };

#define NOTATION_SHIFT 8 /* in the number that has a type's kind */

#define from_disk(table, number, unknown) \
	((number) < ARRAY_SIZE(table) ? (table)[number] : (unknown))
#define to_disk(table, value)                                  \
	({                                                     \
		size_t on_disk = ARRAY_SIZE(table) - 1;        \
		while (on_disk && (table)[on_disk] != (value)) \
			on_disk--;                             \
		on_disk;                                       \
	})

_Static_assert(ARRAY_SIZE(disk_losses) == LOSSES && ARRAY_SIZE(disk_ends) == EARLY_ENDS,
	       "a new cause needs a number on disk");

/* The format's limits and option values. The code stores these constants without converting. */
#define ON_DISK(constant, value) _Static_assert((constant) == (value), "recordings have " #value)
ON_DISK(CONTEXT_LEVELS, 4);
ON_DISK(EVENT_MAX_DEPTH, 1024);
ON_DISK(EVENT_MAX_CPUS, 8192);
ON_DISK(MAX_PARAMETERS, 32);
ON_DISK(MAX_ARG_WORDS, 12);
ON_DISK(FETCH_ARGS, 6);
ON_DISK(STRING_SIZE, 128);
ON_DISK(MAX_TERMS, 32);
ON_DISK(TERM_TEXT_SIZE, 256);
ON_DISK(LONGEST_STRING, 4096);
ON_DISK(UNKNOWN_COUNT, UINT64_MAX);
ON_DISK(ANY_ERROR, 4096);
ON_DISK(TRACER_GRAPH, 1);
ON_DISK(TRACER_FUNCTION, 2);

/* Appends the length of `section` and its bytes, for get_section(), and empties it. */
static inline void put_section(struct bytes *out, struct bytes *section)
{
	put_number(out, section->count);
	put_bytes(out, section->at, section->count);
	section->count = 0;
}
