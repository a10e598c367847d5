/*
 * The files that this run reads and writes. No output may be an input, another output or a
 * recording, under any name. Terminals, sockets and /dev/null can be shared, and are never refused.
 *
 * For the main thread only. In every path, "-" is standard input or output. All of these log.
 */
#pragma once

/* How a recording begins. It is here because every output is checked for it. */
#define RECORDING_MAGIC "\211BPFG\r\n\032"

/* Claiming an input twice is fine. */
int claim_input(const char *path);

enum output_way {
	OUTPUT_IN_PLACE, /* its contents are replaced or extended */
	OUTPUT_BY_RENAME, /* a new file is renamed over it, so it may be a recording */
};

/* The file need not exist yet. `owner` is for claims_release(). */
int claim_output(const char *path, enum output_way way, const void *owner);

/* For an output that is opened late: says now whether claim_output() would refuse it. */
int claim_check_output(const char *path);

/* NULL stands for all inputs. */
void claims_release(const void *owner);
