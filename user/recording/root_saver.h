/* Holds each root call's events until it returns, so that only roots which pass a test are saved.
 */
#pragma once

#include "recording/recorder.h"
#include "stack/root_gate.h"

struct root_saver;

/* Whatever cannot be judged, or is too long to hold, is saved; a replay applies the test again. */
struct root_saver *root_saver_create(const struct root_test *test, struct recorder *recorder);
void root_saver_destroy(struct root_saver *saver);

void root_saver_put(struct root_saver *saver, const struct event *event);
