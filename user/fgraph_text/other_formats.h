/* Recognises files that are mistaken for a trace that we can read. */
#pragma once

#include "base/reader.h"

/* Looks at the bytes that are available. Logs what the file is, and how to get text out of it. */
int refuse_other_formats(const struct reader *input);
