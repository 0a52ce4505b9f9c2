#include "client/producer.h"

#include "base/system.h"
#include "proto/arena.h"
#include "proto/request.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

enum { UNREACHABLE_SECONDS = 10, PAUSE_NS = 50000000, GREETING_LABEL = 0 };

typedef struct {
  const char *endpoint;
  void *socket, *monitor;
  bool usable; // it has answered the greeting, and is not draining
  Pixseed__Limits limits;
  uint64_t unanswered; // cost
  uint64_t owed_since_ns, paused_until_ns;
} Node;

typedef struct Pending {
  struct Pending *prev, *next;
  uint64_t label, bytes;
  void *tag;
  Node *node; // NULL while it waits to be sent again
  size_t count;
  zmq_msg_t frames[]; // the header, then the inputs
} Pending;

struct ProducerClient {
  void *context;
  Credentials credentials;
  uint64_t timeout_ns, last_label, connections;
  uint64_t useful_ns; // when some node was last usable
  Pending *pending;
  size_t unsent;
  Message message;
  zmq_pollitem_t *items;
  size_t node_count;
  Node nodes[];
};

static uint64_t cost_on(const Node *node, uint64_t bytes, size_t count) {
  return bytes + count * node->limits.input_cost + node->limits.batch_cost;
}

static void make_header(zmq_msg_t *frame, uint64_t label, const Input *kind, const EventId *ids,
                        size_t count) {
  Pixseed__Request request = PIXSEED__REQUEST__INIT;
  request.version = WIRE_VERSION;
  request.batch = label;
  request.products = kind->products;
  request.format = (Pixseed__Format)kind->format;
  request.n_event = request.n_run = request.n_lumisection = count;
  request.event = allocate(count, sizeof(EventId));
  request.run = (uint32_t *)(request.event + count);
  request.lumisection = request.run + count;
  for (size_t i = 0; i < count; i++) {
    request.event[i] = ids[i].event;
    request.run[i] = ids[i].run;
    request.lumisection[i] = ids[i].lumisection;
  }
  zmq_msg_init_size(frame, pixseed__request__get_packed_size(&request));
  pixseed__request__pack(&request, zmq_msg_data(frame));
  free(request.event);
}

static void node_close(Node *node) {
  if (node->socket) {
    zmq_socket_monitor(node->socket, NULL, 0);
    zmq_close(node->socket);
  }
  if (node->monitor)
    zmq_close(node->monitor);
  *node = (Node){.endpoint = node->endpoint};
}

// The greeting waits in the socket until there is a connection.
static bool node_connect(ProducerClient *client, Node *node, Error *error) {
  char monitor[48];
  snprintf(monitor, sizeof monitor, "inproc://monitor-%lu", client->connections++);
  if (!(node->socket = socket_open(client->context, ZMQ_DEALER, 0, error)) ||
      !(node->monitor = socket_open(client->context, ZMQ_PAIR, 0, error)))
    return false;
  socket_set(node->socket, ZMQ_SNDHWM, 0); // credit bounds both directions
  socket_set(node->socket, ZMQ_RCVHWM, 0);
  socket_set(node->socket, ZMQ_RECONNECT_IVL, 20);
  socket_set(node->socket, ZMQ_RECONNECT_IVL_MAX, 500);
  if (zmq_socket_monitor(node->socket, monitor, ZMQ_EVENT_DISCONNECTED) != 0 ||
      zmq_connect(node->monitor, monitor) != 0)
    return fail(error, "cannot watch a connection: %s", zmq_strerror(errno));
  if (!socket_connect(node->socket, node->endpoint, &client->credentials, error))
    return false;
  zmq_msg_t greeting;
  make_header(&greeting, GREETING_LABEL, &(Input){0}, NULL, 0);
  if (zmq_msg_send(&greeting, node->socket, ZMQ_DONTWAIT) < 0)
    zmq_msg_close(&greeting);
  return true;
}

static void take_back(ProducerClient *client, Pending *pending) {
  pending->node->unanswered -= cost_on(pending->node, pending->bytes, pending->count);
  pending->node = NULL;
  client->unsent++;
}

