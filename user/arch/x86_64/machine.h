/* The kernel's conventions on x86-64. */
#pragma once

#define MACHINE_NAME "x86_64" /* as uname has it */
#define SYSCALL_PREFIX "__x64_sys_"
#define REGISTER_ARGS 6
#define RESULT_POINTER_ARGS 1 /* a large result is written through a hidden first argument */
#define RESULT_REGISTERS 0x04 /* the argument registers that may return a value: %rdx */
#define RESULT_REGISTER 0x100 /* %rax */
#define CALLER_SAVED 0x73f
#define INSTRUCTION_ALIGNMENT 1
#define RETURN_ADDRESS_SIZE 8 /* that a call leaves on the stack */
#define PREEMPT_COUNT_IS_PER_CPU true
#define KERNEL_O_LARGEFILE 0100000

/* ftrace's hook is a function's first instruction, or follows an endbr64. */
#define LAST_HOOK_OFFSET 4
#define HOOK_SIZE 5

/* A call or jump to a retpoline stands for an indirect one. */
#define INDIRECT_THUNK_PREFIX "__x86_indirect_"

/*
 * 473e3150e30a ("bpf, x86: allow function arguments up to 12 for TRACING") added this part of the
 * JIT. In case it was inlined, the attach type came with the same release.
 */
#define STACK_ARGUMENTS_SIGNS "save_args", "BPF_TRACE_UPROBE_MULTI"

/* This processor's share of each list in deny.c. */
#define ARCH_NEVER_RETURN \
	"__ia32_sys_exit", "__ia32_sys_exit_group", "__x64_sys_exit", "__x64_sys_exit_group"
#define ARCH_DENY_LOCKS "kvm_wait", "kvm_kick_cpu", "xen_qlock_*", "hv_qlock_*"
#define ARCH_DENY_IDLE                                                                \
	"mwait_idle*", "intel_idle*", "amd_e400_idle", "*safe_halt", "native_halt",   \
		"start_secondary", "ap_starting", "stop_this_cpu", "leave_mm",        \
		"*_processor_state", "do_suspend_lowlevel", "*acpi_suspend_lowlevel", \
		"x86_acpi_enter_sleep_state"
#define ARCH_DENY_PATCHING \
	"*text_poke*", "poke_int3_*", "do_int3*", "int3_*", "do_sync_core", "is_endbr"
#define ARCH_DENY_CLOCKS                                                                   \
	"read_tsc", "kvm_clock_get_cycles", "kvm_clock_read", "pvclock_clocksource_read*", \
		"read_hpet", "acpi_pm_read*", "read_hv_*", "hv_read_tsc_page*",            \
		"xen_clocksource_*"
