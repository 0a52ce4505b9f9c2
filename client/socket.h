// ZeroMQ sockets as every part of pixseed sets them up.
#ifndef CLIENT_SOCKET_H
#define CLIENT_SOCKET_H

#include "client/keys.h"

#include <zmq.h>

typedef struct {
  bool use_curve;
  uint8_t secret[KEY_BYTES], server[KEY_BYTES];
} Credentials;

// From both files, or from neither for a connection without CURVE.
bool credentials_read(Credentials *credentials, const char *key_path, const char *server_key_path,
                      Error *error);

void socket_set(void *socket, int option, int value);

// With TCP keep-alive; ZeroMQ's own heartbeats cut healthy links under back-pressure.
void *socket_open(void *context, int type, int linger_ms, Error *error);

// Lets the socket use IPv6 if the endpoint has such an address.
void socket_choose_ip(void *socket, const char *endpoint);

bool socket_connect(void *socket, const char *endpoint, const Credentials *credentials, Error *error);

// Waits until its threads have stopped, which needs all its sockets closed. NULL is allowed.
void context_end(void **context);

// Replaces the frame, which must have been initialised, by the socket's next. False if none is waiting.
bool frame_receive(zmq_msg_t *frame, void *socket);

// Reads the frames that follow `first` in its message, keeps `room` of them, and returns how many there were.
size_t frames_receive(const zmq_msg_t *first, void *socket, zmq_msg_t *frames, size_t room);

// The frames of one message. A zeroed one is empty.
typedef struct {
  zmq_msg_t *frames;
  size_t count, room;
  size_t dropped; // frames past the most that were asked for
} Message;

// Replaces the message by the socket's next. False if none is waiting.
bool message_receive(Message *message, void *socket, size_t most_frames);
void message_clear(Message *message);
void message_free(Message *message);

#endif
