/* Indexes the kernel's DWARF beside a live trace, which waits for it only while its rings can. */
#pragma once

#include <pthread.h>

#include "capture/drain.h"
#include "symbols/dwarf.h"

struct dwarf_loader {
	struct dwarf *dwarf; /* NULL if there is none, or once it is indexed */
	const struct drain *drain; /* NULL to wait however long it takes */
	pthread_t thread;
	bool left_behind; /* the trace has gone on without it */
};

/* Whether the DWARF may be used now. The first call starts the work, and waits. */
bool dwarf_loader_await(struct dwarf_loader *loader);

/*
 * Returns true once, when DWARF that was left behind has become usable, and then logs what is
 * missing. With `wait`, the thread has ended either way.
 */
bool dwarf_loader_catch_up(struct dwarf_loader *loader, bool wait);
