/*
 * refused CASE...: makes calls that the kernel refuses. tests/guest/refusals.py says where.
 * It is linked dynamically, so that the loader's own failures are there to be told apart.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FILE_NAME "/tmp/file"
#define INET(family, text) \
	((struct sockaddr *)&(struct sockaddr_in){ family, 0, { inet_addr(text) } })
#define INET_SIZE sizeof(struct sockaddr_in)

static int tcp(void)
{
	return socket(AF_INET, SOCK_STREAM, 0);
}

static int file(void)
{
	return open(FILE_NAME, O_RDONLY);
}

static long map(size_t size, int protection, int flags, int fd)
{
	return syscall(SYS_mmap, 0, size, protection, flags, fd, 0);
}

static long bind_twice(int fd)
{
	return bind(fd, INET(AF_INET, "127.0.0.1"), INET_SIZE) ?
		       0 :
		       bind(fd, INET(AF_INET, "127.0.0.1"), INET_SIZE);
}

static long write_to(const char *path, const char *text)
{
	return write(open(path, O_WRONLY), text, strlen(text));
}

static long create_array(unsigned int key_size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = key_size;
	attr.value_size = attr.max_entries = 1;
	return syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
}

#define CASE(text, call)             \
	if (strcmp(name, text) == 0) \
	return call

static long try(const char *name)
{
	const struct sockaddr_un not_a_socket = { AF_UNIX, FILE_NAME };
	struct ifreq no_device = { .ifr_name = "nosuch" };
	const int one = 1;

	CASE("umount", umount("/usr/bin"));
	CASE("mmap-empty", map(0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1));
	CASE("mmap-no-type", map(1, PROT_READ, MAP_ANONYMOUS, -1));
	CASE("mmap-read-only", map(1, PROT_WRITE, MAP_SHARED, file()));
	CASE("open-folder", open("/tmp", O_WRONLY));
	CASE("open-exclusive", open(FILE_NAME, O_CREAT | O_EXCL, 0));
	CASE("open-link", open("/proc/self", O_NOFOLLOW));
	CASE("open-tmpfile", open("/tmp", O_TMPFILE, 0));
	CASE("option-short", setsockopt(tcp(), SOL_SOCKET, SO_REUSEADDR, &one, 1));
	CASE("option-mss", setsockopt(tcp(), SOL_TCP, TCP_MAXSEG, &one, sizeof(one)));
	CASE("option-congestion", setsockopt(tcp(), SOL_TCP, TCP_CONGESTION, "nosuch", 6));
	CASE("bind-foreign", bind(tcp(), INET(AF_INET, "192.0.2.1"), INET_SIZE));
	CASE("bind-short", bind(tcp(), INET(AF_INET, "127.0.0.1"), 4));
	CASE("bind-twice", bind_twice(tcp()));
	CASE("connect-family", connect(tcp(), INET(AF_UNIX, "127.0.0.1"), INET_SIZE));
	CASE("connect-file",
	     connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&not_a_socket, sizeof(not_a_socket)));
	CASE("ioctl-device", ioctl(tcp(), SIOCGIFFLAGS, &no_device));
	CASE("cgroup-controller", write_to("/sys/fs/cgroup/cgroup.subtree_control", "+nosuch"));
	CASE("cgroup-depth", write_to("/sys/fs/cgroup/cgroup.max.depth", "-5"));
	CASE("unshare", unshare(1));
	CASE("setns", setns(file(), 0));
	CASE("xattr-name", setxattr(FILE_NAME, "nosuch.a", "", 0, 0));
	CASE("xattr-flags", setxattr(FILE_NAME, "user.a", "", 0, 8));
	CASE("bpf-key", create_array(3));

	CASE("rmdir-mount", rmdir("/proc"));
	CASE("link-across", link("/proc/version", "/tmp/link"));
	CASE("mprotect-odd", mprotect((void *)1, 1, PROT_READ));
	CASE("epoll-file",
	     epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, file(), &(struct epoll_event){}));
	CASE("pread-before", pread(file(), no_device.ifr_name, 1, -1));
	CASE("limit-soft", setrlimit(RLIMIT_CORE, &(struct rlimit){ 2, 1 }));
	CASE("socket-family", socket(999, SOCK_STREAM, 0));
	CASE("truncate-read-only", ftruncate(file(), 0));
	CASE("dup-itself", dup3(0, 0, 0));
	CASE("priority", sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 200 }));
	return 0;
}

int main(int argc, char **argv)
{
	int status = 0;

	for (int i = 1; i < argc; i++) {
		if (try(argv[i]) < 0) {
			perror(argv[i]);
			status = 1;
		}
	}
	return status;
}
