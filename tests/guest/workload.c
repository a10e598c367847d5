/*
 * Programs that make a known number of kernel calls. It is linked statically, so that no loader
 * adds calls of its own.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define check(call) checked((long)(call), #call)

static char **operands;

static long checked(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static long number(int index)
{
	return strtol(operands[index], NULL, 0);
}

static void pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(sched_setaffinity(tid, sizeof(set), &set));
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	check(-pthread_create(&thread, &small, body, argument));
	return thread;
}

static int small_file(void)
{
	int file = (int)check(memfd_create("small", 0));

	check(write(file, "contents", 8));
	return file;
}

static void read_times(int file, long times)
{
	char byte;

	while (times--)
		check(pread(file, &byte, 1, 0));
}

/* COUNT: that many reads of a tmpfs file. */
static void reads(void)
{
	read_times(small_file(), number(0));
}

/* COUNT ROUNDS: prints the nanoseconds that a call of `body` takes, in the quickest round. */
static void time_rounds(void (*body)(void))
{
	uint64_t best = UINT64_MAX;

	for (long round = 0; round < number(1); round++) {
		usleep(50000); /* for whoever reads the trace */

		uint64_t start = now();

		for (long times = number(0); times--;)
			body();

		uint64_t taken = now() - start;

		best = taken < best ? taken : best;
	}
	printf("%.2f\n", (double)best / (double)number(0));
}

static int timed_file;

static void read_once(void)
{
	read_times(timed_file, 1);
}

static void timed_reads(void)
{
	timed_file = small_file();
	time_rounds(read_once);
}

