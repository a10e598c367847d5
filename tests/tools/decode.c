/* Prints what the decoder makes of each "ADDRESS WORD" on standard input, in hexadecimal. */
#include "arch/arch.h"

int main(void)
{
	struct disassembler *disassembler = disassembler_create();
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		uint32_t word = strtoul(rest, NULL, 16);
		struct instruction found;

		arch_decode(disassembler, (const uint8_t *)&word, sizeof(word), address, &found);
		printf("%x %" PRIx64 " %x %x %x %x\n", found.flow, found.target, found.reads,
		       found.writes, found.stack_growth, found.constant);
	}
	disassembler_destroy(disassembler);
	return 0;
}
