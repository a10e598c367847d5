/* The names of constants that are macros in the kernel, with the values of its own headers. */
#include "model/constants.h"

#include <linux/mman.h>
#include <linux/mount.h>
#include <linux/sched.h>

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "arch/arch.h"

#define NAME(name)          \
	{                   \
#name, name \
	}
#define FIELD(name, mask)         \
	{                         \
#name, name, mask \
	}
#define SIGNAL(name)                 \
	{                            \
#name, name, CSIGNAL \
	}
#define ENUMERATION(...)                                                                  \
	{                                                                                 \
		sizeof((struct enumerator[]){ __VA_ARGS__ }) / sizeof(struct enumerator), \
		{                                                                         \
			__VA_ARGS__                                                       \
		}                                                                         \
	}

/* clang-format off */
#define SIGNALS \
	SIGNAL(SIGHUP), SIGNAL(SIGINT), SIGNAL(SIGQUIT), SIGNAL(SIGILL), SIGNAL(SIGTRAP), \
	SIGNAL(SIGABRT), SIGNAL(SIGBUS), SIGNAL(SIGFPE), SIGNAL(SIGKILL), SIGNAL(SIGUSR1), \
	SIGNAL(SIGSEGV), SIGNAL(SIGUSR2), SIGNAL(SIGPIPE), SIGNAL(SIGALRM), SIGNAL(SIGTERM), \
	SIGNAL(SIGSTKFLT), SIGNAL(SIGCHLD), SIGNAL(SIGCONT), SIGNAL(SIGSTOP), SIGNAL(SIGTSTP), \
	SIGNAL(SIGTTIN), SIGNAL(SIGTTOU), SIGNAL(SIGURG), SIGNAL(SIGXCPU), SIGNAL(SIGXFSZ), \
	SIGNAL(SIGVTALRM), SIGNAL(SIGPROF), SIGNAL(SIGWINCH), SIGNAL(SIGIO), SIGNAL(SIGPWR), \
	SIGNAL(SIGSYS)

const struct enumeration signal_names = ENUMERATION(SIGNALS);

/* The C library has O_LARGEFILE as 0, and the kernel sets its own in every file. */
const struct enumeration open_flags = ENUMERATION(
	FIELD(O_RDONLY, O_ACCMODE), FIELD(O_WRONLY, O_ACCMODE), FIELD(O_RDWR, O_ACCMODE),
	NAME(O_CREAT), NAME(O_EXCL), NAME(O_NOCTTY), NAME(O_TRUNC), NAME(O_APPEND),
	NAME(O_NONBLOCK), NAME(O_SYNC), NAME(O_DSYNC), NAME(O_ASYNC), NAME(O_DIRECT),
	{ "O_LARGEFILE", KERNEL_O_LARGEFILE }, NAME(O_TMPFILE), NAME(O_DIRECTORY), NAME(O_NOFOLLOW),
	NAME(O_NOATIME), NAME(O_CLOEXEC), NAME(O_PATH));

const struct enumeration protection_flags = ENUMERATION(
	FIELD(PROT_NONE, PROT_READ | PROT_WRITE | PROT_EXEC), NAME(PROT_READ), NAME(PROT_WRITE),
	NAME(PROT_EXEC), NAME(PROT_GROWSDOWN), NAME(PROT_GROWSUP));

const struct enumeration mmap_flags = ENUMERATION(
	FIELD(MAP_SHARED, MAP_TYPE), FIELD(MAP_PRIVATE, MAP_TYPE),
	FIELD(MAP_SHARED_VALIDATE, MAP_TYPE), NAME(MAP_FIXED), NAME(MAP_ANONYMOUS),
	NAME(MAP_GROWSDOWN), NAME(MAP_DENYWRITE), NAME(MAP_EXECUTABLE), NAME(MAP_LOCKED),
	NAME(MAP_NORESERVE), NAME(MAP_POPULATE), NAME(MAP_NONBLOCK), NAME(MAP_STACK),
	NAME(MAP_HUGETLB), NAME(MAP_SYNC), NAME(MAP_FIXED_NOREPLACE));

