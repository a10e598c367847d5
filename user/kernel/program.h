/*
 * Loads the entry and exit programs as often as the links need them. A fentry program is loaded for
 * one function, and libbpf loads each program once, so we keep its instructions and do the rest.
 */
#pragma once

#include "kernel/libbpf_compat.h"
#include "symbols/kernel_btf.h"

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
	const struct kernel_btf *types;
};

/* Call it before opening an object that has programs in "bpfgraph/" sections. */
int program_templates_init(void);
/* Loads that object, and keeps those programs. */
int program_templates_load(struct program_templates *templates, const struct kernel_btf *types,
			   struct bpf_object_skeleton *skeleton);
void program_templates_deinit(struct program_templates *templates);

/* What one load of a template is for. */
struct program_target {
	int attach_type;
	uint32_t btf_id;
	int module_btf; /* 0 for the image */
	uint32_t tag; /* for LOADED_TAG */
	uint32_t program_id; /* for LOADED_PROGRAM_ID */
};

/* These return a descriptor or a negative errno. Under --verbose, a failed load shows its log. */
int program_load(const struct program_template *template, const struct program_target *target);
int program_link(int program, int attach_type, uint64_t cookie);
int program_open_module_btf(const char *module);

/* How often the kernel has skipped a program that was already running. Does not log. */
int program_misses(int program, uint64_t *misses);
