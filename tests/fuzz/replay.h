/* Runs a file through `bpfgraph trace`, as both fuzzers do. */
#pragma once

#include <sys/mman.h>

#include "base/file.h"
#include "cmd/commands.h"

/* The first byte of a fuzzer's input chooses among these. */
static inline void replay(int file, uint8_t choice)
{
	static const char *const variants[] = {
		"--graph-opts=retaddr",
		"--graph-opts=verbose,args,retval",
		"--graph-opts=thresh=1",
		"--pretty",
		"--errors",
		"--by-task",
		"-Gvfs_read",
		"-gtouch_atime",
		"-tfunction",
		"--stack",
		"--where=ret<0||duration>1us",
		"--show=arg0",
		"--count=3",
	};
	autofree char *path = must_format("/proc/self/fd/%d", file);
	char *argv[] = {
		"trace", "-i", path, "-o/dev/null", (char *)variants[choice % ARRAY_SIZE(variants)],
		NULL
	};
	struct command_line options;

	if (options_init(&options, &trace_command, ARRAY_SIZE(argv) - 1, argv) == 0)
		trace_command.run(&options);
	options_deinit(&options);
}
