/* Loads the entry and exit programs as often as the links need them, and makes those links. */
#include "kernel/program.h"

#include "abi.h"
#include "arch/arch.h"
#include "base/file.h"

#define VERIFIER_LOG_SIZE (8 << 20)

#define MODULE_NAME_SIZE 64

/* libbpf gives a section handler no pointer of ours. */
static struct program_templates *being_filled;

enum binding { CONSTANT = BPF_ALU | BPF_MOV | BPF_K, KFUNC = BPF_JMP | BPF_CALL };

/* Replaces one of abi.h's placeholders by a constant, or by the BTF id of a kfunc. */
static void fill_in(struct bpf_insn *instructions, size_t count, enum binding binding,
		    int placeholder, uint32_t value)
{
	for (struct bpf_insn *at = instructions; at < instructions + count; at++) {
		if (at->code != binding || at->src_reg || at->imm != placeholder)
			continue;
		at->src_reg = binding == KFUNC ? BPF_PSEUDO_KFUNC_CALL : 0;
		at->imm = (int)value;
	}
}

/* libbpf calls this just before it loads a program, with everything relocated. */
static int keep_template(struct bpf_program *program, struct bpf_prog_load_opts *options,
			 long cookie)
{
	struct program_templates *templates = being_filled;
	const char *role = strchr(bpf_program__section_name(program), '/') + 1;
	struct program_template *template = strcmp(role, "entry") == 0 ? &templates->entry :
					    strcmp(role, "exit") == 0  ? &templates->exit :
									 &templates->session;
	struct bpf_insn *instructions = (struct bpf_insn *)bpf_program__insns(program);

	template->count = bpf_program__insn_cnt(program);
	if (template == &templates->session) {
		options->expected_attach_type = ATTACH_KPROBE_SESSION;
		fill_in(instructions, template->count, KFUNC, CALL_SESSION_IS_RETURN,
			kernel_btf_function(templates->types, "bpf_session_is_return"));
		fill_in(instructions, template->count, KFUNC, CALL_SESSION_COOKIE,
			kernel_btf_function(templates->types, "bpf_session_cookie"));
	} else {
		options->expected_attach_type =
			template == &templates->entry ? BPF_TRACE_FENTRY : BPF_TRACE_FEXIT;
		/* libbpf loads the template too, so it needs some function to be for. */
		options->attach_btf_id =
			kernel_btf_function(templates->types, SYSCALL_PREFIX "getpgid");
	}
	template->name = bpf_program__name(program);
	template->instructions = must_copy(instructions, template->count * sizeof(*instructions));
	template->functions = must_copy(options->func_info, (size_t)options->func_info_cnt *
								    options->func_info_rec_size);
	template->options = (struct bpf_prog_load_opts){
		.sz = sizeof(template->options),
		.prog_btf_fd = options->prog_btf_fd,
		.func_info = template->functions,
		.func_info_cnt = options->func_info_cnt,
		.func_info_rec_size = options->func_info_rec_size,
	};
	return 0;
}

int program_templates_init(void)
{
	return compat_handle_sections("bpfgraph/", keep_template);
}

int program_templates_load(struct program_templates *templates, const struct kernel_btf *types,
			   struct bpf_object_skeleton *skeleton)
{
	templates->types = types;
	being_filled = templates;
	return compat_load_skeleton(skeleton);
}

void program_templates_deinit(struct program_templates *templates)
{
	struct program_template *all[] = { &templates->entry, &templates->exit,
					   &templates->session };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		free(all[i]->instructions);
		free(all[i]->functions);
	}
}

int program_load(const struct program_template *template, const struct program_target *target)
{
	struct bpf_prog_load_opts options = template->options;
	autofree struct bpf_insn *instructions =
		must_copy(template->instructions, template->count * sizeof(*instructions));

	enum bpf_prog_type type = target->attach_type == ATTACH_KPROBE_SESSION ?
					  BPF_PROG_TYPE_KPROBE :
					  BPF_PROG_TYPE_TRACING;

	fill_in(instructions, template->count, CONSTANT, LOADED_PROGRAM_ID, target->program_id);
	fill_in(instructions, template->count, CONSTANT, LOADED_TAG, target->tag);
	options.expected_attach_type = target->attach_type;
	options.attach_btf_id = target->btf_id;
	options.attach_btf_obj_fd = target->module_btf;

	int program = bpf_prog_load(type, template->name, PROGRAM_LICENSE, instructions,
				    template->count, &options);

	if (program >= 0 || !log_verbose)
		return program;

	/* A log slows every load, and one that overflows changes the error. So we load again. */
	autofree char *log = options.log_buf = must_alloc(VERIFIER_LOG_SIZE, 1);

	options.log_size = VERIFIER_LOG_SIZE;
	options.log_level = 1;

	int again = bpf_prog_load(type, template->name, PROGRAM_LICENSE, instructions,
				  template->count, &options);

	close_indirect(&again);
	notice_errno(program, "cannot load %s; the verifier's log follows", template->name);
	for (char *rest = log, *line; (line = strsep(&rest, "\n")) && rest;)
		debug("%s", line);
	return program;
}

int program_link(int program, int attach_type, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .tracing.cookie = cookie);

	return bpf_link_create(program, 0, attach_type, &options);
}

int program_open_module_btf(const char *module)
{
	for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
		char name[MODULE_NAME_SIZE] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		uint32_t size = sizeof(info);
		int btf = bpf_btf_get_fd_by_id(id);

		if (btf < 0)
			continue;
		if (bpf_obj_get_info_by_fd(btf, &info, &size) == 0 && info.kernel_btf &&
		    strcmp(name, module) == 0)
			return btf;
		close(btf);
	}
	return -errno;
}

int program_misses(int program, uint64_t *misses)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);
	int error = bpf_obj_get_info_by_fd(program, &info, &size);

	*misses = info.recursion_misses;
	return error;
}
