// A producer's side of the protocol: credit, the choice of a daemon, and failover. A shipment is in exactly
// one list: its daemon's, `unsent` or `answered`. That is why each outcome is handed on once.
#include "base/system.h"
#include "client/client.h"
#include "client/shipment.h"
#include "proto/arena.h"
#include "proto/request.h"

#include <errno.h>
#include <utlist.h>

enum {
  DEFAULT_TIMEOUT_SECONDS = 90,
  UNREACHABLE_SECONDS = 10,
  PAUSE_NS = 50000000, // before a daemon that was lost, or short of memory, is tried again
  TICK_MS = 25,        // how often pauses and timeouts are looked at
  MOST_AWAY_NS = 500000000,
  GREETING_LABEL = 0,
};

typedef struct {
  void *socket, *monitor;
  bool usable; // it has answered the greeting, and is not draining
  Pixseed__Limits limits;
  Shipment *owed;
  uint64_t owed_cost, owed_since_ns, paused_until_ns;
} Node;

typedef struct {
  pixseed_client client;
  uint64_t timeout_ns, last_label, connections;
  uint64_t useful_ns, tended_ns; // when some node was last usable, and when they were last looked at
  Shipment *unsent, *answered;
  uint64_t wanted_bytes; // of the batch that was last turned down,
  size_t wanted_count;   // until there is credit for it
  Node nodes[];
} Producer;

#define EACH_NODE(node, producer)                               \
  Node *node = (producer)->nodes;                               \
  node < (producer)->nodes + (producer)->client.endpoint_count; \
  node++

static const char *endpoint_of(const Producer *producer, const Node *node) {
  return producer->client.endpoints[node - producer->nodes];
}

static uint64_t cost_on(const Node *node, uint64_t bytes, size_t count) {
  return bytes + count * node->limits.input_cost + node->limits.batch_cost;
}

// With its socket closed, the node can no longer answer what is sent elsewhere.
static void node_drop(Producer *producer, Node *node, uint64_t pause_ns) {
  if (node->socket) {
    zmq_socket_monitor(node->socket, NULL, 0);
    zmq_close(node->socket);
  }
  if (node->monitor)
    zmq_close(node->monitor);
  DL_CONCAT(producer->unsent, node->owed);
  *node = (Node){.paused_until_ns = clock_ns() + pause_ns};
}

// The greeting waits in the socket until there is a connection.
static int node_greet(Producer *producer, Node *node, Error *error) {
  char monitor[48];
  snprintf(monitor, sizeof monitor, "inproc://monitor-%lu", producer->connections++);
  if (!(node->socket = socket_open(producer->client.context, ZMQ_DEALER, 0, error)) ||
      !(node->monitor = socket_open(producer->client.context, ZMQ_PAIR, 0, error)))
    return PIXSEED_NO_RESOURCES;
  socket_set(node->socket, ZMQ_SNDHWM, 0); // credit bounds both directions
  socket_set(node->socket, ZMQ_RCVHWM, 0);
  socket_set(node->monitor, ZMQ_RCVHWM, 0); // a full one would stop ZeroMQ's thread
  socket_set(node->socket, ZMQ_RECONNECT_IVL, 20);
  socket_set(node->socket, ZMQ_RECONNECT_IVL_MAX, 500);
  if (zmq_socket_monitor(node->socket, monitor, ZMQ_EVENT_DISCONNECTED) != 0 ||
      zmq_connect(node->monitor, monitor) != 0)
    return FAIL_AS(NO_RESOURCES, error, "cannot watch a connection: %s", zmq_strerror(errno));
  if (!socket_connect(node->socket, endpoint_of(producer, node), &producer->client.credentials, error))
    return PIXSEED_BAD_ARGUMENT;
  Shipment *greeting = shipment_make(GREETING_LABEL, NULL, 0, false);
  if (!greeting)
    return FAIL_AS(NO_RESOURCES, error, "no memory to greet a daemon");
  shipment_send(greeting, node->socket); // if the connection has broken already, the monitor says so
  shipment_release(greeting);
  shipment_free(greeting);
  return 0;
}

