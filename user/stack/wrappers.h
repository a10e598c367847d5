/* Takes out the frames that SYSCALL_DEFINE puts between a system call's entry point and its body.
 */
#pragma once

#include "model/step.h"

/* Takes over `out`. */
struct step_sink *wrapper_folder_create(struct step_sink *out);
