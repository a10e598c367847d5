/* Prints steps as function_graph text. */
#pragma once

#include "output/graph_line.h"

/* `writer` must outlast the sink. */
struct step_sink *graph_printer_create(struct writer *writer, const struct graph_style *style);
