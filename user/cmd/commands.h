/* The commands. Each is defined in the file of its name. */
#pragma once

#include "cmd/options.h"

#define PENDING __attribute__((weak))

extern const struct subcommand trace_command, ftrace_command, list_command, doctor_command;
extern const struct subcommand record_command, diff_command, verify_command;
extern const struct subcommand profile_command PENDING, latency_command PENDING;
extern const struct subcommand report_command PENDING, export_command PENDING;
