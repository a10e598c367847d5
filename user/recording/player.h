/* Replays a recording, and says what is missing from it. */
#pragma once

#include "base/reader.h"
#include "recording/info.h"
#include "stack/event.h"
#include "symbols/debug_info.h"

struct player;

/*
 * Reads the recording's description of itself into `info`. `debug_info` need not be ready before
 * player_run(). Logs. Call player_destroy() whatever the result.
 */
int player_create(struct player **player, struct reader *input, struct code *code,
		  struct debug_info *debug_info, struct recording_info *info);
void player_destroy(struct player *player);

/* Sends events until the file ends or `*stop` is set, and then EVENT_END. Logs. */
int player_run(struct player *player, struct event_sink *out, const int *stop);

/* The build id of a module that the events so far have named, or NULL. */
const char *player_module_id(const struct player *player, const char *module);
