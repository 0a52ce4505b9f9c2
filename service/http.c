#include "service/http.h"

#include "service/daemon.h"
#include "service/health.h"
#include "service/metrics.h"
#include "service/status.h"

#include <errno.h>
#include <microhttpd.h>

enum { IDLE_SECONDS = 10, MOST_CONNECTIONS = 256 };

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"
#define WORDS "application/octet-stream"

// The files of dashboard/, which the build embeds.
extern const char index_html[], style_css[], main_js[], data_js[], charts_js[], occupancy_js[], event_js[];

static const struct {
  const char *path, *type, *file;
  void (*print)(const Daemon *daemon, Buffer *body);
  bool (*probe)(const Daemon *daemon, Buffer *body);
} pages[] = {
    {"/healthz", PLAIN_TEXT, .probe = health_is_good},
    {"/readyz", PLAIN_TEXT, .probe = health_is_ready},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .print = metrics_prometheus},
    {"/stats", "application/json", .print = status_print},
    {"/view/stats", "application/json", .print = status_print_brief},
    {"/view/history", WORDS, .print = history_rates},
    {"/view/modules", WORDS, .print = view_modules},
    {"/view/counts", WORDS, .print = view_counts},
    {"/view/picture", WORDS, .print = view_picture},
    {"/", "text/html; charset=utf-8", .file = index_html},
    {"/style.css", "text/css; charset=utf-8", .file = style_css},
    {"/main.js", SCRIPT, .file = main_js},
    {"/data.js", SCRIPT, .file = data_js},
    {"/charts.js", SCRIPT, .file = charts_js},
    {"/occupancy.js", SCRIPT, .file = occupancy_js},
    {"/event.js", SCRIPT, .file = event_js},
};

static unsigned answer_path(const Daemon *daemon, const char *path, Buffer *body, const char **type) {
  for (size_t i = 0; i < COUNT_OF(pages); i++) {
    if (strcmp(path, pages[i].path) != 0)
      continue;
    *type = pages[i].type;
    if (pages[i].file)
      buffer_append(body, pages[i].file, strlen(pages[i].file));
    if (pages[i].print)
      pages[i].print(daemon, body);
    return !pages[i].probe || pages[i].probe(daemon, body) ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
  }
  buffer_print(body, "pixseed serves /, /healthz, /readyz, /metrics and /stats\n");
  return MHD_HTTP_NOT_FOUND;
}

static enum MHD_Result answer(void *daemon, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request) {
  (void)version;
  (void)upload;
  (void)request;
  *upload_size = 0;
  ledger_collect(daemon);
  Buffer body = {0};
  const char *type = PLAIN_TEXT;
  bool reads = strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
  unsigned status = reads ? answer_path(daemon, path, &body, &type) : MHD_HTTP_METHOD_NOT_ALLOWED;
  struct MHD_Response *response =
      MHD_create_response_from_buffer(body.size, body.bytes, MHD_RESPMEM_MUST_FREE);
  if (!response) {
    buffer_free(&body);
    return MHD_NO;
  }
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
  MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
  MHD_add_response_header(response, "Content-Security-Policy", "default-src 'self'; img-src data:");
  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
  enum MHD_Result result = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return result;
}

static enum MHD_Result admit(void *access, const struct sockaddr *peer, socklen_t size) {
  (void)size;
  return access_admits(access, peer) ? MHD_YES : MHD_NO;
}

static void turn(uv_timer_t *timer) {
  Http *http = timer->data;
  MHD_run(http->server);
  MHD_UNSIGNED_LONG_LONG timeout_ms;
  if (MHD_get_timeout(http->server, &timeout_ms) == MHD_YES)
    uv_timer_start(timer, turn, timeout_ms + 1, 0); // never at once, which would keep the loop in its timers
}

static void on_readable(uv_poll_t *watch, int status, int events) {
  (void)status;
  (void)events;
  turn(watch->data);
}

bool http_start(Daemon *daemon, Error *error) {
  Http *http = &daemon->http;
  const char *text = daemon->options->http;
  struct sockaddr_storage address;
  address_parse(text, &address); // access_start has checked it
  http->server = MHD_start_daemon(MHD_USE_EPOLL | (address.ss_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0,
                                  admit, &daemon->access, answer, daemon, MHD_OPTION_SOCK_ADDR, &address,
                                  MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                  MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_END);
  if (!http->server)
    return fail(error, "cannot listen on http://%s: %s", text, strerror(errno));
  snprintf(http->address, sizeof http->address, "%.*s:%u", (int)(strrchr(text, ':') - text), text,
           MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_BIND_PORT)->port);
  uv_timer_init(&daemon->loop, &http->timer);
  uv_poll_init(&daemon->loop, &http->watch,
               MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
  http->timer.data = http;
  http->watch.data = &http->timer;
  uv_poll_start(&http->watch, UV_READABLE, on_readable);
  return true;
}

void http_stop(Http *http) {
  if (!http->server)
    return;
  uv_close((uv_handle_t *)&http->watch, NULL);
  uv_close((uv_handle_t *)&http->timer, NULL);
  MHD_stop_daemon(http->server);
}