/* In clone(2), the low byte is the signal of the child's exit. */
const struct enumeration clone_flags = ENUMERATION(
	NAME(CLONE_VM), NAME(CLONE_FS), NAME(CLONE_FILES), NAME(CLONE_SIGHAND), NAME(CLONE_PIDFD),
	NAME(CLONE_PTRACE), NAME(CLONE_VFORK), NAME(CLONE_PARENT), NAME(CLONE_THREAD),
	NAME(CLONE_NEWNS), NAME(CLONE_SYSVSEM), NAME(CLONE_SETTLS), NAME(CLONE_PARENT_SETTID),
	NAME(CLONE_CHILD_CLEARTID), NAME(CLONE_DETACHED), NAME(CLONE_UNTRACED),
	NAME(CLONE_CHILD_SETTID), NAME(CLONE_NEWCGROUP), NAME(CLONE_NEWUTS), NAME(CLONE_NEWIPC),
	NAME(CLONE_NEWUSER), NAME(CLONE_NEWPID), NAME(CLONE_NEWNET), NAME(CLONE_IO),
	NAME(CLONE_CLEAR_SIGHAND), NAME(CLONE_INTO_CGROUP), SIGNALS, NAME(CLONE_NEWTIME));

const struct enumeration mount_flags = ENUMERATION(
	{ "MS_MGC_VAL", (uint32_t)MS_MGC_VAL, (uint32_t)MS_MGC_MSK }, NAME(MS_RDONLY),
	NAME(MS_NOSUID), NAME(MS_NODEV), NAME(MS_NOEXEC), NAME(MS_SYNCHRONOUS), NAME(MS_REMOUNT),
	NAME(MS_MANDLOCK), NAME(MS_DIRSYNC), NAME(MS_NOSYMFOLLOW), NAME(MS_NOATIME),
	NAME(MS_NODIRATIME), NAME(MS_BIND), NAME(MS_MOVE), NAME(MS_REC), NAME(MS_SILENT),
	NAME(MS_POSIXACL), NAME(MS_UNBINDABLE), NAME(MS_PRIVATE), NAME(MS_SLAVE), NAME(MS_SHARED),
	NAME(MS_RELATIME), NAME(MS_KERNMOUNT), NAME(MS_I_VERSION), NAME(MS_STRICTATIME),
	NAME(MS_LAZYTIME));

const struct enumeration address_families = ENUMERATION(
	NAME(AF_UNSPEC), NAME(AF_UNIX), NAME(AF_INET), NAME(AF_INET6), NAME(AF_NETLINK),
	NAME(AF_PACKET), NAME(AF_BLUETOOTH), NAME(AF_ALG), NAME(AF_VSOCK), NAME(AF_XDP));

static const struct enumeration others = ENUMERATION(
	{ "NULL", 0 }, { "false", 0 }, { "true", 1 }, NAME(AT_FDCWD), NAME(O_ACCMODE), NAME(S_IFMT),
	NAME(S_IFSOCK), NAME(S_IFLNK), NAME(S_IFREG), NAME(S_IFBLK), NAME(S_IFDIR), NAME(S_IFCHR),
	NAME(S_IFIFO), NAME(SEEK_SET), NAME(SEEK_CUR), NAME(SEEK_END), NAME(SOL_SOCKET));
/* clang-format on */

bool enumeration_find(const struct enumeration *enumeration, const char *name, int64_t *value)
{
	for (uint32_t i = 0; enumeration && i < enumeration->count; i++) {
		if (strcmp(enumeration->values[i].name, name) == 0) {
			*value = enumeration->values[i].value;
			return true;
		}
	}
	return false;
}

bool constant_find(const char *name, int64_t *value)
{
	static const struct enumeration *const all[] = {
		&others,      &open_flags,  &protection_flags, &mmap_flags,
		&clone_flags, &mount_flags, &address_families,
	};
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(all) && !found; i++)
		found = enumeration_find(all[i], name, value);
	return found;
}
