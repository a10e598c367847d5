/* Works around libbpf 1.1.2, which Debian 12 has. */
#include "kernel/libbpf_compat.h"

#include <sys/syscall.h>

static struct bpf_insn nothing[] = {
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
	{ .code = BPF_JMP | BPF_EXIT },
};

/* libbpf_probe_bpf_prog_type() cannot choose the attach type. */
int compat_load_empty_program(enum bpf_prog_type type, int attach_type)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(type, NULL, PROGRAM_LICENSE, nothing, ARRAY_SIZE(nothing), &options);
}

/* The part of union bpf_attr that makes a link, with the kinds that libbpf 1.1 does not know. */
struct link_request {
	uint32_t program, target, attach_type, flags;
	union {
		struct {
			const uint32_t *btf_ids;
			const uint64_t *cookies;
			uint32_t count, unused[3];
		} multi;
		struct {
			uint32_t flags, count;
			const char **names;
			const uint64_t *addresses, *cookies;
		} kprobes;
	};
};

static int make_link(const struct link_request *request)
{
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));

	return link < 0 ? -errno : link;
}

int compat_link_fentry_multi(int program, int attach_type, const uint32_t *btf_ids,
			     const uint64_t *cookies, uint32_t count)
{
	return make_link(&(struct link_request){ .program = program,
						 .attach_type = attach_type,
						 .multi = { btf_ids, cookies, count } });
}

int compat_link_kprobes(int program, int attach_type, bool returns, const uint64_t *addresses,
			const uint64_t *cookies, uint32_t count)
{
	uint32_t flags = returns ? BPF_F_KPROBE_MULTI_RETURN : 0;

	return make_link(
		&(struct link_request){ .program = program,
					.attach_type = attach_type,
					.kprobes = { flags, count, NULL, addresses, cookies } });
}

int compat_link_misses(int link, uint64_t *misses)
{
	/* struct bpf_link_info, as far as kprobe_multi.missed. */
	struct {
		uint32_t type, id, program, unused;
		uint64_t addresses;
		uint32_t count, flags;
		uint64_t missed;
	} info = {};
	uint32_t size = sizeof(info);
	int error = bpf_obj_get_info_by_fd(link, &info, &size);

	*misses = info.missed;
	return error;
}

/*
 * libbpf looks in the modules' BTF for whatever the image lacks, and fails the load if it may not
 * list them. It tries once per object, so a search that is bound to fail uses up that try.
 */
int compat_load_skeleton(struct bpf_object_skeleton *skeleton)
{
	bpf_program__set_attach_target(bpf_object__next_program(*skeleton->obj, NULL), 0,
				       "no such function");
	return bpf_object__load_skeleton(skeleton);
}

/* Registered once and for good: libbpf frees its table of handlers twice if it is ever emptied. */
int compat_handle_sections(const char *prefix, libbpf_prog_prepare_load_fn_t prepare)
{
	static int handler;
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = prepare);

	if (handler <= 0)
		handler = libbpf_register_prog_handler(prefix, BPF_PROG_TYPE_RAW_TRACEPOINT, 0,
						       &options);
	return handler < 0 ? handler : 0;
}

/* libbpf relocates only the programs that it is going to load. */
int compat_skip_load(struct bpf_program *program, struct bpf_prog_load_opts *options)
{
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, nothing, ARRAY_SIZE(nothing));
}
