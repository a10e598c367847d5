/* Drives the terminal through ncurses. */
#include "tui/screen.h"

#include <locale.h>
#include <signal.h>
#include <term.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/log.h"

#define ESCAPE_DELAY_MS 50
#define SIGNAL_CHECK_MS 200

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static struct {
	FILE *keyboard;
	SCREEN *curses;
	attr_t attributes[COLOURS];
	struct sigaction old_actions[ARRAY_SIZE(ending_signals)];
} screen;

static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
	signalled = true;
}

int screen_check(void)
{
	int found;

	if (!isatty(STDOUT_FILENO))
		return fail(ENOTTY, "--tui needs a terminal on standard output; use --stdio");

	bool known = setupterm(NULL, STDOUT_FILENO, &found) == OK;
	bool able = known && cursor_address;

	if (known)
		del_curterm(cur_term);
	if (!able)
		return fail(ENOTTY,
			    "cannot draw on a terminal of type '%s'; set TERM, or use --stdio",
			    getenv("TERM") ?: "");
	return 0;
}

static void init_colours(void)
{
	static const short foregrounds[COLOURS] = { [COLOUR_HOT] = COLOR_RED,
						    [COLOUR_WARM] = COLOR_GREEN,
						    [COLOUR_INLINE] = COLOR_CYAN,
						    [COLOUR_TROUBLE] = COLOR_MAGENTA };
	const char *no_colour = getenv("NO_COLOR");

	screen.attributes[COLOUR_BAR] = A_REVERSE | A_BOLD;
	if ((no_colour && *no_colour) || start_color() == ERR || use_default_colors() == ERR)
		return;
	for (int colour = COLOUR_HOT; colour < COLOURS; colour++) {
		init_pair((short)colour, foregrounds[colour], -1);
		screen.attributes[colour] = COLOR_PAIR(colour);
	}
}

int screen_open(void)
{
	const struct sigaction action = { .sa_handler = on_signal };

	screen.keyboard = fopen("/dev/tty", "re");
	if (!screen.keyboard)
		return fail_errno(errno, "use --stdio: cannot read keys from /dev/tty");
	setlocale(LC_CTYPE, "");
	screen.curses = newterm(NULL, stdout, screen.keyboard);
	if (!screen.curses) {
		fclose(screen.keyboard);
		return fail(ENOTTY, "cannot set up the terminal; use --stdio");
	}
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaction(ending_signals[i], &action, &screen.old_actions[i]);
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	init_colours();
	return 0;
}

void screen_close(void)
{
	endwin();
	delscreen(screen.curses);
	fclose(screen.keyboard);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaction(ending_signals[i], &screen.old_actions[i], NULL);
}

/* Takes a character from `*text`; '?' stands for a byte that this locale cannot show. */
static wchar_t take_character(const char **text)
{
	mbstate_t state = {};
	wchar_t character;
	size_t size = mbrtowc(&character, *text, strnlen(*text, MB_CUR_MAX), &state);
	bool shown = size <= MB_CUR_MAX && wcwidth(character) >= 0;

	*text += shown ? size : 1;
	return shown ? character : L'?';
}

void screen_draw(int y, const char *text, size_t shift, enum colour colour, bool selected)
{
	attr_t attributes = selected ? A_REVERSE : screen.attributes[colour];

	if (y < 0 || y >= LINES)
		return;
	attrset(attributes);
	mvhline(y, 0, ' ' | attributes, COLS);
	for (size_t column = 0; *text;) {
		wchar_t character = take_character(&text);
		size_t width = wcwidth(character);

		if (column + width > shift + COLS)
			break;
		if (column >= shift)
			mvaddnwstr(y, (int)(column - shift), &character, 1);
		column += width;
	}
}

int screen_key(bool wait)
{
	int key = ERR;

	timeout(wait ? SIGNAL_CHECK_MS : 0);
	do {
		if (signalled || !isatty(fileno(screen.keyboard)))
			return KEY_HANGUP;
		key = getch();
	} while (wait && key == ERR);
	return key;
}
