/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kfuncs of a kprobe session, which the loader binds. */
#pragma once

#include <arch.h>

#include "abi.h"

static bool (*const session_is_return)(void *ctx) = (void *)CALL_SESSION_IS_RETURN;
static __u64 *(*const session_cookie)(void *ctx) = (void *)CALL_SESSION_COOKIE;
