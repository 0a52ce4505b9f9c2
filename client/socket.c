#include "client/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool credentials_read(Credentials *credentials, const char *key_path, const char *server_key_path,
                      Error *error) {
  *credentials = (Credentials){.use_curve = key_path || server_key_path};
  if (!credentials->use_curve)
    return true;
  if (!key_path || !server_key_path)
    return fail(error, "CURVE needs both a key and a server key");
  return key_read(key_path, "secret", credentials->secret, error) &&
         key_read(server_key_path, "public", credentials->server, error);
}

void socket_set(void *socket, int option, int value) {
  zmq_setsockopt(socket, option, &value, sizeof value);
}

void *socket_open(void *context, int type, int linger_ms, Error *error) {
  void *socket = zmq_socket(context, type);
  if (!socket) {
    error_set(error, "cannot open a socket: %s", zmq_strerror(errno));
    return NULL;
  }
  socket_set(socket, ZMQ_LINGER, linger_ms);
  socket_set(socket, ZMQ_TCP_KEEPALIVE, 1);
  socket_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, 30);
  socket_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, 5);
  return socket;
}

void socket_choose_ip(void *socket, const char *endpoint) {
  socket_set(socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
}

bool socket_connect(void *socket, const char *endpoint, const Credentials *credentials, Error *error) {
  if (credentials->use_curve) {
    char secret[41], public_key[41];
    if (zmq_curve_public(public_key, zmq_z85_encode(secret, credentials->secret, KEY_BYTES)) != 0 ||
        zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, secret, sizeof secret) != 0 ||
        zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, public_key, sizeof public_key) != 0 ||
        zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, credentials->server, KEY_BYTES) != 0)
      return fail(error, "cannot use CURVE: %s", zmq_strerror(errno));
  }
  socket_choose_ip(socket, endpoint);
  return zmq_connect(socket, endpoint) == 0 ||
         fail(error, "cannot connect to '%s': %s; an endpoint looks like tcp://HOST:PORT or ipc://PATH",
              endpoint, zmq_strerror(errno));
}

void context_end(void **context) {
  while (*context && zmq_ctx_term(*context) != 0 && errno == EINTR) {
  }
  *context = NULL;
}

bool frame_receive(zmq_msg_t *frame, void *socket) {
  return TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) >= 0;
}

size_t frames_receive(const zmq_msg_t *first, void *socket, zmq_msg_t *frames, size_t room) {
  zmq_msg_t spare;
  zmq_msg_init(&spare);
  size_t count = 0;
  for (const zmq_msg_t *last = first; zmq_msg_more(last); count++) {
    zmq_msg_t *frame = count < room ? &frames[count] : &spare;
    if (!frame_receive(frame, socket))
      break;
    last = frame;
  }
  zmq_msg_close(&spare);
  return count;
}

bool message_receive(Message *message, void *socket, size_t most_frames) {
  message_clear(message);
  for (bool more = true; more;) {
    if (message->count == message->room)
      message->frames = reallocate(message->frames, message->room = 2 * message->room + 8, sizeof(zmq_msg_t));
    zmq_msg_t *frame = &message->frames[message->count];
    zmq_msg_init(frame);
    if (!frame_receive(frame, socket))
      return false; // a message arrives whole or not at all
    more = zmq_msg_more(frame);
    if (message->count < most_frames) {
      message->count++;
    } else {
      message->dropped++;
      zmq_msg_close(frame);
    }
  }
  return true;
}

void message_clear(Message *message) {
  while (message->count > 0)
    zmq_msg_close(&message->frames[--message->count]);
  message->dropped = 0;
}

void message_free(Message *message) {
  message_clear(message);
  free(message->frames);
  *message = (Message){0};
}
