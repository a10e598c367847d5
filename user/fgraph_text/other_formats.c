/* Recognises files that are mistaken for a trace that we can read, by their first bytes. */
#include "fgraph_text/other_formats.h"

#include "base/alloc.h"
#include "base/log.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct format {
	const char *magic;
	size_t length;
	const char *what;
	const char *command; /* prints what is in it; NULL if that is of no use */
	size_t offset;
} formats[] = {
	{ MAGIC("\xff\xfe\0\0"), "is UTF-32", "iconv -f UTF-32 -t UTF-8" },
	{ MAGIC("\0\0\xfe\xff"), "is UTF-32", "iconv -f UTF-32 -t UTF-8" },
	{ MAGIC("\xff\xfe"), "is UTF-16", "iconv -f UTF-16 -t UTF-8" },
	{ MAGIC("\xfe\xff"), "is UTF-16", "iconv -f UTF-16 -t UTF-8" },
	{ MAGIC("\x1f\x8b"), "is compressed with gzip", "zcat" },
	{ MAGIC("\x1f\x9d"), "is compressed with compress", "zcat" },
	{ MAGIC("\3757zXZ\0"), "is compressed with xz", "xzcat" },
	{ MAGIC("\x5d\0\0"), "is compressed with lzma", "xzcat" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "is compressed with zstd", "zstdcat" },
	{ MAGIC("\x50\x2a\x4d\x18"), "is compressed with zstd", "zstdcat" }, /* by pzstd */
	{ MAGIC("1AY&SY"), "is compressed with bzip2", "bzcat", 4 },
	{ MAGIC("\x04\x22\x4d\x18"), "is compressed with lz4", "lz4cat" },
	{ MAGIC("\x02\x21\x4c\x18"), "is compressed with lz4", "lz4cat" },
	{ MAGIC("LZIP\1"), "is compressed with lzip", "lzip -dc" },
	{ MAGIC("\x89LZO\0"), "is compressed with lzop", "lzop -dc" },
	{ MAGIC("PK\3\4"), "is a zip archive", "unzip -p" },
	{ MAGIC("7z\xbc\xaf\x27\x1c"), "is a 7z archive", "7z x -so" },
	{ MAGIC("ustar"), "is a tar archive", "tar -xOf", 257 },
	{ MAGIC("\x17\x08\x44tracing"), "is a trace.dat", "trace-cmd report" },
	{ MAGIC("PERFILE2"),
	  "is a perf.data, which has no function_graph trace in it; 'perf "
	  "script' prints its samples, and 'perf ftrace' prints text that we read" },
	{ MAGIC("# tracer: function\n"),
	  "comes from the function tracer, which has no graph; use function_graph" },
};

/* The user may paste the command, so it has the name only if a shell takes that as it is. */
static const char *as_operand(const char *name)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";

	return *name != '-' && !name[strspn(name, plain)] ? name : "FILE";
}

int refuse_other_formats(const struct reader *input)
{
	for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		if (reader_available(input) < format->offset + format->length ||
		    memcmp(input->at + format->offset, format->magic, format->length) != 0)
			continue;
		if (!format->command)
			return fail(EINVAL, "'%s' %s", input->name, format->what);
		return fail(EINVAL, "'%s' %s; read it with: %s %s | bpfgraph -i -", input->name,
			    format->what, format->command, as_operand(input->name));
	}
	return 0;
}
