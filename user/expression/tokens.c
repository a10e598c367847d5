/* Splits an expression into names, literals and operators. */
#include "expression/tokens.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/parse.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define WORD "_$" DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NO_BREAK_SPACE "\xc2\xa0"

static size_t prefix_length(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

/* Editors and web pages turn quotes into curly ones. */
static const struct quote {
	const char *open, *close;
} quotes[] = { { "\"", "\"" }, { "'", "'" }, { "\u201c", "\u201d" }, { "\u2018", "\u2019" } };

/* A backslash before any other character stays, for a glob's sake. Returns the bytes taken. */
static size_t take_escape(const char *at, char *out)
{
	static const char plain[] = "nt\"'", meant[] = "\n\t\"'";
	const char *known = at[1] ? strchr(plain, at[1]) : NULL;

	if (at[1] == 'x' && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3])) {
		*out = (char)strtol((char[]){ at[2], at[3], '\0' }, NULL, 16);
		return 4;
	}
	*out = known ? meant[known - plain] : '\\';
	return known || at[1] == '\\' ? 2 : 1;
}

static size_t take_string(struct token *token, const char *text, const struct quote *quote,
			  struct fault *fault)
{
	const char *at = text + strlen(quote->open);
	char *out = token->text = must_alloc(strlen(text), 1);

	token->kind = TOKEN_STRING;
	for (; *at && !prefix_length(at, quote->close); out++) {
		*out = *at;
		at += *at == '\\' ? take_escape(at, out) : 1;
		if (!*out)
			fault_set(fault, token->start, "a string cannot have a NUL in it");
	}
	if (!*at)
		fault_set(fault, token->start, "this string has no closing quote");
	return at - text + prefix_length(at, quote->close);
}

static size_t take_ipv6(struct token *token, const char *text, size_t length, struct fault *fault)
{
	autofree char *word = must_strndup(text, length);

	token->kind = TOKEN_IPV6;
	token->text = must_alloc(sizeof(struct in6_addr) + 1, 1);
	if (inet_pton(AF_INET6, word, token->text) != 1)
		fault_set(fault, token->start, "'%s' is no IPv6 address", word);
	return length;
}

static size_t take_number(struct token *token, const char *text, struct fault *fault)
{
	const char *word = token->text = must_strndup(text, strspn(text, WORD "."));
	struct in_addr address;
	char *end;

	token->kind = TOKEN_NUMBER;
	errno = 0;
	token->number = strtoull(word, &end, 0);
	if (errno)
		fault_set(fault, token->start, "%s does not fit in 64 bits", word);
	else if (inet_pton(AF_INET, word, &address) == 1)
		token->number = ntohl(address.s_addr);
	else if (end[strspn(end, "uUlL")] && !parse_time(word, 0, &token->number))
		fault_set(fault, token->start,
			  "'%s' is not a number, a time such as 10ms, or an IPv4 address", word);
	return strlen(word);
}

static size_t take_sign(struct token *token, const char *text, struct fault *fault)
{
	static const char *const pairs[] = { "->", ">>", "<<", "==", "!=",
					     "<=", ">=", "&&", "||", "!~" };
	size_t length = text_printable_length(text, strlen(text));

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		length = prefix_length(text, pairs[i]) ?: length;
	if (!length)
		fault_set(fault, token->start, "the byte 0x%02x has no meaning here",
			  (uint8_t)*text);
	token->kind = TOKEN_SIGN;
	token->text = must_strndup(text, length);
	return length;
}

static size_t take_token(struct token *token, const char *text, struct fault *fault)
{
	size_t address = strspn(text, DIGITS "abcdefABCDEF:.");

	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		if (prefix_length(text, quotes[i].open))
			return take_string(token, text, &quotes[i], fault);
	}
	if (memchr(text, ':', address) != memrchr(text, ':', address))
		return take_ipv6(token, text, address, fault);
	if (isdigit((unsigned char)*text))
		return take_number(token, text, fault);
	if (!strspn(text, WORD))
		return take_sign(token, text, fault);
	token->kind = TOKEN_NAME;
	token->text = must_strndup(text, strspn(text, WORD));
	return strlen(token->text);
}

void tokens_init(struct tokens *self, const char *text, struct fault *fault)
{
	size_t at = 0;

	*self = (struct tokens){};
	while (text[at] && !fault->message) {
		size_t blank = text[at] == ' ' ?: prefix_length(text + at, NO_BREAK_SPACE);
		struct token *token = blank ? NULL : array_add(self);

		if (token) {
			token->start = at;
			token->end = at + take_token(token, text + at, fault);
		}
		at = token ? token->end : at + blank;
	}
	*array_add(self) = (struct token){ TOKEN_END, at, at, 0, must_strdup("") };
}

void tokens_deinit(struct tokens *self)
{
	array_each(token, self)
		free(token->text);
	free(self->at);
}
