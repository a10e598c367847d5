/* Gives each part of an expression its type, and works out how it is read and computed. */
#pragma once

#include "expression/operand.h"

/* These return NULL after a fault. */

/* 1 or 0. */
const struct operand *check_condition(struct checker *checker, const struct syntax *node);

/* For --show and --by: a string or an address if it is declared as one, and else a number. */
const struct operand *check_value(struct checker *checker, const struct syntax *node);
