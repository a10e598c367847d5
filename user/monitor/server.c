/* Serves /metrics and /healthz from a thread of its own. */
#include "monitor/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/parse.h"

#define MOST_CONNECTIONS 32
#define IDLE_SECONDS 10
#define LONGEST_SILENCE (30 * NS_PER_SECOND)

static unsigned int compose(struct server *self, const char *method, const char *url, FILE *out)
{
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
		fputs("only GET and HEAD\n", out);
		return MHD_HTTP_NOT_IMPLEMENTED;
	}
	if (strcmp(url, "/healthz") == 0) {
		uint64_t last = self->heartbeat;
		bool healthy = last && clock_now() - last < LONGEST_SILENCE;

		fputs(healthy ? "ok\n" : "not collecting\n", out);
		return healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
	}
	if (strcmp(url, "/metrics") != 0) {
		fputs("there are only /metrics and /healthz\n", out);
		return MHD_HTTP_NOT_FOUND;
	}
	pthread_mutex_lock(&self->lock);
	metrics_print(&self->metrics, out);
	pthread_mutex_unlock(&self->lock);
	return MHD_HTTP_OK;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
			      void **state)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return MHD_NO;

	unsigned int status = compose(context, method, url, out);
	struct MHD_Response *response =
		fclose(out) ? NULL :
			      MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);

	if (!response) {
		free(text);
		return MHD_NO;
	}
	MHD_add_response_header(response, "Content-Type",
				"text/plain; version=0.0.4; charset=utf-8");

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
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
	int error = fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
				    bind(fd, found->ai_addr, found->ai_addrlen) ||
				    listen(fd, SOMAXCONN) ?
			    errno :
			    0;

	freeaddrinfo(found);
	if (!error)
		return fd;
	close_indirect(&fd);
	return fail_errno(error, "choose another address with --listen: cannot listen on %s",
			  address);
}

int server_init(struct server *self, const char *address, uint32_t series_limit)
{
	*self = (struct server){ .lock = PTHREAD_MUTEX_INITIALIZER, .metrics.limit = series_limit };

	int listener = open_listener(address);
	sigset_t all, before;

	if (listener < 0)
		return listener;
	/* The thread inherits the mask, so signals go to the one that collects. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	self->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, self,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return self->daemon ? 0 : fail_errno(errno, "cannot start the HTTP server");
}

void server_deinit(struct server *self)
{
	if (self->daemon)
		MHD_stop_daemon(self->daemon);
	metrics_deinit(&self->metrics);
}
