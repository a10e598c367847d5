/* Prints a line per call, as the kernel's function tracer does. */
#pragma once

#include "base/writer.h"
#include "model/step.h"

/* `writer` must outlast the sink. `flags` adds the column of latency flags. */
struct step_sink *flat_printer_create(struct writer *writer, const struct value_style *style,
				      bool flags);