// With its socket closed, the node can no longer answer what is sent elsewhere. It is tried again shortly.
static void node_drop(ProducerClient *client, Node *node) {
  for (Pending *pending = client->pending; pending; pending = pending->next)
    if (pending->node == node)
      take_back(client, pending);
  node_close(node);
  node->paused_until_ns = clock_ns() + PAUSE_NS;
}

static Node *freest_node(ProducerClient *client) {
  Node *best = NULL;
  uint64_t now = clock_ns();
  for (Node *node = client->nodes; node < client->nodes + client->node_count; node++)
    if (node->usable && now >= node->paused_until_ns &&
        (!best || node->unanswered * best->limits.window < best->unanswered * node->limits.window))
      best = node;
  return best;
}

static bool has_credit(const Node *node, uint64_t bytes, size_t count) {
  return node &&
         (node->unanswered == 0 || node->unanswered + cost_on(node, bytes, count) <= node->limits.window);
}

static void send_to(Node *node, Pending *pending) {
  if (node->unanswered == 0)
    node->owed_since_ns = clock_ns();
  node->unanswered += cost_on(node, pending->bytes, pending->count);
  pending->node = node;
  for (size_t i = 0; i <= pending->count; i++) {
    zmq_msg_t shared; // counts a reference; the bytes are not copied
    zmq_msg_init(&shared);
    zmq_msg_copy(&shared, &pending->frames[i]);
    if (TEMP_FAILURE_RETRY(
            zmq_msg_send(&shared, node->socket, ZMQ_DONTWAIT | (i < pending->count ? ZMQ_SNDMORE : 0))) < 0)
      zmq_msg_close(&shared);
  }
}

size_t producer_submit(ProducerClient *client, const Input *inputs, const EventId *ids, size_t count,
                       void *tag) {
  Node *node = freest_node(client);
  if (!node || client->unsent)
    return 0;
  size_t taken = 1;
  uint64_t bytes = inputs[0].size;
  while (taken < count && taken < node->limits.most_inputs && inputs[taken].format == inputs->format &&
         inputs[taken].products == inputs->products &&
         cost_on(node, bytes + inputs[taken].size, taken + 1) <= node->limits.most_batch_cost)
    bytes += inputs[taken++].size;
  if (!has_credit(node, bytes, taken))
    return 0;
  Pending *pending = allocate(1, sizeof *pending + (taken + 1) * sizeof(zmq_msg_t));
  *pending = (Pending){.label = ++client->last_label, .bytes = bytes, .tag = tag, .count = taken};
  make_header(&pending->frames[0], pending->label, inputs, ids, taken);
  for (size_t i = 0; i < taken; i++) {
    zmq_msg_init_size(&pending->frames[i + 1], inputs[i].size);
    memcpy(zmq_msg_data(&pending->frames[i + 1]), inputs[i].bytes, inputs[i].size);
  }
  DL_APPEND(client->pending, pending);
  send_to(node, pending);
  return taken;
}

static void send_unsent(ProducerClient *client) {
  for (Pending *pending = client->pending; pending && client->unsent; pending = pending->next) {
    if (pending->node)
      continue;
    Node *node = freest_node(client);
    if (!has_credit(node, pending->bytes, pending->count))
      return;
    client->unsent--;
    send_to(node, pending);
  }
}

static void forget(ProducerClient *client, Pending *pending) {
  for (size_t i = 0; i <= pending->count; i++)
    zmq_msg_close(&pending->frames[i]);
  DL_DELETE(client->pending, pending);
  free(pending);
}

static bool fail_refused(const Node *node, const Pixseed__Reply *reply, Error *error) {
  error_set(error, "%s refused a batch: %s", node->endpoint, reply->detail);
  for (char *character = error->text; *character; character++)
    if (*character < ' ' || *character > '~')
      *character = '?';
  return false;
}

