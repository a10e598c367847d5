/* Indexes the kernel's DWARF beside a live trace, which waits for it only while its rings can. */
#include "capture/dwarf_loader.h"

#include "base/clock.h"
#include "base/log.h"

static void *load(void *dwarf)
{
	dwarf_index(dwarf);
	return NULL;
}

bool dwarf_loader_await(struct dwarf_loader *self)
{
	if (self->left_behind)
		return false;
	/* Without the thread, the first lookup does the same work. */
	if (self->dwarf && self->drain &&
	    pthread_create(&self->thread, NULL, load, self->dwarf) == 0) {
		while (pthread_tryjoin_np(self->thread, NULL) != 0) {
			if (drain_is_pressed(self->drain)) {
				self->left_behind = true;
				return false;
			}
			clock_sleep(2 * NS_PER_MS);
		}
	}
	self->dwarf = NULL;
	return true;
}

bool dwarf_loader_catch_up(struct dwarf_loader *self, bool wait)
{
	if (!self->left_behind || (wait ? pthread_join : pthread_tryjoin_np)(self->thread, NULL))
		return false;
	notice("the rings were filling while DWARF loaded, so the first calls have no inline "
	       "frames "
	       "or source lines; a larger -m avoids that, and --inline waits at the risk of "
	       "losses");
	*self = (struct dwarf_loader){};
	return true;
}
