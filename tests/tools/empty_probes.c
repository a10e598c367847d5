/*
 * The floor that any fentry tracer stands on: runs a command while programs that only return are
 * attached to the entry and exit of some functions.
 *
 *     empty-probes EXIT-COPIES ENTRY-COPIES FUNCTION,... COMMAND...
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void attach(const struct btf *types, const char *name, enum bpf_attach_type type)
{
	static const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type,
		    .attach_btf_id = btf__find_by_name_kind(types, name, BTF_KIND_FUNC));
	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", nothing, 2, &options);

	if (program < 0 || bpf_raw_tracepoint_open(NULL, program) < 0)
		err(1, "cannot attach to %s", name);
}

int main(int argc, char **argv)
{
	if (argc < 5)
		errx(2, "usage: empty-probes EXIT-COPIES ENTRY-COPIES FUNCTION,... COMMAND...");

	const struct btf *types = btf__load_vmlinux_btf();
	int status;

	if (!types)
		err(1, "cannot read the kernel's BTF");
	for (const char *name; (name = strsep(&argv[3], ","));) {
		for (long copies = strtol(argv[1], NULL, 10); copies > 0; copies--)
			attach(types, name, BPF_TRACE_FEXIT);
		for (long copies = strtol(argv[2], NULL, 10); copies > 0; copies--)
			attach(types, name, BPF_TRACE_FENTRY);
	}
	if (fork() == 0) {
		execvp(argv[4], argv + 4);
		err(127, "%s", argv[4]);
	}
	return wait(&status) < 0 || status != 0;
}