/* Runs `body` in as many child processes as the first operand says, spread evenly over two CPUs. */
static void on_both_cpus(void (*body)(void))
{
	for (int task = 0; task < number(0); task++) {
		if (check(fork()) == 0) {
			pin(0, task % 2);
			body();
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static void read_count_times(void)
{
	read_times(small_file(), number(1));
}

/* TASKS COUNT: that many processes, each with COUNT reads. */
static void busy(void)
{
	on_both_cpus(read_count_times);
}

#define PIPES 200

static void poll_pipes(void)
{
	static struct pollfd pipes[PIPES];

	for (int i = 0, ends[2]; i < PIPES && !pipes[i].events; i++) {
		check(pipe(ends));
		pipes[i] = (struct pollfd){ ends[0], POLLIN };
	}
	check(poll(pipes, PIPES, 0));
}

static void timed_polls(void)
{
	time_rounds(poll_pipes);
}

static void poll_count_times(void)
{
	for (long times = number(1); times--;)
		poll_pipes();
}

/* TASKS COUNT: that many processes, each of which polls 200 pipes COUNT times. */
static void pollers(void)
{
	on_both_cpus(poll_count_times);
}

/* COUNT POLLS: from CPU 0, sends that many datagrams to loopback, and polls pipes between them. */
static void datagrams(void)
{
	struct sockaddr_in address = { AF_INET, htons(7777), { htonl(INADDR_LOOPBACK) } };
	int endpoint = (int)check(socket(AF_INET, SOCK_DGRAM, 0));

	pin(0, 0);
	check(bind(endpoint, (void *)&address, sizeof(address)));
	for (long times = number(0); times--;) {
		poll_count_times();
		check(sendto(endpoint, "", 1, 0, (void *)&address, sizeof(address)));
	}
	usleep(300000);
}

/* COUNT: that many short-lived children, ten at a time, each with one read. */
static void forks(void)
{
	int file = small_file();

	for (long started = 0; started < number(0); started++) {
		if (started >= 10)
			check(wait(NULL));
		if (check(fork()) == 0) {
			read_times(file, 1);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static void *read_in_thread(void *times)
{
	read_times(small_file(), (long)times);
	return NULL;
}

/* One read in this thread, two in a second thread, four in a child and eight in its child. */
static void family(void)
{
	read_times(small_file(), 1);
	pthread_join(start_thread(read_in_thread, (void *)2), NULL);
	for (long times = 4; times <= 8 && check(fork()) == 0; times *= 2)
		read_times(small_file(), times);
	wait(NULL);
}

static void await(const char *path)
{
	while (access(path, F_OK) != 0)
		usleep(20000);
}

static void *second_waiter(void *unused)
{
	prctl(PR_SET_NAME, "second");
	printf("%d %d\n", getpid(), gettid());
	fflush(stdout);
	await(operands[0]);
	return read_in_thread((void *)5);
}

/* PATH: prints its two thread ids; once PATH exists, the first reads 3 times and "second" 5. */
static void waiters(void)
{
	pthread_t second = start_thread(second_waiter, NULL);

	await(operands[0]);
	read_times(small_file(), 3);
	pthread_join(second, NULL);
}

/* NAME COUNT: one read under its own name, then COUNT under NAME. */
static void renamed(void)
{
	int file = small_file();

	read_times(file, 1);
	check(prctl(PR_SET_NAME, operands[0]));
	read_times(file, number(1));
}

static int channel[2];

static void *move_then_wake(void *sleeper)
{
	usleep(300000);
	pin((pid_t)(long)sleeper, 1);
	check(write(channel[1], "", 1));
	return NULL;
}

/* One read that falls asleep on CPU 0 and wakes on CPU 1, 300 ms later. */
static void migrate(void)
{
	char byte;

	check(pipe(channel));
	pin(0, 0);
	start_thread(move_then_wake, (void *)(long)getpid());
	check(read(channel[0], &byte, 1));
}

static void *exec_reads(void *unused)
{
	usleep(100000);
	check(execl("/proc/self/exe", "workload", "reads", "3", NULL));
	return NULL;
}

/* The leader sleeps in a read while a second thread execs a program that reads 3 times. */
static void thread_exec(void)
{
	char byte;

	check(pipe(channel));
	start_thread(exec_reads, NULL);
	check(read(channel[0], &byte, 1));
}

/* One read that keeps the CPU for many timer ticks. */
static void long_read(void)
{
	const size_t size = 128 << 20;
	void *buffer = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(read((int)check(open("/dev/zero", O_RDONLY)), buffer, size));
}

/* COUNT: round trips over loopback TCP, in one thread. Each write is delivered in a softirq. */
static void tcp(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = (int)check(socket(AF_INET, SOCK_STREAM, 0));
	int client = (int)check(socket(AF_INET, SOCK_STREAM, 0));
	char byte = 0;

	check(bind(listener, (void *)&address, size));
	check(listen(listener, 1));
	check(getsockname(listener, (void *)&address, &size));
	check(connect(client, (void *)&address, size));

	int server = (int)check(accept(listener, NULL, NULL));

	for (long trips = number(0); trips--;) {
		check(send(client, &byte, 1, 0));
		check(recv(server, &byte, 1, 0));
		check(send(server, &byte, 1, 0));
		check(recv(client, &byte, 1, 0));
	}
}

/* PATH COUNT: opens, reads and closes a file. */
static void opens(void)
{
	for (long times = number(1); times--;) {
		int file = (int)check(openat(AT_FDCWD, operands[0], O_RDONLY));

		read_times(file, 1);
		close(file);
	}
}

static void *sleep_in_read(void *unused)
{
	char byte;

	check(read(channel[0], &byte, 1));
	return NULL;
}

/* COUNT: that many threads, all asleep in one read each at the same time. */
static void sleepers(void)
{
	long count = number(0);
	pthread_t *threads = calloc(count, sizeof(*threads));

	check(pipe(channel));
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(sleep_in_read, NULL);
	usleep(500000);
	close(channel[1]);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void *sleep_in_long_read(void *unused)
{
	char bytes[77];

	check(read(channel[0], bytes, sizeof(bytes)));
	return NULL;
}

/* PATH: a thread sleeps in one read of 77 bytes until PATH exists. */
static void sleeper(void)
{
	check(pipe(channel));

	pthread_t thread = start_thread(sleep_in_long_read, NULL);

	await(operands[0]);
	close(channel[1]);
	pthread_join(thread, NULL);
}

static void *write_late(void *unused)
{
	usleep(700000);
	check(write(channel[1], "", 1));
	return NULL;
}

/* 2,000 reads of a pipe. The 501st and the 1,501st ask for 2 and 3 bytes, and wait 700 ms. */
static void slow_reads(void)
{
	char bytes[3];

	check(pipe(channel));
	for (int i = 0; i < 2000; i++) {
		if (i % 1000 == 500)
			start_thread(write_late, NULL);
		else
			check(write(channel[1], "", 1));
		check(read(channel[0], bytes, i % 1000 == 500 ? 2 + i / 1000 : 1));
	}
}

/* COUNT: that many times, chains five epoll files. The kernel checks each link by recursion. */
static void nested_epolls(void)
{
	for (long times = number(0); times--;) {
		int files[5];

		for (int i = 0; i < 5; i++) {
			files[i] = (int)check(epoll_create1(0));
			if (i)
				check(epoll_ctl(files[i], EPOLL_CTL_ADD, files[i - 1],
						&(struct epoll_event){ EPOLLIN }));
		}
		for (int i = 0; i < 5; i++)
			close(files[i]);
	}
}

/* System calls whose arguments and results the tests know. */
static void values(void)
{
	/* The upper half of an int's register is garbage that must not show. */
	syscall(SYS_openat, 0x12345678ffffff9cL, "/no/such \"file\"\n\033[m", O_RDONLY, 0);
	check(openat(AT_FDCWD, "/dev/null", O_RDONLY));
	check(syscall(SYS_mmap, 0x7e0000000000L, 0x3000, PROT_READ,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1L, 0));
	check(syscall(SYS_pread64, small_file(), 0x7e0000000000L, 0, 5));
	check(nice(-1) + 20);
	check(setuid(1000));
	if (nice(-1) != -1)
		errx(1, "an unprivileged user raised its priority");
}

/* 60 writes, of which tests/guest/test_expressions.py has a model. Each buffer begins with 0 and 1.
 */
static void writes(void)
{
	char long_name[256] = "/tmp/";
	static char bytes[64];
	int files[4];

	memset(long_name + strlen(long_name), 'n', 200);
	files[0] = (int)check(open("/tmp/a.log", O_WRONLY | O_CREAT, 0644));
	files[1] = (int)check(open("/tmp/b.txt", O_RDWR | O_CREAT | O_NOATIME, 0600));
	memcpy(long_name + strlen(long_name), ".log", sizeof(".log"));
	files[2] = (int)check(open(long_name, O_WRONLY | O_CREAT, 0644));
	files[3] = (int)check(open("/tmp/a.log", O_RDONLY));
	bytes[1] = 1;
	for (int i = 0; i < 60; i++) {
		pin(0, i >= 20);
		if (i == 30)
			check(prctl(PR_SET_NAME, "second"));
		if (i == 45)
			check(setuid(1000));
		syscall(SYS_pwrite64, files[i % 4], bytes, i * 7 % 23 + 2, i * 1000);
	}
}

/* Connects twice to port 8080 and is refused three times at 8081, by IPv4; then once by IPv6. */
static void connects(void)
{
	struct sockaddr_in address = { AF_INET, htons(8080), { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 other = { AF_INET6, htons(8082), 0, IN6ADDR_LOOPBACK_INIT };
	int listener = (int)check(socket(AF_INET, SOCK_STREAM, 0));

	check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	check(bind(listener, (void *)&address, sizeof(address)));
	check(listen(listener, 5));
	for (int i = 0; i < 5; i++) {
		address.sin_port = htons(i < 2 ? 8080 : 8081);
		syscall(SYS_connect, socket(AF_INET, SOCK_STREAM, 0), &address, sizeof(address));
	}
	syscall(SYS_connect, socket(AF_INET6, SOCK_STREAM, 0), &other, sizeof(other));
}

/* COUNT: that many opens that work, and 64 that fail: half of them spread out, half in a row. */
static void needles(void)
{
	for (long i = 0; i < number(0); i++) {
		close((int)check(open("/dev/null", O_RDONLY)));
		for (int bad = i == number(0) / 2 ? 32 : 0; bad--;)
			open("/dev/missing", O_RDONLY);
		if (i % (number(0) / 32) == 1)
			open("/dev/missing", O_RDONLY);
	}
}

/* COUNT: that many polls of one file that return at once, and 64 of none that take 30 ms. */
static void slow_needles(void)
{
	struct pollfd file = { small_file(), POLLIN };

	for (long i = 0; i < number(0); i++) {
		check(ppoll(&file, 1, &(struct timespec){}, NULL));
		if (i % (number(0) / 64) == 1)
			check(ppoll(NULL, 0, &(struct timespec){ 0, 30000000 }, NULL));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int operands;
		void (*run)(void);
	} workloads[] = {
		{ "reads", 1, reads },
		{ "timed-reads", 2, timed_reads },
		{ "timed-polls", 2, timed_polls },
		{ "busy", 2, busy },
		{ "pollers", 2, pollers },
		{ "datagrams", 2, datagrams },
		{ "forks", 1, forks },
		{ "family", 0, family },
		{ "waiters", 1, waiters },
		{ "renamed", 2, renamed },
		{ "migrate", 0, migrate },
		{ "thread-exec", 0, thread_exec },
		{ "long-read", 0, long_read },
		{ "tcp", 1, tcp },
		{ "opens", 2, opens },
		{ "sleepers", 1, sleepers },
		{ "slow-reads", 0, slow_reads },
		{ "nested-epolls", 1, nested_epolls },
		{ "values", 0, values },
		{ "sleeper", 1, sleeper },
		{ "writes", 0, writes },
		{ "connects", 0, connects },
		{ "needles", 1, needles },
		{ "slow-needles", 1, slow_needles },
	};

	operands = argv + 2;
	for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++) {
		if (argc == 2 + workloads[i].operands && strcmp(argv[1], workloads[i].name) == 0) {
			workloads[i].run();
			return 0;
		}
	}
	errx(2, "no such workload; see tests/guest/workload.c");
}
