/* Stands in for what a static build leaves out, since their libraries load others as they run. */
#include "cmd/commands.h"

static int run_monitor(const struct command_line *line)
{
	notice("this static build has no 'monitor'; use the package, or build without STATIC=1");
	return STATUS_FAILURE;
}

const struct subcommand monitor_command = {
	.name = "monitor",
	.usage = "monitor",
	.summary = "Not in this static build",
	.run = run_monitor,
	.left_out = true,
};

/* The linker's --wrap sends calls of debug_file_download() here. */
int refuse_download(const char *id, const char *servers,
		    char **path) __asm__("__wrap_debug_file_download");

int refuse_download(const char *id, const char *servers, char **path)
{
	return fail(ENOTSUP, "this static build cannot download DWARF with debuginfod; name the "
			     "vmlinux with -k, or use the package");
}

/* A host's libraries belong to another libc, so libdw must not load its debuginfod either. */
void *refuse_library(const char *name, int flags) __asm__("__wrap_dlopen");

void *refuse_library(const char *name, int flags)
{
	return NULL;
}