static bool take_reply(ProducerClient *client, Node *node, AnswerHandler handler, Error *error) {
  uint64_t memory[512];
  Arena arena;
  zmq_msg_t *frames = client->message.frames;
  const Pixseed__Reply *reply = pixseed__reply__unpack(arena_start(&arena, memory, sizeof memory),
                                                       zmq_msg_size(frames), zmq_msg_data(frames));
  if (!reply || reply->version == 0 || !reply->limits)
    return fail(error, "%s does not answer as a pixseed daemon does", node->endpoint);
  bool draining = reply->refusal == PIXSEED__REFUSAL__DRAINING,
       later = draining || reply->refusal == PIXSEED__REFUSAL__OVER_CREDIT;
  if (reply->refusal != PIXSEED__REFUSAL__ACCEPTED && !later)
    return fail_refused(node, reply, error);
  node->owed_since_ns = clock_ns();
  node->usable = !draining && (node->usable || reply->batch == GREETING_LABEL);
  if (node->unanswered == 0)
    node->limits = *reply->limits;
  node->limits.window = reply->limits->window;
  Pending *pending;
  DL_SEARCH_SCALAR(client->pending, pending, label, reply->batch);
  if (!pending || pending->node != node)
    return true;
  take_back(client, pending);
  if (later) {
    node->paused_until_ns = clock_ns() + PAUSE_NS;
    return true;
  }
  if (client->message.count != pending->count + 1)
    return fail(error, "%s answered %zu inputs with %zu outcomes", node->endpoint, pending->count,
                client->message.count - 1);
  void *tag = pending->tag;
  client->unsent--;
  forget(client, pending);
  return handler(tag, frames + 1, client->message.count - 1, error);
}

// Whether it has gone is asked before its replies are read, so that none which came before that is missed.
static bool tend_node(ProducerClient *client, Node *node, AnswerHandler handler, Error *error) {
  if (!node->socket)
    return clock_ns() < node->paused_until_ns || node_connect(client, node, error);
  bool gone = message_receive(&client->message, node->monitor, 1);
  while (message_receive(&client->message, node->socket, SIZE_MAX)) {
    if (!take_reply(client, node, handler, error))
      return false;
    if (!gone) { // the caller may have more to submit
      client->useful_ns = clock_ns();
      return true;
    }
  }
  if (node->usable || node->unanswered)
    client->useful_ns = clock_ns();
  if (gone || (node->unanswered && clock_ns() - node->owed_since_ns > client->timeout_ns))
    node_drop(client, node);
  return true;
}

bool producer_poll(ProducerClient *client, int timeout_ms, AnswerHandler handler, Error *error) {
  int watched = 0;
  for (const Node *node = client->nodes; node < client->nodes + client->node_count; node++)
    if (node->socket) {
      client->items[watched++] = (zmq_pollitem_t){.socket = node->socket, .events = ZMQ_POLLIN};
      client->items[watched++] = (zmq_pollitem_t){.socket = node->monitor, .events = ZMQ_POLLIN};
    }
  zmq_poll(client->items, watched, timeout_ms);
  for (Node *node = client->nodes; node < client->nodes + client->node_count; node++)
    if (!tend_node(client, node, handler, error))
      return false;
  send_unsent(client);
  uint64_t patience_ns = UNREACHABLE_SECONDS * NS_PER_SECOND < client->timeout_ns
                             ? UNREACHABLE_SECONDS * NS_PER_SECOND
                             : client->timeout_ns;
  return clock_ns() - client->useful_ns < patience_ns + (uint64_t)timeout_ms * 1000000 ||
         fail(error, "no daemon takes events at %s%s: is it running, and does it admit this client?",
              client->nodes[0].endpoint, client->node_count > 1 ? " or the other endpoints" : "");
}

ProducerClient *producer_open(const char *const *endpoints, size_t count, const Credentials *credentials,
                              double timeout_seconds, Error *error) {
  ProducerClient *client = allocate(1, sizeof *client + count * sizeof(Node));
  *client = (ProducerClient){.context = zmq_ctx_new(),
                             .credentials = *credentials,
                             .timeout_ns = (uint64_t)(timeout_seconds * 1e9),
                             .useful_ns = clock_ns(),
                             .items = allocate(2 * count, sizeof(zmq_pollitem_t)),
                             .node_count = count};
  for (size_t i = 0; i < count; i++) {
    client->nodes[i].endpoint = endpoints[i];
    if (!node_connect(client, &client->nodes[i], error)) {
      producer_close(client);
      return NULL;
    }
  }
  return client;
}

void producer_close(ProducerClient *client) {
  for (size_t i = 0; i < client->node_count; i++)
    node_close(&client->nodes[i]);
  while (client->pending)
    forget(client, client->pending);
  message_free(&client->message);
  zmq_ctx_term(client->context);
  free(client->items);
  free(client);
}
