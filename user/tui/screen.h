/* The terminal: taking it, drawing lines of text, reading keys, and giving it back. */
#pragma once

#include <curses.h>

#include "base/common.h"

#define KEY_ESCAPE 27
/* The terminal is gone, or a signal asks us to end. */
#define KEY_HANGUP (KEY_MAX + 1)

enum colour {
	COLOUR_PLAIN,
	COLOUR_BAR,
	COLOUR_HOT,
	COLOUR_WARM,
	COLOUR_INLINE,
	COLOUR_TROUBLE,
	COLOURS
};

/* Checks that there is a terminal that curses knows how to drive. Logs. */
int screen_check(void);

/* Keys come from the controlling terminal, so that standard input may be the trace. Logs. */
int screen_open(void);
void screen_close(void);

/* Fills line `y` with `text`, less its first `shift` columns. */
void screen_draw(int y, const char *text, size_t shift, enum colour colour, bool selected);

/* Shows what was drawn, and returns a key; KEY_RESIZE too. Unless `wait`, may return ERR. */
int screen_key(bool wait);
