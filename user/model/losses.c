/* Names each kind of loss. */
#include "model/losses.h"

const struct loss_name loss_names[LOSSES] = {
	[LOSS_RING_FULL] = { "ring_full", "; lost: ", "ring full", true, true },
	[LOSS_NO_SLOT] = { "no_slot", ", ", "no slot", true, true },
	[LOSS_TOO_DEEP] = { "too_deep", ", ", "too deep", true, false },
	[LOSS_NO_EXIT] = { "no_exit", ", ", "no exit", true, true },
	[LOSS_GUARD] = { "recursion_guard", ", at most ", "to the recursion guard", true, true },
	[LOSS_DAMAGED] = { "damage", ", ", "to damage", false, false },
	[LOSS_LEFT_OUT] = { "left_out", ", ", "left out", false, true },
};

const struct early_end_name early_end_names[EARLY_ENDS] = {
	[END_ON_TIME] = { "null" },
	[END_CUT_SHORT] = { "\"cut short\"", "incomplete: the recording is cut short" },
	[END_NO_ROOM] = { "\"no room\"",
			  "incomplete: the recording stopped early, at --max-size or a full disk" },
	[END_FAILED] = { "\"failed\"",
			 "incomplete: the trace stopped early, on an error or a closed pipe" },
};
