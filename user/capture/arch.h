/* What the agent knows of the processor and of the kernel's conventions for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYSCALL_PREFIX "__x64_sys_"
#define REGISTER_ARGS 6

/* Records keep half of a code address: the kernel and its modules lie in the top 2 GB. */
static inline uint64_t arch_code_address(uint32_t low_half)
{
	return (uint64_t)(int64_t)(int32_t)low_half;
}

/* ftrace's hook is a function's first instruction, or follows an endbr64. */
static inline bool arch_is_hook_offset(uint64_t offset)
{
	return offset == 0 || offset == 4;
}

/* Calls `found` with the target of each direct call or jump in `code`, which lies at `address`. */
void arch_find_branches(const uint8_t *code, size_t size, uint64_t address,
			void (*found)(void *context, uint64_t target), void *context);
