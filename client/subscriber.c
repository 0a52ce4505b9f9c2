// A consumer's side of the protocol. Each daemon has a socket of its own, so that its numbers can be
// followed.
#include "base/system.h"
#include "client/client.h"
#include "proto/publication.h"

typedef struct {
  pixseed_client client;
  size_t turn;
  Publication latest[]; // of each daemon, whose sockets are the client's items
} Subscriber;

static int take_publication(Subscriber *subscriber, size_t index, zmq_msg_t *header, Parcel *parcel,
                            Error *error) {
  void *socket = subscriber->client.items[index].socket;
  Publication publication;
  bool is_sound = publication_decode(&publication, zmq_msg_data(header), zmq_msg_size(header));
  if (frames_receive(header, socket, &parcel->frame, 1) != 1 || !is_sound)
    return FAIL_AS(BAD_ANSWER, error, "%s does not publish as a pixseed daemon does",
                   subscriber->client.endpoints[index]);
  parcel->missed = publication_follow(&subscriber->latest[index], publication);
  return 1;
}

static int next_publication(pixseed_client *client, uint64_t deadline_ns, Parcel *parcel, Error *error) {
  Subscriber *subscriber = (Subscriber *)client;
  do {
    for (size_t tried = 0; tried < client->endpoint_count; tried++) {
      size_t index = subscriber->turn++ % client->endpoint_count;
      zmq_msg_t header;
      zmq_msg_init(&header);
      int result = frame_receive(&header, client->items[index].socket)
                       ? take_publication(subscriber, index, &header, parcel, error)
                       : 0;
      zmq_msg_close(&header);
      if (result != 0)
        return result;
    }
  } while (clock_ns() < deadline_ns && client_poll(client, client->endpoint_count, deadline_ns, INT_MAX));
  return 0;
}

static void close_subscriber(pixseed_client *client) {
  for (size_t i = 0; i < client->endpoint_count && client->items[i].socket; i++)
    zmq_close(client->items[i].socket);
  context_end(&client->context);
}

static int start_subscriber(pixseed_client *client, const pixseed_options *options, Error *error) {
  enum { UNREAD_OUTCOMES = 256 };
  (void)options;
  client->next = next_publication;
  client->close = close_subscriber;
  for (size_t i = 0; i < client->endpoint_count; i++) {
    void *socket = socket_open(client->context, ZMQ_SUB, 0, error);
    if (!socket)
      return PIXSEED_NO_RESOURCES;
    client->items[i] = (zmq_pollitem_t){.socket = socket, .events = ZMQ_POLLIN};
    socket_set(socket, ZMQ_RCVHWM, UNREAD_OUTCOMES);
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "", 0);
    if (!socket_connect(socket, client->endpoints[i], &client->credentials, error))
      return PIXSEED_BAD_ARGUMENT;
  }
  return 0;
}

int pixseed_subscribe(pixseed_client **client, const pixseed_options *options, pixseed_error *error) {
  return client_open(client, options, sizeof(Subscriber), sizeof(Publication), start_subscriber, error);
}
