/* Loads the entry and exit programs as often as the links need them, and makes those links. */
#include "capture/program.h"

#include <string.h>
#include <sys/syscall.h>

#include "abi.h"
#include "base/file.h"
#include "base/log.h"

#define LICENSE "Dual BSD/GPL"
#define MODULE_NAME_SIZE 64

static struct program_templates *being_filled;

static void *duplicate(const void *data, size_t size)
{
	return memcpy(must_alloc(1, size), data, size);
}

static void bind_kfunc(struct bpf_insn *instruction, int placeholder, uint32_t btf_id)
{
	if (instruction->code == (BPF_JMP | BPF_CALL) && instruction->src_reg == 0 &&
	    instruction->imm == placeholder) {
		instruction->src_reg = BPF_PSEUDO_KFUNC_CALL;
		instruction->imm = (int)btf_id;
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
		for (size_t i = 0; i < template->count; i++) {
			bind_kfunc(&instructions[i], CALL_SESSION_IS_RETURN,
				   templates->session_is_return);
			bind_kfunc(&instructions[i], CALL_SESSION_COOKIE,
				   templates->session_cookie);
		}
	} else {
		options->expected_attach_type =
			template == &templates->entry ? BPF_TRACE_FENTRY : BPF_TRACE_FEXIT;
		options->attach_btf_id = templates->any_function;
	}
	template->name = bpf_program__name(program);
	template->instructions = duplicate(instructions, template->count * sizeof(*instructions));
	template->functions = duplicate(options->func_info, (size_t)options->func_info_cnt *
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

int program_templates_init(struct program_templates *templates)
{
	/* Registered once and for good: libbpf 1.1 frees its table twice if it is ever emptied. */
	static int handler;
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = keep_template);

	if (handler <= 0)
		handler = libbpf_register_prog_handler("bpfgraph/", BPF_PROG_TYPE_TRACING, 0,
						       &options);
	*templates = (struct program_templates){};
	being_filled = templates;
	return handler < 0 ? handler : 0;
}

void program_templates_seal(struct program_templates *templates)
{
	if (being_filled == templates)
		being_filled = NULL;
}

void program_templates_deinit(struct program_templates *templates)
{
	struct program_template *all[] = { &templates->entry, &templates->exit,
					   &templates->session };

	program_templates_seal(templates);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		free(all[i]->instructions);
		free(all[i]->functions);
	}
}

static void bind_constant(struct bpf_insn *instruction, int placeholder, uint32_t value)
{
	if (instruction->code == (BPF_ALU | BPF_MOV | BPF_K) && instruction->imm == placeholder)
		instruction->imm = (int)value;
}

int program_load(const struct program_template *template, const struct program_target *target)
{
	struct bpf_prog_load_opts options = template->options;
	autofree struct bpf_insn *instructions =
		duplicate(template->instructions, template->count * sizeof(*instructions));

	for (size_t i = 0; i < template->count; i++) {
		bind_constant(&instructions[i], LOADED_STAMP, target->stamp);
		bind_constant(&instructions[i], LOADED_TAG, target->tag);
	}
	options.expected_attach_type = target->attach_type;
	options.attach_btf_id = target->btf_id;
	options.attach_btf_obj_fd = target->module_btf;
	return bpf_prog_load(target->attach_type == ATTACH_KPROBE_SESSION ? BPF_PROG_TYPE_KPROBE :
									    BPF_PROG_TYPE_TRACING,
			     template->name, LICENSE, instructions, template->count, &options);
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

int program_link(int program, int attach_type, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .tracing.cookie = cookie);

	return bpf_link_create(program, 0, attach_type, &options);
}

int program_link_fentry_multi(int program, int attach_type, const uint32_t *btf_ids,
			      const uint64_t *cookies, uint32_t count)
{
	return make_link(&(struct link_request){ .program = program,
						 .attach_type = attach_type,
						 .multi = { btf_ids, cookies, count } });
}

int program_link_kprobes(int program, const uint64_t *addresses, const uint64_t *cookies,
			 uint32_t count)
{
	return make_link(
		&(struct link_request){ .program = program,
					.attach_type = ATTACH_KPROBE_SESSION,
					.kprobes = { 0, count, NULL, addresses, cookies } });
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

uint64_t program_misses(int program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(program, &info, &size) ? 0 : info.recursion_misses;
}

uint64_t program_link_misses(int link)
{
	/* struct bpf_link_info, as far as kprobe_multi.missed. */
	struct {
		uint32_t type, id, program, unused;
		uint64_t addresses;
		uint32_t count, flags;
		uint64_t missed;
	} info = {};
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(link, &info, &size) ? 0 : info.missed;
}

bool program_probe_fentry_multi(void)
{
	static const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_FENTRY_MULTI);
	autoclose int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, LICENSE, nothing,
					      ARRAY_SIZE(nothing), &options);

	/* A kernel that knows the type but was built without it says EOPNOTSUPP. */
	return program >= 0 &&
	       program_link_fentry_multi(program, ATTACH_FENTRY_MULTI, NULL, NULL, 0) == -EINVAL;
}

/*
 * libbpf 1.1 looks in the modules' BTF for whatever the image lacks, and fails the load if it may
 * not list them. It tries once per object, so a search that is bound to fail uses up that try.
 */
void program_tolerate_hidden_modules(struct bpf_object *object)
{
	bpf_program__set_attach_target(bpf_object__next_program(object, NULL), 0,
				       "no such function");
}

static int print_library_log(enum libbpf_print_level level, const char *format, va_list args)
{
	return log_verbose && level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

void program_capture_library_log(void)
{
	libbpf_set_print(print_library_log);
}
