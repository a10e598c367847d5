/* Decides how --pretty writes each parameter and result. A new notation is a row of `rules`. */
#include "kernel/notations.h"

#include <fnmatch.h>

#include "arch/syscall_names.h"
#include "model/constants.h"

#define MOST_GFP_FLAGS 128
#define FLAG_NAME_SIZE 48

/* Stands for the running kernel's, whose bits change from one release to the next. */
static const struct enumeration gfp_flags;

/*
 * The first rule holds whose three patterns all match; NULL matches anything. They are ksh's, as
 * fnmatch() has them. A system call goes by its manual's name.
 */
static const struct rule {
	const char *types, *parameters, *functions;
	enum notation notation;
	const struct enumeration *names;
} rules[] = {
	{ "gfp_t", NULL, NULL, NOTATION_FLAGS, &gfp_flags },
	{ "?(u|__kernel_)mode_t", NULL, NULL, NOTATION_OCTAL },
	{ NULL, "mask", "umask", NOTATION_OCTAL },
	{ NULL, "flags",
	  "@(open|openat|open_by_handle_at|do_sys_open|filp_open|file_open_@(name|root)|"
	  "dentry_open|kernel_file_open|alloc_empty_file*|alloc_file_pseudo*|anon_inode_getf@(d|"
	  "ile))",
	  NOTATION_FLAGS, &open_flags },
	{ NULL, "@(open_flag?(s)|oflag)", NULL, NOTATION_FLAGS, &open_flags },
	{ NULL, "prot", "@(?(pkey_)mprotect|do_mprotect_pkey|*mmap*)", NOTATION_FLAGS,
	  &protection_flags },
	{ NULL, "flag?(s)", "@(mmap|ksys_mmap_pgoff|vm_mmap?(_pgoff)|do_mmap|security_mmap_file)",
	  NOTATION_FLAGS, &mmap_flags },
	{ NULL, "@(clone|unshare)_flags", NULL, NOTATION_FLAGS, &clone_flags },
	{ NULL, "flags", "@(setns|copy_namespaces)", NOTATION_FLAGS, &clone_flags },
	{ NULL, "flags", "@(mount|do_mount|path_mount|security_sb_mount)", NOTATION_FLAGS,
	  &mount_flags },
	{ NULL, "sig?(no|nr|num)", NULL, NOTATION_NAMED, &signal_names },
	{ NULL, "family", "@(socket?(pair)|__sys_socket*|*sock_create*)", NOTATION_NAMED,
	  &address_families },
	{ "@(?(__kernel_|compat_)size_t|?(__kernel_)@(uid|gid|pid)?(32)_t|sector_t|blkcnt_t)", NULL,
	  NULL, NOTATION_DECIMAL },
	{ NULL,
	  "@(*fd|fd_*|fildes|?(n)fds|*len?(gth)|*size|*count|cnt|*bytes|n|nr|nr_*|*_nr|num|num_*|"
	  "order|cpu)",
	  NULL, NOTATION_DECIMAL },
};

static bool matches(const char *pattern, const char *name)
{
	return !pattern || fnmatch(pattern, name ?: "", FNM_EXTMATCH) == 0;
}

/* The table behind printk's %pGg: pairs of a mask and a name, the combinations first. */
static const struct enumeration *read_gfp_flags(const struct notations *self)
{
	const struct probes *probes = &self->kernel->probes;
	struct enumeration *flags =
		code_alloc(self->code, sizeof(*flags) + MOST_GFP_FLAGS * sizeof(flags->values[0]));

	for (uint64_t row = kernel_address_of(self->kernel, "gfpflag_names");
	     row && flags->count < MOST_GFP_FLAGS; row += 2 * sizeof(uint64_t)) {
		uint64_t mask = probes_word(probes, row),
			 text = probes_word(probes, row + sizeof(mask));
		char name[FLAG_NAME_SIZE] = "";

		if (!text || probes_read(probes, text, name, sizeof(name) - 1))
			break;
		if (mask)
			flags->values[flags->count++] =
				(struct enumerator){ code_name(self->code, name), (int64_t)mask };
	}
	return flags;
}

static void choose(struct notations *self, struct value_type *type, const char *type_name,
		   const char *parameter, const char *function)
{
	const struct rule *rule = rules;

	if ((type->kind != TYPE_SIGNED && type->kind != TYPE_UNSIGNED) ||
	    type->size > sizeof(uint64_t))
		return;
	while (rule < rules + ARRAY_SIZE(rules) &&
	       !(matches(rule->types, type_name) && matches(rule->parameters, parameter) &&
		 matches(rule->functions, function)))
		rule++;
	if (rule == rules + ARRAY_SIZE(rules))
		return;
	if (rule->names == &gfp_flags && !self->gfp_flags)
		self->gfp_flags = read_gfp_flags(self);
	type->notation = rule->notation;
	type->enumeration = rule->names == &gfp_flags ? self->gfp_flags : rule->names;
}

static enum notation notation_of_pointer(const struct parameter *parameter)
{
	if (parameter->fetch >= FETCH_RECIPE || strcmp(parameter->type_name, FUNCTION_TYPE) == 0)
		return NOTATION_DESCRIBED;
	if (parameter->fetch == FETCH_FILE || parameter->fetch == FETCH_PATH)
		return NOTATION_PATH;
	return parameter->fetch ? NOTATION_STRING : NOTATION_PLAIN;
}

void notations_choose(struct notations *self, const struct function *function)
{
	struct prototype *prototype = (struct prototype *)function->prototype;
	const char *name = syscall_name_of(function->name) ?: function->name;

	if (prototype)
		choose(self, &prototype->result, prototype->result_name, "", "");
	for (; prototype; prototype = (struct prototype *)prototype->syscall) {
		for (uint32_t i = 0; i < prototype->count; i++) {
			struct parameter *parameter = &prototype->parameters[i];

			if (parameter->type.kind == TYPE_POINTER)
				parameter->type.notation = notation_of_pointer(parameter);
			choose(self, &parameter->type, parameter->type_name, parameter->name, name);
		}
	}
}
