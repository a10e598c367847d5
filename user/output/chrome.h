/* Trace Event JSON, for Perfetto and speedscope. */
#pragma once

#include "base/writer.h"
#include "stack/step.h"

/* Without `has_times`, each task's calls are laid end to end. */
struct step_sink *chrome_printer_create(struct writer *writer, bool has_times);
