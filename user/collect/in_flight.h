/* Finds the calls that have not returned, in the slots of a collector that keeps call_stats. */
#pragma once

#include "collect/drain.h"

struct open_call {
	uint64_t cgroup;
	uint32_t function; /* its place in the plan */
	uint64_t age;
};

/* The caller sets the members down to `sleep_time`, and the others to zero. */
struct in_flight {
	const struct drain_source *source;
	int start_times; /* that map */
	bool sleep_time; /* ages leave out the time off the CPU, as durations do */

	const struct slot *slots;
	size_t mapped; /* slots */
	ARRAY(struct known_starts) starts; /* by slot */
	ARRAY(struct open_call) calls;
};

void in_flight_deinit(struct in_flight *in_flight);

/* Fills `calls` afresh. `now` is on the kernel's clock. Logs. */
int in_flight_read(struct in_flight *in_flight, uint64_t now);
