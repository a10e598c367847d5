/* Runs the programs of probe.bpf.c. */
#include "kernel/probes.h"

#include "abi.h"
#include "arch/arch.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "probe.skel.h"

/* Returns the program's result, or a negative errno. */
static int run(const struct bpf_program *probe, uint64_t first, uint64_t second)
{
	uint64_t args[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = args, .ctx_size_in = sizeof(args));

	return bpf_prog_test_run_opts(bpf_program__fd(probe), &options) ?: (int)options.retval;
}

/* Lockdown withholds the helpers that read memory, and the verifier calls them unknown. */
static bool is_locked_down(void)
{
	/* bpf_probe_read_kernel(NULL, 0, NULL) */
	static const struct bpf_insn read_nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_1 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	autoclose int plain = compat_load_empty_program(BPF_PROG_TYPE_RAW_TRACEPOINT, 0);
	autoclose int reader = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, PROGRAM_LICENSE,
					     read_nothing, ARRAY_SIZE(read_nothing), NULL);

	return plain >= 0 && reader == -EINVAL;
}

static int print_library_log(enum libbpf_print_level level, const char *format, va_list args)
{
	return log_verbose && level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

int probes_init(struct probes *self, const struct kernel_btf *types,
		const struct kallsyms *kallsyms)
{
	libbpf_set_print(print_library_log);

	int error = program_templates_init();

	*self = (struct probes){ .bpf = error ? NULL : probe_bpf__open(),
				 .templates = NEW(struct program_templates),
				 .kallsyms = kallsyms,
				 .disassembler = disassembler_create() };
	error = error ?:
			!self->bpf ?
			-errno :
			program_templates_load(self->templates, types, self->bpf->skeleton);

	if (error && is_locked_down())
		return fail(EPERM,
			    "this kernel is locked down (lockdown=confidentiality), so no BPF "
			    "program may read its memory; boot it with lockdown=integrity");
	if (error == -EPERM || error == -EACCES)
		return fail(EPERM, "this kernel refuses tracing programs, although we hold the "
				   "capabilities; look for a seccomp filter, a security "
				   "module or a user namespace");
	if (error)
		return fail_errno(error,
				  "this kernel cannot load BPF tracing programs (-v says why); it "
				  "needs Linux 6.1 or later, with CONFIG_FUNCTION_TRACER and "
				  "CONFIG_BPF_JIT");
	error = run(self->bpf->progs.identify, 0, 0);
	if (error)
		return fail_errno(error, "cannot run a BPF program");

	const struct probe_results *results = self->results = &self->bpf->bss->results;

	/* Our clock is read second, so that kernel_now() errs on the early side. */
	self->clock_offset = (int64_t)(results->now - clock_now());
	self->pid_namespace = results->pid_namespace;
	self->pid_level = results->pid_level;
	self->agent_pid = results->agent_pid;
	self->stack_size = 1U << (32 - __builtin_clz(results->stack_room));
	return 0;
}

void probes_deinit(struct probes *self)
{
	probe_bpf__destroy(self->bpf);
	if (self->templates)
		program_templates_deinit(self->templates);
	free(self->templates);
	disassembler_destroy(self->disassembler);
}

int probes_read(const struct probes *self, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size; done += PEEK_SIZE) {
		size_t part = MIN(size - done, PEEK_SIZE);

		if (run(self->bpf->progs.peek, address + done, part) != 0)
			return -EFAULT;
		memcpy((char *)buffer + done, self->results->peeked, part);
	}
	return 0;
}

int probes_read_variable(const struct probes *self, const char *name, void *value, size_t size)
{
	const struct symbol *symbol = kallsyms_find(self->kallsyms, name);

	return symbol ? probes_read(self, symbol->address, value, size) : -ENOENT;
}

int probes_find_counters(const struct probes *self, int program, struct program_counters *counters)
{
	if (run(self->bpf->progs.find_counters, program, 0))
		return fail(EFAULT, "cannot find the kernel's count of skipped programs, so losses "
				    "would go unseen");
	*counters = (struct program_counters){ self->results->guard, self->results->misses };
	return 0;
}

uint64_t probes_word(const struct probes *self, uint64_t address)
{
	uint64_t word;

	return probes_read(self, address, &word, sizeof(word)) ? 0 : word;
}

uint64_t probes_find_sysctl(const struct probes *self, int sysctl)
{
	return run(self->bpf->progs.find_sysctl, sysctl, 0) ? 0 : self->results->sysctl;
}

bool probes_is_runqueue(const struct probes *self, uint64_t address)
{
	return run(self->bpf->progs.is_runqueue, address, 0) == 1;
}
