/* Serves /metrics and /healthz from a thread of its own. */
#include "monitor/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/thread.h"

#define REQUEST_TIMEOUT (10 * NS_PER_SECOND)
#define LONGEST_SILENCE (30 * NS_PER_SECOND)
#define TICK_MS 500

static struct MHD_Response *as_text(struct MHD_Response *response)
{
	if (response)
		MHD_add_response_header(response, "Content-Type",
					"text/plain; version=0.0.4; charset=utf-8");
	return response;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned int status, const char *text)
{
	struct MHD_Response *response = as_text(MHD_create_response_from_buffer(
		strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT));

	if (!response)
		return MHD_NO;

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

/* libmicrohttpd counts references, so clients that are reading the page keep it. */
static void drop_page(struct server *self)
{
	if (self->page)
		MHD_destroy_response(self->page);
	self->page = NULL;
}

static void compose_page(struct server *self)
{
	char *text = NULL;
	FILE *out = open_memstream(&text, &self->page_size);

	if (!out)
		return;
	metrics_print(&self->metrics, out);
	if (fclose(out) == 0)
		self->page = as_text(MHD_create_response_from_buffer(self->page_size, text,
								     MHD_RESPMEM_MUST_FREE));
	if (!self->page)
		free(text);
	self->page_update = self->metrics.updates;
	self->pages++;
}

/* All clients get one copy until the next update, so their number costs little time or memory. */
static enum MHD_Result send_page(struct server *self, struct MHD_Connection *connection, bool body)
{
	pthread_mutex_lock(&self->lock);
	if (self->page_update != self->metrics.updates)
		drop_page(self);
	if (!self->page)
		compose_page(self);
	if (self->page && body)
		metrics_note_scrape(&self->metrics);
	pthread_mutex_unlock(&self->lock);
	if (!self->page)
		return MHD_NO;
	self->page_sent = clock_now();
	clients_renew(&self->clients, &(struct client){ connection, self->page_sent, self->pages,
							self->page_size });
	return MHD_queue_response(connection, MHD_HTTP_OK, self->page);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
			      void **state)
{
	struct server *self = context;
	const volatile __u64 *recording = self->recording;
	uint64_t last = self->heartbeat;
	bool collecting = recording && *recording && last && clock_now() - last < LONGEST_SILENCE;
	bool get = strcmp(method, "GET") == 0, health = strcmp(url, "/healthz") == 0;

	if (!get && strcmp(method, "HEAD") != 0)
		return say(connection, MHD_HTTP_NOT_IMPLEMENTED, "only GET and HEAD\n");
	if (!health && strcmp(url, "/metrics") != 0)
		return say(connection, MHD_HTTP_NOT_FOUND,
			   "there are only /metrics and /healthz\n");
	/* Once collection has stalled, refuse: frozen counters would look like a quiet host. */
	if (!collecting && (health || last))
		return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not collecting\n");
	return health ? say(connection, MHD_HTTP_OK, "ok\n") : send_page(self, connection, get);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **state,
			    enum MHD_ConnectionNotificationCode code)
{
	struct server *self = context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED)
		clients_add(&self->clients, &(struct client){ connection, clock_now() });
	else
		clients_remove(&self->clients, connection);
}

static void hang_up(void *connection)
{
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

	/* libmicrohttpd then closes it. A linger time of 0 makes close() free unsent data. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
		   sizeof(struct linger));
	shutdown(fd, SHUT_RDWR);
}

/* libmicrohttpd's own thread times out only idle clients, and stops accepting at its limit. */
static void *serve(void *context)
{
	struct server *self = context;
	struct pollfd waits[] = {
		{ self->stop, POLLIN },
		{ MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN },
	};

	while (!waits[0].revents) {
		MHD_UNSIGNED_LONG_LONG wait = TICK_MS;

		MHD_run(self->daemon);

		uint64_t now = clock_now();

		clients_shed(&self->clients, now, self->timeout, hang_up);
		if (now - self->page_sent > NS_PER_SECOND)
			drop_page(self);
		MHD_get_timeout(self->daemon, &wait);
		poll(waits, ARRAY_SIZE(waits), MIN(wait, TICK_MS));
	}
	return NULL;
}

static int open_listener(const char *address)
{
	const struct addrinfo wanted = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					 .ai_socktype = SOCK_STREAM };
	autofree char *copy = must_strdup(address);
	char *host = copy, *port = strrchr(copy, ':');
	struct addrinfo *found;
	uint64_t number;

	if (port && *host == '[' && port[-1] == ']') {
		host++;
		port[-1] = '\0';
	}
	if (port)
		*port++ = '\0';
	if (!port || !parse_number(port, 1, UINT16_MAX, &number) ||
	    getaddrinfo(host, port, &wanted, &found))
		return fail(EINVAL,
			    "bad value '%s' for --listen: expected an address and a port, such as "
			    "0.0.0.0:9713 or [::1]:9713",
			    address);

	int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	bool listening = fd >= 0 &&
			 !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
			 !bind(fd, found->ai_addr, found->ai_addrlen) && !listen(fd, SOMAXCONN);
	int error = errno;

	freeaddrinfo(found);
	if (listening)
		return fd;
	close_indirect(&fd);
	return fail_errno(error, "choose another address with --listen: cannot listen on %s",
			  address);
}

int server_init(struct server *self, const char *address, uint32_t series_limit)
{
	*self = (struct server){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .metrics.limit = series_limit,
				 .timeout = REQUEST_TIMEOUT };

	int listener = open_listener(address);

	if (listener < 0)
		return listener;
	/* Its limit is above ours, with room for those that we have hung up on. */
	self->daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, answer, self, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, 3 * MOST_CLIENTS, MHD_OPTION_NOTIFY_CONNECTION,
		note_connection, self, MHD_OPTION_END);
	self->stop = self->daemon ? eventfd(0, EFD_CLOEXEC) : -1;

	int error =
		self->stop < 0 ? negative_errno(errno) : thread_start(&self->thread, serve, self);

	self->serving = !error;
	return error ? fail_errno(error, "cannot start the HTTP server") : 0;
}

void server_deinit(struct server *self)
{
	if (self->serving) {
		eventfd_write(self->stop, 1);
		pthread_join(self->thread, NULL);
	}
	if (self->daemon) {
		close_indirect(&self->stop);
		MHD_stop_daemon(self->daemon);
	}
	drop_page(self);
	free(self->clients.at);
	metrics_deinit(&self->metrics);
}
