/*
 * Loads programs as often as their links need them. A fentry program is loaded for
 * one function, and libbpf loads each program once, so we keep its instructions and do the rest.
 */
#pragma once

#include "kernel/libbpf_compat.h"
#include "kernel/optimiser.h"
#include "symbols/kernel_btf.h"

/* A program's section is "bpfgraph/" and the name of its role. */
enum program_role {
	PROGRAM_ENTRY, /* these two run in a trampoline */
	PROGRAM_EXIT,
	PROGRAM_SESSION, /* these three by kprobe.multi */
	PROGRAM_KPROBE_ENTRY,
	PROGRAM_KPROBE_EXIT,
	PROGRAM_TIMER, /* as an hrtimer expires */
	PROGRAM_TRIGGER, /* at an entry, for --snapshot-on */
	PROGRAM_KPROBE_TRIGGER,
	PROGRAM_ROLES
};

/* A program as libbpf relocated it. It refers to its object's maps, and must not outlast them. */
struct program_template {
	struct bpf_prog_load_opts options;
	struct bpf_insn *instructions;
	size_t count;
	void *functions;
	const char *name;
};

struct program_templates {
	struct program_template of[PROGRAM_ROLES];
	const struct kernel_btf *types;
	struct constant_map constants; /* the object's .rodata */
};

/* Call it before opening an object that has programs in "bpfgraph/" sections. */
int program_templates_init(void);
/* Loads that object. Those programs are only kept, so the verifier has not seen them. */
int program_templates_load(struct program_templates *templates, const struct kernel_btf *types,
			   struct bpf_object_skeleton *skeleton);
void program_templates_deinit(struct program_templates *templates);

/* What one load of a template is for. From `tag` on, these replace abi.h's LOADED_ constants. */
struct program_target {
	bool multi; /* a fentry.multi link */
	uint32_t btf_id;
	int module_btf; /* 0 for the image */
	uint32_t tag;
	uint32_t program_id;
	uint32_t preempt_share, exit_share;
	bool count_by_address;
};

/* The functions of one link. A trampoline's has their BTF ids, and a kprobe's their addresses. */
struct link_targets {
	bool multi;
	uint32_t count;
	const uint64_t *cookies;
	const uint32_t *btf_ids;
	const uint64_t *addresses;
};

/* These return a descriptor or a negative errno. Under --verbose, a failed load shows its log. */
int program_load(const struct program_templates *templates, enum program_role role,
		 const struct program_target *target);
int program_link(int program, enum program_role role, const struct link_targets *targets);
int program_open_module_btf(const char *module);

/* How often the kernel has skipped a program that was already running. Does not log. */
int program_misses(int program, uint64_t *misses);
