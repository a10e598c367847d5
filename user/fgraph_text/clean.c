/* Undoes what mailers, editors and terminals do to a line of text. */
#include "fgraph_text/clean.h"

#include "base/text.h"

static bool starts_with(const char *text, const char *end, const char *prefix)
{
	return (size_t)(end - text) >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static const char *skip_quoting(const char *text, const char *end)
{
	for (;;) {
		const char *mark = text;

		while (mark < end && mark < text + 2 && *mark == ' ')
			mark++;
		if (mark == end || *mark != '>')
			return text;
		text = mark + 1 + starts_with(mark + 1, end, " ");
	}
}

/* Whether every byte is printable ASCII, eight at a time. */
static bool is_plain(const char *text, size_t length)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t flagged = 0, word;

	if (length < sizeof(word))
		return false;
	for (size_t at = 0; at < length; at += sizeof(word)) {
		memcpy(&word, text + (at + sizeof(word) <= length ? at : length - sizeof(word)),
		       sizeof(word));
		flagged |= word | (word - ' ' * ones) | (word + ones);
	}
	return !(flagged & 0x80 * ones);
}

static char *copy_odd(char *out, const char *text, const char *end)
{
	const char *start = out;

	while (text < end) {
		size_t size = text_printable_length(text, end - text);

		if (*text == '\t') {
			do
				*out++ = ' ';
			while ((out - start) % TAB_STOP);
			text++;
		} else if (starts_with(text, end, "\xc2\xa0")) {
			*out++ = ' ';
			text += 2;
		} else if (starts_with(text, end, "\033[")) {
			for (text += 2; text < end && *text++ < '@';)
				continue;
		} else {
			out = size ? mempcpy(out, text, size) : mempcpy(out, "?", 1);
			text += size ? size : 1;
		}
	}
	return out;
}

void line_clean(char *out, const char *text, size_t length)
{
	const char *end = text + length;

	while (end > text && end[-1] == '\r')
		end--;
	if (starts_with(text, end, "\xef\xbb\xbf"))
		text += 3;
	text = skip_quoting(text, end);

	char *last = is_plain(text, end - text) ? mempcpy(out, text, end - text) :
						  copy_odd(out, text, end);

	while (last > out && last[-1] == ' ')
		last--;
	*last = '\0';
}
