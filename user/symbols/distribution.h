/* Where this machine's distribution keeps the DWARF of its kernels. */
#pragma once

#include "base/common.h"

/* How to install that of Linux `release`, by the os-release file under `root`. Free it. */
char *distribution_debug_advice(const char *root, const char *release);

/*
 * DEBUGINFOD_URLS or, if that is unset as sudo leaves it, what a login shell would set it to from
 * the files under `root`. May be empty. Free it.
 */
char *distribution_debuginfod_urls(const char *root);
