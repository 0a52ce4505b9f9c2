// Who may connect. An endpoint that other machines can reach needs CURVE keys or a list of networks.
#ifndef SERVICE_ACCESS_H
#define SERVICE_ACCESS_H

#include "client/socket.h"
#include "service/options.h"
#include "service/socket.h"

#include <netinet/in.h>

// An IPv4 network is held as its IPv6 mapping.
typedef struct {
  struct in6_addr address;
  unsigned bits;
} Network;

typedef struct {
  const Strings *allowed;
  Network networks[COUNT_OF(((Strings *)0)->of)];
  uint8_t secret[KEY_BYTES];
  Buffer client_keys;
  BoundSocket authenticator; // answers ZeroMQ's questions about client keys (ZAP)
  Message question;
  uint64_t denied;
} Access;

// Reads the keys and networks, and refuses endpoints that would be open to anyone.
bool access_start(struct Daemon *daemon, Error *error);
void access_stop(Access *access);

// Applies the rules to a socket that is about to be bound.
bool access_guard(const Access *access, void *socket, const char *endpoint, Error *error);

// Whether an HTTP client is on this machine or on an allowed network.
bool access_admits(const Access *access, const struct sockaddr *peer);

// Answers some waiting questions; true if there may be more.
bool access_pump(Access *access);

// Reads HOST:PORT, where the host is an IPv4 address, an IPv6 address in brackets, or localhost.
bool address_parse(const char *text, struct sockaddr_storage *address);

#endif
