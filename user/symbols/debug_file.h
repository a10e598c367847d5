/* Finds the file that has the DWARF of a kernel image or module, by its build id. */
#pragma once

#include "model/source.h"

/* Whether text from a file is a build id, and so safe to make a path of. */
bool is_build_id(const char *text);

/* Reads the build id of the running kernel, or of a loaded module. Does not log. */
bool build_id_of_running(const char *module, char id[BUILD_ID_SIZE]);

/*
 * Checks that `path` is an ELF file with DWARF, and that it has build id `id` unless that is NULL.
 * Logs.
 */
int debug_file_check(const char *path, const char *id);

/* These return a path to free, or NULL. They use no network, and log only a file that they cannot
 * use. */
char *debug_file_of_kernel(const char *id, const char *release);
/* `vmlinux` is the kernel's own file, if known: modules often lie near it. */
char *debug_file_of_module(const char *id, const char *release, const char *module,
			   const char *vmlinux);

/* Asks debuginfod `servers`, showing progress. Logs. */
int debug_file_download(const char *id, const char *servers, char **path);
