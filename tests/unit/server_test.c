/* The monitor's server on loopback, among clients that are idle or slow. */
#include "monitor/server.h"

#include <netinet/in.h>
#include <poll.h>

#include "base/file.h"
#include "unit.h"

#define HOUR (3600 * NS_PER_SECOND)
#define GIVE_UP_MS 60000
#define GET(path) "GET " path " HTTP/1.1\r\nHost: test\r\n\r\n"

struct bench {
	struct server server;
	struct sockaddr_in address;
	__u64 recording;
	ARRAY(int) sockets;
};

/* No client runs out of time unless the test says so. */
static void start(struct bench *self)
{
	autoclose int placeholder = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(self->address);

	*self = (struct bench){ .address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } } };
	setsockopt(placeholder, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	assert_int_equal(bind(placeholder, (void *)&self->address, size), 0);
	getsockname(placeholder, (void *)&self->address, &size);

	autofree char *text = must_format("127.0.0.1:%u", ntohs(self->address.sin_port));

	assert_int_equal(server_init(&self->server, text, 5000), 0);
	self->server.timeout = HOUR;
	self->server.recording = &self->recording;
	self->server.heartbeat = clock_now();
	self->recording = 1;
}

static void stop(struct bench *self)
{
	server_deinit(&self->server);
	array_each(fd, &self->sockets)
		close(*fd);
	free(self->sockets.at);
}

static int ask(struct bench *self, const char *request)
{
	int fd = *array_add(&self->sockets) = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(connect(fd, (void *)&self->address, sizeof(self->address)), 0);
	assert_int_equal(send(fd, request, strlen(request), MSG_NOSIGNAL), strlen(request));
	return fd;
}

static int status_of(int fd)
{
	char head[13] = "";

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, GIVE_UP_MS), 1);
	assert_int_equal(recv(fd, head, sizeof(head) - 1, MSG_WAITALL), sizeof(head) - 1);
	return (int)strtol(head + strlen("HTTP/1.1 "), NULL, 10);
}

static bool is_hung_up(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ fd, POLLRDHUP }, 1, milliseconds) == 1;
}

/* More than the sockets can buffer. */
static void fill_page(struct bench *self)
{
	static const struct function function = { .label = "f" };
	struct stats_readings readings = {};
	struct cgroup cgroups[4000];
	char names[ARRAY_SIZE(cgroups)][8];

	for (size_t i = 0; i < ARRAY_SIZE(cgroups); i++) {
		snprintf(names[i], sizeof(names[i]), "%04zu", i);
		cgroups[i] = (struct cgroup){ .name = names[i], .pod = "" };
		*array_add(&readings) =
			(struct stats_reading){ &function, &cgroups[i], .in_flight = 1 };
	}
	pthread_mutex_lock(&self->server.lock);
	metrics_update(&self->server.metrics, &readings, 1);
	pthread_mutex_unlock(&self->server.lock);
	free(readings.at);
}

static bool reads_whole_page(int fd)
{
	autofree char *page = must_alloc(32 << 20, 1);

	return recv(fd, page, (32 << 20) - 1, MSG_WAITALL) > 0 &&
	       strstr(page, "\nbpfgraph_cgroups 0\n");
}

TEST(server_answers_and_finishes_a_scrape_among_idle_and_slow_senders)
{
	struct bench bench;

	start(&bench);
	fill_page(&bench);

	int scrape = ask(&bench, GET("/metrics"));

	assert_int_equal(status_of(scrape), 200);
	for (int i = 0; i < 3 * MOST_CLIENTS + 16; i++)
		ask(&bench, i % 2 ? "" : "GET /hea");
	assert_int_equal(status_of(ask(&bench, GET("/healthz"))), 200);
	assert_true(is_hung_up(bench.sockets.at[1], GIVE_UP_MS));
	assert_true(reads_whole_page(scrape));
	stop(&bench);
}

TEST(server_answers_among_clients_that_do_not_read)
{
	struct bench bench;

	start(&bench);
	fill_page(&bench);
	for (int i = 0; i < MOST_CLIENTS + 8; i++) {
		bench.server.heartbeat = clock_now();
		assert_int_equal(status_of(ask(&bench, GET("/metrics"))), 200);
	}
	assert_int_equal(status_of(ask(&bench, GET("/healthz"))), 200);
	assert_true(is_hung_up(bench.sockets.at[0], GIVE_UP_MS));
	assert_true(reads_whole_page(ask(&bench, GET("/metrics"))));
	stop(&bench);
}

TEST(server_hangs_up_on_a_client_that_trickles_or_never_reads)
{
	struct bench bench;

	start(&bench);
	fill_page(&bench);

	int reader = ask(&bench, GET("/metrics")), sender = ask(&bench, "GET /");

	assert_int_equal(status_of(reader), 200);
	bench.server.timeout = 50 * NS_PER_MS;
	for (int waited = 0; !is_hung_up(sender, 10); waited += 10) {
		assert_true(waited < GIVE_UP_MS);
		send(sender, "a", 1, MSG_NOSIGNAL);
	}
	assert_true(is_hung_up(reader, GIVE_UP_MS));
	stop(&bench);
}

TEST(server_is_healthy_only_while_the_kernel_records_and_the_agent_reads)
{
	struct bench bench;

	start(&bench);
	assert_int_equal(status_of(ask(&bench, GET("/healthz"))), 200);
	bench.recording = 0;
	assert_int_equal(status_of(ask(&bench, GET("/healthz"))), 503);
	assert_int_equal(status_of(ask(&bench, GET("/metrics"))), 503);
	bench.recording = 1;
	bench.server.heartbeat -= 31 * NS_PER_SECOND;
	assert_int_equal(status_of(ask(&bench, GET("/healthz"))), 503);
	assert_int_equal(status_of(ask(&bench, GET("/metrics"))), 503);
	bench.server.heartbeat = 0;
	assert_int_equal(status_of(ask(&bench, GET("/healthz"))), 503);
	assert_int_equal(status_of(ask(&bench, GET("/metrics"))), 200);
	stop(&bench);
}

static void count_hang_up(void *connection)
{
	++*(int *)connection;
}

TEST(server_keeps_few_old_pages_for_slow_readers)
{
	struct clients clients = {};
	int hang_ups[8] = {};

	/* Two readers of each of four copies. */
	for (int i = 0; i < 8; i++)
		clients_add(&clients, &(struct client){ &hang_ups[i], 0, 1 + i / 2, 20 << 20 });
	clients_shed(&clients, 0, HOUR, count_hang_up);
	assert_memory_equal(hang_ups, ((int[8]){ 1, 1 }), sizeof(hang_ups));
	free(clients.at);
}
