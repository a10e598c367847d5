/* A recording as a source of events. It says what is missing from the file. */
#pragma once

#include "model/source.h"
#include "recording/chunk_reader.h"

/* Logs. */
int player_create(struct source **source, struct reader *input, const struct view *asked,
		  struct code *code);
