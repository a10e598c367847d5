/* Reads a trace that was dumped into the kernel log. */
#pragma once

#include "base/common.h"

/* Skips what dmesg, syslog or the journal puts before a message of the kernel, if that is there. */
char *skip_log_prefix(char *text);

/* Whether the line says that messages are missing from such a log. */
bool log_lost_messages(const char *text);
