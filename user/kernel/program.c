/* Loads programs as often as their links need them, and makes those links. */
#include "kernel/program.h"

#include "abi.h"
#include "base/file.h"

#define VERIFIER_LOG_SIZE (8 << 20)

#define MODULE_NAME_SIZE 64

/* libbpf gives a section handler no pointer of ours. */
static struct program_templates *being_filled;

static const struct {
	const char *name;
	enum bpf_prog_type type;
	int attach_type, multi_attach_type;
} roles[PROGRAM_ROLES] = {
	[PROGRAM_ENTRY] = { "entry", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, ATTACH_FENTRY_MULTI },
	[PROGRAM_EXIT] = { "exit", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, ATTACH_FEXIT_MULTI },
	[PROGRAM_SESSION] = { "session", BPF_PROG_TYPE_KPROBE, ATTACH_KPROBE_SESSION },
	[PROGRAM_KPROBE_ENTRY] = { "kprobe_entry", BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI },
	[PROGRAM_KPROBE_EXIT] = { "kprobe_exit", BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI },
	[PROGRAM_TIMER] = { "timer", BPF_PROG_TYPE_RAW_TRACEPOINT },
	[PROGRAM_TRIGGER] = { "trigger", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY },
	[PROGRAM_KPROBE_TRIGGER] = { "kprobe_trigger", BPF_PROG_TYPE_KPROBE,
				     BPF_TRACE_KPROBE_MULTI },
};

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

/* The kernel looks up each variable in kallsyms before it finds out that the code is dead. */
static void forget_variables(struct bpf_insn *instructions, size_t count)
{
	for (struct bpf_insn *at = instructions; at < instructions + count; at++) {
		if (at->code == (BPF_LD | BPF_IMM | BPF_DW) && at->src_reg == BPF_PSEUDO_BTF_ID)
			at->src_reg = 0;
	}
}

/* libbpf calls this just before it loads a program, with everything relocated. */
static int keep_template(struct bpf_program *program, struct bpf_prog_load_opts *options,
			 long cookie)
{
	const char *name = strchr(bpf_program__section_name(program), '/') + 1;
	const struct bpf_insn *instructions = bpf_program__insns(program);
	struct program_template *template = being_filled->of;

	while (strcmp(roles[template - being_filled->of].name, name) != 0)
		template ++;
	template->count = bpf_program__insn_cnt(program);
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
	return compat_skip_load(program, options);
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
	templates->constants.fd = -1;

	int error = compat_load_skeleton(skeleton);

	for (int i = 0; !error && i < skeleton->map_cnt; i++) {
		const struct bpf_map_skeleton *map = &skeleton->maps[i];
		const char *section = strrchr(map->name, '.');

		if (section && strcmp(section, ".rodata") == 0 && map->mmaped)
			templates->constants =
				(struct constant_map){ bpf_map__fd(*map->map), *map->mmaped,
						       bpf_map__value_size(*map->map) };
	}
	return error;
}

void program_templates_deinit(struct program_templates *templates)
{
	for (int role = 0; role < PROGRAM_ROLES; role++) {
		free(templates->of[role].instructions);
		free(templates->of[role].functions);
	}
}

static int attach_type_of(enum program_role role, bool multi)
{
	return multi ? roles[role].multi_attach_type : roles[role].attach_type;
}

static struct bpf_insn *specialise(const struct program_templates *templates,
				   enum program_role role, const struct program_target *target)
{
	size_t count = templates->of[role].count;
	struct bpf_insn *made = must_copy(templates->of[role].instructions, count * sizeof(*made));

	fill_in(made, count, CONSTANT, LOADED_PROGRAM_ID, target->program_id);
	fill_in(made, count, CONSTANT, LOADED_TAG, target->tag);
	fill_in(made, count, CONSTANT, LOADED_COUNT_BY_ADDRESS, target->count_by_address);
	fill_in(made, count, CONSTANT, LOADED_PREEMPT_SHARE, target->preempt_share);
	fill_in(made, count, CONSTANT, LOADED_EXIT_SHARE, target->exit_share);
	if (target->count_by_address)
		forget_variables(made, count);
	if (role == PROGRAM_SESSION) {
		fill_in(made, count, KFUNC, CALL_SESSION_IS_RETURN,
			kernel_btf_function(templates->types, "bpf_session_is_return"));
		fill_in(made, count, KFUNC, CALL_SESSION_COOKIE,
			kernel_btf_function(templates->types, "bpf_session_cookie"));
	}
	return made;
}

int program_load(const struct program_templates *templates, enum program_role role,
		 const struct program_target *target)
{
	const struct program_template *template = &templates->of[role];
	struct bpf_prog_load_opts options = template->options;
	autofree struct bpf_insn *instructions = specialise(templates, role, target);
	autofree struct bpf_func_info *functions =
		must_copy(template->functions, options.func_info_cnt * sizeof(*functions));
	struct bpf_code code = { instructions, template->count, functions, options.func_info_cnt };
	enum bpf_prog_type type = roles[role].type;

	optimise(&code, &templates->constants);
	options.func_info = functions;
	options.func_info_cnt = code.function_count;
	options.expected_attach_type = attach_type_of(role, target->multi);
	options.attach_btf_id = target->btf_id;
	options.attach_btf_obj_fd = target->module_btf;

	int program = bpf_prog_load(type, template->name, PROGRAM_LICENSE, instructions, code.count,
				    &options);

	if (program >= 0 || !log_verbose)
		return program;

	/* A log slows every load, and one that overflows changes the error. So we load again. */
	autofree char *log = options.log_buf = must_alloc(VERIFIER_LOG_SIZE, 1);

	options.log_size = VERIFIER_LOG_SIZE;
	options.log_level = 1;

	int again = bpf_prog_load(type, template->name, PROGRAM_LICENSE, instructions, code.count,
				  &options);

	close_indirect(&again);
	notice_errno(program, "cannot load %s; the verifier's log follows", template->name);
	for (char *rest = log, *line; (line = strsep(&rest, "\n")) && rest;)
		debug("%s", line);
	return program;
}

int program_link(int program, enum program_role role, const struct link_targets *targets)
{
	if (role == PROGRAM_TIMER)
		return bpf_raw_tracepoint_open("hrtimer_expire_entry", program);

	int attach_type = attach_type_of(role, targets->multi);
	LIBBPF_OPTS(bpf_link_create_opts, options, .tracing.cookie = targets->cookies[0]);

	if (roles[role].type == BPF_PROG_TYPE_KPROBE)
		return compat_link_kprobes(program, attach_type, role == PROGRAM_KPROBE_EXIT,
					   targets->addresses, targets->cookies, targets->count);
	return targets->multi ? compat_link_fentry_multi(program, attach_type, targets->btf_ids,
							 targets->cookies, targets->count) :
				bpf_link_create(program, 0, attach_type, &options);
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
