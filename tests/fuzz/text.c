/* Fuzzes the reader of function_graph text. */
#include "replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoclose int file = memfd_create("text", 0);

	if (size && file_write(file, data + 1, size - 1) == 0)
		replay(file, data[0]);
	return 0;
}