static int node_connect(Producer *producer, Node *node, Error *error) {
  int code = node_greet(producer, node, error);
  if (code < 0)
    node_drop(producer, node, NS_PER_SECOND);
  return code;
}

// The one with the largest share of its window free. Of equals, that which was heard from longest ago, so
// that they take turns under a light load.
static Node *freest_node(Producer *producer) {
  Node *best = NULL;
  double least = 0;
  uint64_t now = clock_ns();
  for (EACH_NODE(node, producer)) {
    double used = (double)node->owed_cost / ((double)node->limits.window + 1);
    if (node->usable && now >= node->paused_until_ns &&
        (!best || used < least || (used == least && node->owed_since_ns < best->owed_since_ns))) {
      best = node;
      least = used;
    }
  }
  return best;
}

static bool has_credit(const Node *node, uint64_t bytes, size_t count) {
  return node && (!node->owed || node->owed_cost + cost_on(node, bytes, count) <= node->limits.window);
}

static void send_to(Producer *producer, Node *node, Shipment *shipment) {
  if (!node->owed)
    node->owed_since_ns = clock_ns();
  node->owed_cost += cost_on(node, shipment->bytes, shipment->count);
  DL_APPEND(node->owed, shipment);
  if (!shipment_send(shipment, node->socket))
    node_drop(producer, node, PAUSE_NS);
}

static void send_unsent(Producer *producer) {
  for (Shipment *shipment; (shipment = producer->unsent);) {
    Node *node = freest_node(producer);
    if (!has_credit(node, shipment->bytes, shipment->count))
      return;
    DL_DELETE(producer->unsent, shipment);
    send_to(producer, node, shipment);
  }
}

static bool input_check(const pixseed_input *input, Error *error) {
  if (input->format > PIXSEED_ITS_RAW || input->products > PRODUCT_ALL)
    return fail(error, "event %lu has an unknown format (%u) or products (%u)", input->event, input->format,
                input->products);
  return input->bytes || input->size == 0 || fail(error, "event %lu has a size but no bytes", input->event);
}

// How many of the inputs make one batch for the node. None if the first could not even be sent.
static size_t batch_length(const Node *node, const pixseed_input *inputs, size_t count, uint64_t *bytes) {
  size_t taken = 0;
  Error unused;
  for (const pixseed_input *input = inputs; taken < count && taken < node->limits.most_inputs;
       input++, taken++) {
    if (input->format != inputs->format || input->products != inputs->products ||
        !input_check(input, &unused) || input->size > node->limits.most_input_bytes ||
        (taken > 0 && cost_on(node, *bytes + input->size, taken + 1) > node->limits.most_batch_cost))
      break;
    *bytes += input->size;
  }
  return taken;
}

static int submit(Producer *producer, const pixseed_input *inputs, size_t count, Error *error) {
  if (!producer->client.is_producer)
    return FAIL_AS(BAD_ARGUMENT, error, "a subscriber cannot submit");
  if (count == 0)
    return 0;
  if (!input_check(inputs, error))
    return PIXSEED_BAD_ARGUMENT;
  Node *node = freest_node(producer);
  uint64_t bytes = 0;
  size_t taken = node ? batch_length(node, inputs, count, &bytes) : 0;
  if (producer->unsent || !has_credit(node, bytes, taken)) {
    producer->wanted_bytes = bytes;
    producer->wanted_count = taken ? taken : 1;
    return 0;
  }
  Shipment *shipment =
      taken ? shipment_make(++producer->last_label, inputs, taken, producer->client.flags & PIXSEED_BORROW)
            : shipment_make_too_large(inputs, node->limits.most_input_bytes);
  if (!shipment)
    return FAIL_AS(NO_RESOURCES, error, "no memory for a batch of %lu bytes", bytes);
  if (taken)
    send_to(producer, node, shipment);
  else
    DL_APPEND(producer->answered, shipment);
  producer->wanted_count = 0;
  producer->client.unanswered += shipment->count;
  return (int)shipment->count;
}

