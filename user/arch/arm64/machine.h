/* The kernel's conventions on arm64. */
#pragma once

#define MACHINE_NAME "aarch64" /* as uname has it */
#define SYSCALL_PREFIX "__arm64_sys_"
#define REGISTER_ARGS 8
#define RESULT_POINTER_ARGS 0 /* a large result is written through x8, which passes no argument */
#define RESULT_REGISTERS 0x03 /* the argument registers that may return a value: x0 and x1 */
#define RESULT_REGISTER 0x01
#define CALLER_SAVED 0x801ffcff /* x0 to x18, and x30 */
#define INSTRUCTION_ALIGNMENT 4
#define RETURN_ADDRESS_SIZE 0 /* that a call leaves on the stack */
#define PREEMPT_COUNT_IS_PER_CPU false
#define KERNEL_O_LARGEFILE 0400000

/* ftrace's hook follows `mov x9, x30`, which is a function's first instruction or follows a bti. */
#define LAST_HOOK_OFFSET 8
#define HOOK_SIZE 4

/* A call or jump to one of these, which stop speculation past a blr, stands for an indirect one. */
#define INDIRECT_THUNK_PREFIX "__call_indirect_x"

/* 9014cf56f13d ("bpf, arm64: Support up to 12 function arguments") added this part of the JIT. */
#define STACK_ARGUMENTS_SIGNS "calc_arg_aux", "arg_aux"

/* This processor's share of each list in deny.c. */
#define ARCH_NEVER_RETURN "__arm64_sys_exit", "__arm64_sys_exit_group"
#define ARCH_DENY_LOCKS "pv_steal_clock", "para_steal_clock"
#define ARCH_DENY_IDLE                                                                            \
	"cpu_do_idle", "cpu_suspend*", "cpu_resume*", "secondary_start_kernel", "psci_*suspend*", \
		"psci_enter_*", "psci_cpu_die", "psci_0_?_cpu_off", "invoke_psci_fn_*",           \
		"cpu_die*", "local_cpu_stop", "cpu_park_loop", "cpu_pm_*", "ffh_lpi_*",           \
		"acpi_processor_ffh_lpi_enter", "cpu_uninstall_idmap", "cpu_install_*",           \
		"cpu_replace_ttbr1", "cpu_soft_restart"
#define ARCH_DENY_PATCHING                                                                      \
	"aarch64_insn_*", "patch_map", "patch_unmap", "text_poke*", "*_brk64", "*brk_handler*", \
		"call_break_hook", "call_el1_break_hook", "do_debug_exception",                 \
		"debug_exception_*"
#define ARCH_DENY_CLOCKS "arch_counter_*", "arch_timer_read_*", "*_read_cnt?ct_el0"
