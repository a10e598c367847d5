/* The commands. Each is defined in the file of its name. */
#pragma once

#include "cli/options.h"

extern const struct subcommand why_command, trace_command, ftrace_command, record_command;
extern const struct subcommand profile_command, latency_command, report_command, export_command;
extern const struct subcommand diff_command, verify_command, list_command, doctor_command;
extern const struct subcommand monitor_command;