int pixseed_submit(pixseed_client *client, const pixseed_input *inputs, size_t count, pixseed_error *error) {
  Error cause;
  return client_result(submit((Producer *)client, inputs, count, &cause), &cause, error);
}

static bool fail_refused(const char *endpoint, const Pixseed__Reply *reply, Error *error) {
  error_set(error, "%s refused a batch: %s", endpoint, reply->detail);
  for (char *character = error->text; *character; character++)
    if (*character < ' ' || *character > '~')
      *character = '?';
  return false;
}

// Reads the rest of the message too. After a failure the node has to be dropped.
static bool take_reply(Producer *producer, Node *node, zmq_msg_t *header, Error *error) {
  const char *endpoint = endpoint_of(producer, node);
  uint64_t memory[512];
  Arena arena;
  const Pixseed__Reply *reply = pixseed__reply__unpack(arena_start(&arena, memory, sizeof memory),
                                                       zmq_msg_size(header), zmq_msg_data(header));
  if (!reply || reply->version == 0 || !reply->limits || reply->limits->most_inputs == 0)
    return fail(error, "%s does not answer as a pixseed daemon does", endpoint);
  bool accepted = reply->refusal == PIXSEED__REFUSAL__ACCEPTED,
       draining = reply->refusal == PIXSEED__REFUSAL__DRAINING;
  if (!accepted && !draining && reply->refusal != PIXSEED__REFUSAL__OVER_CREDIT)
    return fail_refused(endpoint, reply, error);
  node->owed_since_ns = clock_ns();
  node->usable = !draining && (node->usable || reply->batch == GREETING_LABEL);
  if (!node->owed)
    node->limits = *reply->limits;
  node->limits.window = reply->limits->window;

  Shipment *shipment;
  DL_SEARCH_SCALAR(node->owed, shipment, label, reply->batch);
  size_t due = shipment && accepted ? shipment->count : 0,
         came = frames_receive(header, node->socket, due ? shipment->outcomes : NULL, due);
  if (!shipment)
    return true;
  if (came != due)
    return fail(error, "%s answered %zu inputs with %zu outcomes", endpoint, due, came);
  node->owed_cost -= cost_on(node, shipment->bytes, shipment->count);
  DL_DELETE(node->owed, shipment);
  if (accepted) {
    shipment_release(shipment);
    DL_APPEND(producer->answered, shipment);
  } else {
    node->paused_until_ns = clock_ns() + PAUSE_NS;
    DL_APPEND(producer->unsent, shipment);
  }
  return true;
}

// One reply is read at a time, so that credit comes back no faster than the caller takes outcomes; but all
// are read from a node that has gone.
static int tend_node(Producer *producer, Node *node, bool has_reply, bool gone, Error *error) {
  bool ok = true;
  zmq_msg_t header;
  zmq_msg_init(&header);
  for (bool more = has_reply || gone; ok && more && frame_receive(&header, node->socket); more = gone)
    ok = take_reply(producer, node, &header, error);
  zmq_msg_close(&header);
  uint64_t now = clock_ns();
  if (ok && (node->usable || node->owed || producer->answered))
    producer->useful_ns = now;
  if (!ok || gone || (node->owed && now - node->owed_since_ns > producer->timeout_ns))
    node_drop(producer, node, ok ? PAUSE_NS : NS_PER_SECOND);
  return ok ? 0 : PIXSEED_BAD_ANSWER;
}

