/*
 * Preloaded into bpfgraph, makes some kinds of link seem to attach and never run, as on a kernel
 * with a fault that we have not met. BROKEN_LINKS lists their attach types, as in ",25,56,".
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long args[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);

	long result = real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	char type[16];

	if (number != SYS_bpf || args[0] != BPF_LINK_CREATE || result < 0)
		return result;
	snprintf(type, sizeof(type), ",%u,", ((union bpf_attr *)args[1])->link_create.attach_type);
	if (!strstr(getenv("BROKEN_LINKS") ?: "", type))
		return result;
	close((int)result);
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}
