/* JSON Lines: an object for each frame, written when it closes. */
#pragma once

#include "base/writer.h"
#include "stack/step.h"

struct step_sink *jsonl_printer_create(struct writer *writer, bool has_times);
