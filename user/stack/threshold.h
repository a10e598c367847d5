/* Drops the calls that were quicker than a threshold, and keeps what remains a tree. */
#pragma once

#include "model/step.h"

/* Takes over `out`. A call without a duration always stays. */
struct step_sink *threshold_create(uint64_t least, struct step_sink *out);
