/* Splits an expression into names, literals and operators. */
#pragma once

#include "expression/fault.h"

enum token_kind { TOKEN_END, TOKEN_NUMBER, TOKEN_STRING, TOKEN_IPV6, TOKEN_NAME, TOKEN_SIGN };

struct token {
	enum token_kind kind;
	uint16_t start, end;
	uint64_t number;
	char *text; /* as written; a string without its quotes and escapes; or an address's bytes */
};

/* Ends in TOKEN_END, also after a fault. */
struct tokens {
	ARRAY(struct token);
};

void tokens_init(struct tokens *tokens, const char *text, struct fault *fault);
void tokens_deinit(struct tokens *tokens);
