#include "client/client.h"

#include "base/system.h"
#include "proto/outcome.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ENDPOINTS = 1024, MOST_IO_THREADS = 64, NS_PER_MS = 1000000 };

int client_result(int result, const Error *cause, pixseed_error *error) {
  if (result < 0 && error)
    snprintf(error->text, sizeof error->text, "%s", cause->text);
  return result;
}

static bool options_check(const pixseed_options *options, Error *error) {
  if (!options || !options->endpoints || options->endpoint_count == 0 ||
      options->endpoint_count > MOST_ENDPOINTS)
    return fail(error, "a client needs from 1 to %d endpoints", MOST_ENDPOINTS);
  for (size_t i = 0; i < options->endpoint_count; i++)
    if (!options->endpoints[i])
      return fail(error, "endpoint %zu is NULL", i);
  if (!(options->timeout_seconds >= 0 && options->timeout_seconds <= 1e9))
    return fail(error, "timeout_seconds must be from 0 to 1e9");
  if (options->flags > PIXSEED_BORROW)
    return fail(error, "this release does not know the flags %#x", options->flags);
  return options->io_threads <= MOST_IO_THREADS || fail(error, "io_threads may be up to %d", MOST_IO_THREADS);
}

static bool take_resources(pixseed_client *client, const pixseed_options *options) {
  size_t count = options->endpoint_count;
  if (!(client->endpoints = calloc(count, sizeof(char *))) ||
      !(client->items = calloc(2 * count, sizeof(zmq_pollitem_t))))
    return false;
  for (; client->endpoint_count < count; client->endpoint_count++)
    if (!(client->endpoints[client->endpoint_count] = strdup(options->endpoints[client->endpoint_count])))
      return false;
  if (!(client->context = zmq_ctx_new()))
    return false;
  zmq_ctx_set(client->context, ZMQ_IO_THREADS,
              (int)(options->io_threads ? options->io_threads : min_u32(((uint32_t)count + 3) / 4, 8)));
  // A watched connection takes three sockets, and closed ones are let go of a little later.
  zmq_ctx_set(client->context, ZMQ_MAX_SOCKETS, 1024 + 6 * (int)count);
  return true;
}

int client_open(pixseed_client **client, const pixseed_options *options, size_t size,
                size_t size_per_endpoint, ClientStart start, pixseed_error *error) {
  Error cause;
  Credentials credentials;
  *client = NULL;
  if (!options_check(options, &cause))
    return client_result(PIXSEED_BAD_ARGUMENT, &cause, error);
  if (!credentials_read(&credentials, options->key_file, options->server_key_file, &cause))
    return client_result(PIXSEED_BAD_KEY, &cause, error);
  pixseed_client *made = calloc(1, size + options->endpoint_count * size_per_endpoint);
  if (made) {
    *made = (pixseed_client){.credentials = credentials, .flags = options->flags};
    zmq_msg_init(&made->parcel.frame);
  }
  int result = made && take_resources(made, options)
                   ? start(made, options, &cause)
                   : FAIL_AS(NO_RESOURCES, &cause, "cannot open a client: %s", strerror(errno));
  if (result < 0)
    pixseed_close(made);
  else
    *client = made;
  return client_result(result, &cause, error);
}

void pixseed_close(pixseed_client *client) {
  if (!client)
    return;
  zmq_msg_close(&client->parcel.frame);
  if (client->close)
    client->close(client);
  else
    context_end(&client->context);
  for (size_t i = 0; i < client->endpoint_count; i++)
    free(client->endpoints[i]);
  free(client->endpoints);
  free(client->items);
  events_free(&client->events);
  explicit_bzero(&client->credentials, sizeof client->credentials);
  free(client);
}

bool client_poll(pixseed_client *client, size_t count, uint64_t deadline_ns, long most_ms) {
  uint64_t now = clock_ns(), left_ms = deadline_ns > now ? (deadline_ns - now - 1) / NS_PER_MS + 1 : 0;
  return zmq_poll(client->items, (int)count, left_ms < (uint64_t)most_ms ? (long)left_ms : most_ms) >= 0;
}

static int receive(pixseed_client *client, int timeout_ms, pixseed_outcome *outcome, Error *error) {
  Parcel *parcel = &client->parcel;
  *outcome = (pixseed_outcome){0};
  if (!client->undelivered) {
    uint64_t deadline_ns = timeout_ms < 0 ? UINT64_MAX : clock_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    int got = client->next(client, deadline_ns, parcel, error);
    if (got <= 0)
      return got;
  }
  pixseed_outcome next = {.tag = parcel->tag,
                          .bytes = zmq_msg_data(&parcel->frame),
                          .size = zmq_msg_size(&parcel->frame),
                          .missed = parcel->missed};
  int code = events_decode(&client->events, &next, error);
  if ((client->undelivered = code == PIXSEED_NO_RESOURCES))
    return code;
  client->unanswered -= client->is_producer;
  *outcome = next;
  return code < 0 ? code : 1;
}

int pixseed_receive(pixseed_client *client, int timeout_ms, pixseed_outcome *outcome, pixseed_error *error) {
  Error cause;
  return client_result(receive(client, timeout_ms, outcome, &cause), &cause, error);
}

uint64_t pixseed_unanswered(const pixseed_client *client) {
  return client->unanswered;
}

const char *pixseed_status_name(uint32_t status) {
  return status_name(status);
}

const char *pixseed_reason_name(uint32_t reason) {
  return reason_name(reason);
}
