// What the two kinds of client share, behind pixseed.h. Nothing in the library may call allocate() or use a
// Buffer, since those end the process when memory runs out.
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "client/events.h"
#include "client/socket.h"

// Sets the error and is the pixseed_code.
#define FAIL_AS(code, error, ...) (error_set(error, __VA_ARGS__), PIXSEED_##code)

// An outcome that is still in its wire form.
typedef struct {
  zmq_msg_t frame;
  void *tag;
  uint64_t missed;
} Parcel;

// The start of a producer's or a subscriber's own struct.
struct pixseed_client {
  // Returns as pixseed_receive does; with 1 it has moved a frame into `parcel`.
  int (*next)(pixseed_client *client, uint64_t deadline_ns, Parcel *parcel, Error *error);
  void (*close)(pixseed_client *client); // its sockets, and what it holds
  bool is_producer;
  void *context;
  Credentials credentials;
  uint32_t flags;
  char **endpoints;
  size_t endpoint_count;
  zmq_pollitem_t *items; // room for two for each endpoint
  uint64_t unanswered;
  Parcel parcel;
  bool undelivered; // the parcel could not be decoded yet
  Events events;
};

// Makes a zeroed client of `size` bytes plus `size_per_endpoint` for each endpoint, and calls `start` on it.
// Otherwise it is as pixseed_connect.
typedef int (*ClientStart)(pixseed_client *client, const pixseed_options *options, Error *error);
int client_open(pixseed_client **client, const pixseed_options *options, size_t size,
                size_t size_per_endpoint, ClientStart start, pixseed_error *error);

// Waits for the first `count` items until the deadline, but no longer than `most_ms`. False after a signal.
bool client_poll(pixseed_client *client, size_t count, uint64_t deadline_ns, long most_ms);

// Hands the error's text to the caller if the result is a code, and returns the result.
int client_result(int result, const Error *cause, pixseed_error *error);

#endif
