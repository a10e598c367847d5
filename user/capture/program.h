/* Loads the entry and exit programs as often as the links need them, and makes those links. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdbool.h>

/* Attach types that are newer than the headers we build with. */
#define ATTACH_KPROBE_SESSION 56
#define ATTACH_FENTRY_MULTI 59
#define ATTACH_FEXIT_MULTI 60

/* A program as libbpf relocated it. It refers to its object's maps, and must not outlast them. */
struct program_template {
	struct bpf_prog_load_opts options;
	struct bpf_insn *instructions;
	size_t count;
	void *functions;
	const char *name;
};

struct program_templates {
	struct program_template entry, exit, session;
	/* To be set before loading: BTF ids in the kernel image. */
	uint32_t any_function;
	uint32_t session_is_return;
	uint32_t session_cookie;
};

/*
 * Makes libbpf fill `templates` when it next loads programs from "bpfgraph/" sections. Call it
 * before opening their object.
 */
int program_templates_init(struct program_templates *templates);
/* Ends that, so that other templates can be made; these stay valid. */
void program_templates_seal(struct program_templates *templates);
void program_templates_deinit(struct program_templates *templates);

/* What one load of a template is for. */
struct program_target {
	int attach_type;
	uint32_t btf_id;
	int module_btf; /* 0 for the image */
	uint32_t tag; /* for LOADED_TAG */
	uint32_t stamp; /* for LOADED_STAMP */
};

/* All return a descriptor or a negative errno, and do not log. */
int program_load(const struct program_template *template, const struct program_target *target);
int program_link(int program, int attach_type, uint64_t cookie);
int program_link_fentry_multi(int program, int attach_type, const uint32_t *btf_ids,
			      const uint64_t *cookies, uint32_t count);
int program_link_kprobes(int program, const uint64_t *addresses, const uint64_t *cookies,
			 uint32_t count);
int program_open_module_btf(const char *module);

/* How often the recursion guard has skipped a program. */
uint64_t program_misses(int program);
/* How often a kprobe link has let a call pass without running its program. */
uint64_t program_link_misses(int link);

bool program_probe_fentry_multi(void);

/* Lets an opened object load without CAP_SYS_ADMIN, although it names symbols that may be absent.
 */
void program_tolerate_hidden_modules(struct bpf_object *object);

/* Shows libbpf's warnings, and with them the verifier's, only under --verbose. */
void program_capture_library_log(void);