// Returns 1, or 0 after a signal, or a code.
static int tend_nodes(Producer *producer, uint64_t deadline_ns, Error *error) {
  zmq_pollitem_t *items = producer->client.items, *item = items;
  // Nothing reconnects while the caller is away, so little of that time is held against the nodes.
  uint64_t now = clock_ns(), away_ns = now - producer->tended_ns;
  producer->useful_ns += away_ns > MOST_AWAY_NS ? away_ns - MOST_AWAY_NS : 0;
  producer->tended_ns = now;
  int code = 0;
  for (EACH_NODE(node, producer)) {
    if (!node->socket && now >= node->paused_until_ns && (code = node_connect(producer, node, error)))
      return code;
    if (node->socket) {
      *item++ = (zmq_pollitem_t){.socket = node->socket, .events = ZMQ_POLLIN};
      *item++ = (zmq_pollitem_t){.socket = node->monitor, .events = ZMQ_POLLIN};
    }
  }
  if (!client_poll(&producer->client, (size_t)(item - items), deadline_ns, producer->answered ? 1 : TICK_MS))
    return 0;
  for (EACH_NODE(node, producer)) {
    if (node->socket && code == 0) {
      code = tend_node(producer, node, items[0].revents, items[1].revents, error);
      items += 2;
    }
  }
  send_unsent(producer);
  return code ? code : 1;
}

static bool hand_on(Producer *producer, Parcel *parcel) {
  Shipment *shipment = producer->answered;
  if (!shipment || shipment->borrowed > 0) // a socket that was closed may not have let go yet
    return false;
  zmq_msg_move(&parcel->frame, &shipment->outcomes[shipment->handed_on]);
  parcel->tag = shipment->tags[shipment->handed_on];
  if (++shipment->handed_on == shipment->count) {
    DL_DELETE(producer->answered, shipment);
    shipment_free(shipment);
  }
  return true;
}

static bool credit_has_come(Producer *producer) {
  bool come = producer->wanted_count && !producer->unsent &&
              has_credit(freest_node(producer), producer->wanted_bytes, producer->wanted_count);
  if (come)
    producer->wanted_count = 0;
  return come;
}

static int next_outcome(pixseed_client *client, uint64_t deadline_ns, Parcel *parcel, Error *error) {
  Producer *producer = (Producer *)client;
  uint64_t patience_ns = UNREACHABLE_SECONDS * NS_PER_SECOND;
  patience_ns = patience_ns < producer->timeout_ns ? patience_ns : producer->timeout_ns;
  for (bool first = true; !hand_on(producer, parcel); first = false) {
    uint64_t now = clock_ns();
    if (!first && now > producer->useful_ns + patience_ns) {
      producer->useful_ns = now;
      return FAIL_AS(UNREACHABLE, error,
                     "no daemon takes events at %s%s: is it running, and does it admit this client?",
                     client->endpoints[0], client->endpoint_count > 1 ? " or the other endpoints" : "");
    }
    if (credit_has_come(producer) || (!first && now >= deadline_ns))
      return 0;
    int result = tend_nodes(producer, deadline_ns, error);
    if (result <= 0)
      return result;
  }
  return 1;
}

static void close_producer(pixseed_client *client) {
  Producer *producer = (Producer *)client;
  Shipment *shipment, *next;
  for (EACH_NODE(node, producer))
    node_drop(producer, node, 0);
  context_end(&client->context); // after which no other thread holds a frame
  DL_CONCAT(producer->unsent, producer->answered);
  DL_FOREACH_SAFE (producer->unsent, shipment, next) {
    shipment_release(shipment);
    shipment_free(shipment);
  }
}

static int start_producer(pixseed_client *client, const pixseed_options *options, Error *error) {
  Producer *producer = (Producer *)client;
  client->next = next_outcome;
  client->close = close_producer;
  client->is_producer = true;
  producer->timeout_ns =
      (uint64_t)(1e9 * (options->timeout_seconds > 0 ? options->timeout_seconds : DEFAULT_TIMEOUT_SECONDS));
  producer->useful_ns = producer->tended_ns = clock_ns();
  for (EACH_NODE(node, producer)) {
    int code = node_connect(producer, node, error);
    if (code < 0)
      return code;
  }
  return 0;
}

int pixseed_connect(pixseed_client **client, const pixseed_options *options, pixseed_error *error) {
  return client_open(client, options, sizeof(Producer), sizeof(Node), start_producer, error);
}
