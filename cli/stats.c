// pixseed stats: a daemon's /stats, for a terminal.
#include "cli/commands.h"
#include "service/json.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sysexits.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, MOST_ANSWER_BYTES = 16 << 20, CHUNK = 64 << 10, LIST_ROWS = 5 };

// Takes HOST:PORT, also as a browser shows it. Returns a socket, or -1.
static int connect_to(const char *address, Error *error) {
  char text[320];
  snprintf(text, sizeof text, "%s", address + (strncmp(address, "http://", 7) == 0 ? 7 : 0));
  text[strcspn(text, "/")] = 0;
  char *host = text + (*text == '['), *port = strrchr(text, ':');
  if (!port) {
    error_set(error, "--http takes HOST:PORT, such as 127.0.0.1:5772");
    return -1;
  }
  *port++ = 0;
  host[strcspn(host, "]")] = 0;
  struct addrinfo *found;
  int code = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found), fd = -1;
  if (code != 0) {
    error_set(error, "%s", gai_strerror(code));
    return -1;
  }
  for (const struct addrinfo *one = found; one && fd < 0; one = one->ai_next) {
    struct timeval patience = {PATIENCE_SECONDS, 0};
    fd = socket(one->ai_family, one->ai_socktype | SOCK_CLOEXEC, one->ai_protocol);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        connect(fd, one->ai_addr, one->ai_addrlen) == 0)
      break;
    error_set(error, "%s", errno == EINPROGRESS ? "it does not answer" : strerror(errno));
    if (fd >= 0)
      close(fd);
    fd = -1;
  }
  freeaddrinfo(found);
  return fd;
}

// In HTTP/1.0 the body is all that comes after the head, until the connection closes.
static json_t *fetch_stats(const char *address, Error *error) {
  static const char request[] = "GET /stats HTTP/1.0\r\n\r\n";
  int fd = connect_to(address, error);
  if (fd < 0)
    return NULL;
  Buffer answer = {0};
  ssize_t got = send(fd, request, sizeof request - 1, MSG_NOSIGNAL);
  while (got > 0 && answer.size < MOST_ANSWER_BYTES &&
         (got = read(fd, buffer_reserve(&answer, CHUNK), CHUNK)) > 0)
    answer.size += (size_t)got;
  error_set(error, got < 0 && errno == EAGAIN ? "it does not answer"
                                              : "it is no pixseed daemon, or does not admit this machine");
  close(fd);
  buffer_append(&answer, "", 1);
  const char *body = strstr((char *)answer.bytes, "\r\n\r\n");
  json_t *stats = body ? json_loads(body, 0, NULL) : NULL;
  buffer_free(&answer);
  if (json_object_get(stats, "events_total"))
    return stats;
  json_decref(stats);
  return NULL;
}

// Control characters would be commands to the terminal.
static void print_plain(const char *text, const char *after) {
  for (; text && *text; text++)
    putchar(*text >= ' ' && *text <= '~' ? *text : '?');
  fputs(after, stdout);
}

static void print_text(const json_t *object, const char *key, const char *after) {
  print_plain(json_string_value(json_object_get(object, key)), after);
}

// The largest few of a labelled counter. They are taken out of it.
static void print_largest(const char *title, json_t *counts) {
  int printed = 0;
  for (; printed < LIST_ROWS; printed++) {
    const char *key, *largest = NULL;
    json_t *value;
    json_object_foreach(counts, key, value) {
      if (json_number_value(value) > (largest ? number_in(counts, largest) : 0))
        largest = key;
    }
    if (!largest)
      break;
    printf(printed ? ", " : "%-12s", title);
    print_plain(largest, ": ");
    printf("%.0f", number_in(counts, largest));
    json_object_del(counts, largest);
  }
  fputs(printed ? "\n" : "", stdout);
}

static void print_flow(const json_t *stats) {
  const json_t *recent = json_object_get(stats, "recent"),
               *rates = json_object_get(recent, "events_per_second"),
               *totals = json_object_get(stats, "events_total");
  printf("last 10 s   %.1f events/s, %.1f MB/s; latency p50 %.2f ms, p99 %.2f ms; %.1f threads busy\n",
         number_in(rates, "ok") + number_in(rates, "degraded") + number_in(rates, "error"),
         number_in(recent, "received_bytes_per_second") / 1e6, number_in(recent, "latency_p50_seconds") * 1e3,
         number_in(recent, "latency_p99_seconds") * 1e3, number_in(recent, "busy_threads"));
  printf("events      %.0f ok, %.0f degraded, %.0f error; now at run %.0f, lumisection %.0f\n",
         number_in(totals, "ok"), number_in(totals, "degraded"), number_in(totals, "error"),
         number_in(stats, "run"), number_in(stats, "lumisection"));
  printf("queue       %.0f unfinished, the oldest for %.3f s; %.0f producers\n",
         number_in(stats, "events_unfinished"), number_in(stats, "oldest_event_seconds"),
         number_in(stats, "producers"));
}

static void print_stats(const json_t *stats) {
  printf("daemon      ");
  print_text(stats, "state", number_in(stats, "healthy") != 0 ? ", healthy" : ", STUCK");
  printf(", up %.0f s; build ", number_in(stats, "uptime_seconds"));
  print_text(stats, "build", "\nconditions  ");
  print_text(stats, "conditions", "");
  printf(", one of %.0f%s", number_in(stats, "conditions_sets"),
         number_in(stats, "conditions_reload_refused") != 0 ? "; RELOAD REFUSED: " : "");
  print_text(stats, "reload_error", "\n");
  print_flow(stats);
  size_t index;
  const json_t *row;
  printf("workers     ");
  json_array_foreach(json_object_get(stats, "workers"), index, row) {
    print_text(row, "name", " ");
    print_text(row, "state", ", ");
    printf("%.0f x ", number_in(row, "threads"));
    print_text(row, "device", "; ");
  }
  printf("%.0f restarts\n", number_in(stats, "worker_restarts_total"));
  print_largest("reasons", json_object_get(stats, "event_reasons_total"));
  print_largest("FED errors", json_object_get(stats, "fed_errors_total"));
  json_array_foreach(json_object_get(stats, "recent_errors"), index, row) {
    if (index == LIST_ROWS)
      break;
    printf("%-12s%.0f:%.0f:", index ? "" : "failed", number_in(row, "run"), number_in(row, "lumisection"));
    print_text(row, "event", " ");
    print_text(row, "reason", "");
    printf(", %.0f s ago\n", number_in(row, "seconds_ago"));
  }
}

int command_stats(Options *options) {
  Error error;
  json_t *stats = fetch_stats(options->serve.http, &error);
  if (!stats) {
    error_set(&error, "no stats from %s: %s", options->serve.http, error.text);
    return exit_with(EX_UNAVAILABLE, &error);
  }
  if (options->json) {
    json_dumpf(stats, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    putchar('\n');
  } else {
    print_stats(stats);
  }
  json_decref(stats);
  return EX_OK;
}
