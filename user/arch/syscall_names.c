/* Which system call a function is the entry point of, judged by its name alone. */
#include "arch/syscall_names.h"

#include "base/alloc.h"

#define IS_AMONG(word, list) (index_in(word, list) >= 0)

/* A trace may come from another machine. */
static const char *const entry_prefixes[] = { "__x64_sys_", "__arm64_sys_" };

/*
 * The calls whose entry point has another name than their manual page; the first for each is the
 * one that we print. Obsolete entry points have kept some of these names.
 */
static const struct renamed {
	const char *manual, *entry;
} renamed[] = {
	{ "stat", "newstat" },
	{ "lstat", "newlstat" },
	{ "fstat", "newfstat" },
	{ "newfstatat", "newfstatat" },
	{ "fstatat", "newfstatat" },
	{ "uname", "newuname" },
	{ "umount2", "umount" },
	{ "sendfile", "sendfile64" },
	{ "pread64", "pread64" },
	{ "pread", "pread64" },
	{ "pwrite64", "pwrite64" },
	{ "pwrite", "pwrite64" },
	{ "prlimit64", "prlimit64" },
	{ "prlimit", "prlimit64" },
	{ "fadvise64", "fadvise64" },
	{ "fadvise64", "fadvise64_64" },
	{ "posix_fadvise", "fadvise64" },
	{ "posix_fadvise", "fadvise64_64" },
	{ "personality", "personality" },
	{ "personality", "arm64_personality" },
};

/* The kernel has a function of each of these names, with callers of its own. */
static const char *const also_functions[] = {
	"futex_requeue",      "futex_wait",	   "futex_wake",	"getrusage",
	"migrate_pages",      "sched_getaffinity", "sched_setaffinity", "sched_setattr",
	"sched_setscheduler", "sigprocmask",	   "sync_file_range",	"timer_delete",
};

/* On x86, SYSCALL_DEFINE0() gives one function a name with each of these prefixes. */
static const char *const alias_prefixes[SYSCALL_ALIASES] = { "__x64_sys_", "__ia32_sys_",
							     "__do_sys_" };
static const char *const without_arguments[] = {
	"fork",		"getegid",	"getegid16",  "geteuid",    "geteuid16", "getgid",
	"getgid16",	"getpgrp",	"getpid",     "getppid",    "gettid",	 "getuid",
	"getuid16",	"inotify_init", "munlockall", "ni_syscall", "pause",	 "restart_syscall",
	"rt_sigreturn", "sched_yield",	"setsid",     "sgetmask",   "sync",	 "uprobe",
	"uretprobe",	"vfork",	"vhangup",
};

/* What follows `prefix` in `name`, or NULL. */
static const char *after(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static const char *entry_of(const char *name)
{
	const char *call = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(entry_prefixes) && !call; i++)
		call = after(name, entry_prefixes[i]);
	return call;
}

const char *syscall_entry_named(const char *word, size_t index)
{
	const char *wanted = after(word, "sys_") ?: word;
	size_t found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		if (strcmp(wanted, renamed[i].manual) == 0 && found++ == index)
			return renamed[i].entry;
	}
	return found || index || IS_AMONG(word, also_functions) ? NULL : wanted;
}

bool syscall_is_entered_at(const char *word, const char *name)
{
	const char *call = entry_of(name), *entry;

	for (size_t i = 0; call && (entry = syscall_entry_named(word, i)); i++) {
		if (strcmp(call, entry) == 0)
			return true;
	}
	return false;
}

const char *syscall_name_of(const char *name)
{
	const char *call = entry_of(name);

	for (size_t i = 0; i < SYSCALL_ALIASES && !call; i++) {
		const char *alias = after(name, alias_prefixes[i]);

		call = alias && IS_AMONG(alias, without_arguments) ? alias : NULL;
	}
	for (size_t i = 0; call && i < ARRAY_SIZE(renamed); i++) {
		if (strcmp(call, renamed[i].entry) == 0)
			return renamed[i].manual;
	}
	return call;
}

bool syscall_aliases(const char *name, char aliases[SYSCALL_ALIASES][SYSCALL_NAME_SIZE])
{
	const char *call = NULL;

	for (size_t i = 0; i < SYSCALL_ALIASES && !call; i++)
		call = after(name, alias_prefixes[i]);
	if (!call || !IS_AMONG(call, without_arguments))
		return false;
	for (size_t i = 0; i < SYSCALL_ALIASES; i++)
		snprintf(aliases[i], SYSCALL_NAME_SIZE, "%s%s", alias_prefixes[i], call);
	return true;
}
