#include "service/access.h"

#include "base/settings_file.h"
#include "service/daemon.h"

#include <arpa/inet.h>
#include <errno.h>

enum { QUESTIONS_PER_TURN = 16 };

bool address_parse(const char *text, struct sockaddr_storage *address) {
  const char *colon = strrchr(text, ':');
  double port;
  Error unused;
  if (!colon ||
      !setting_number("port", strcmp(colon, ":*") == 0 ? "0" : colon + 1, 0, 65535, true, &port, &unused))
    return false;
  bool bracketed = text[0] == '[' && colon[-1] == ']';
  char host[64];
  snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
  if (bracketed)
    return uv_ip6_addr(host, (int)port, (struct sockaddr_in6 *)address) == 0;
  return uv_ip4_addr(strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, (int)port,
                     (struct sockaddr_in *)address) == 0;
}

static struct in6_addr as_ipv6(const struct sockaddr *address) {
  if (address->sa_family == AF_INET6)
    return ((const struct sockaddr_in6 *)address)->sin6_addr;
  struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
  memcpy(&mapped.s6_addr[12], &((const struct sockaddr_in *)address)->sin_addr, 4);
  return mapped;
}

static bool is_loopback(const struct sockaddr *address) {
  struct in6_addr wide = as_ipv6(address);
  return IN6_IS_ADDR_LOOPBACK(&wide) || (IN6_IS_ADDR_V4MAPPED(&wide) && wide.s6_addr[12] == 127);
}

static bool network_parse(const char *text, Network *network, Error *error) {
  char host[64];
  size_t length = strcspn(text, "/");
  snprintf(host, sizeof host, "%.*s", (int)length, text);
  struct sockaddr_storage address;
  double most = strchr(host, ':') ? 128 : 32, bits = most;
  if ((most == 32 ? uv_ip4_addr(host, 0, (struct sockaddr_in *)&address)
                  : uv_ip6_addr(host, 0, (struct sockaddr_in6 *)&address)) != 0 ||
      (text[length] && !setting_number("prefix", text + length + 1, 0, most, true, &bits, error)))
    return fail(error, "--allow takes one address or network, such as 192.0.2.0/24, not '%s'", text);
  *network = (Network){as_ipv6((struct sockaddr *)&address), (unsigned)(128 - most + bits)};
  return true;
}

bool access_admits(const Access *access, const struct sockaddr *peer) {
  struct in6_addr wide = as_ipv6(peer);
  for (const Network *network = access->networks; network < access->networks + access->allowed->count;
       network++) {
    unsigned bit = 0;
    while (bit < network->bits &&
           !((wide.s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) & 0x80 >> bit % 8))
      bit++;
    if (bit == network->bits)
      return true;
  }
  return is_loopback(peer);
}

static bool check_scheme(const char *endpoint, Error *error) {
  return strncmp(endpoint, "ipc://", 6) == 0 || strncmp(endpoint, "tcp://", 6) == 0 ||
         fail(error, "'%s' is not an endpoint such as tcp://ADDRESS:PORT or ipc://PATH", endpoint);
}

static bool check_endpoint(const Access *access, const char *endpoint, Error *error) {
  if (strncmp(endpoint, "tcp://", 6) != 0)
    return check_scheme(endpoint, error);
  struct sockaddr_storage address;
  bool local = address_parse(endpoint + 6, &address) && is_loopback((struct sockaddr *)&address);
  return local || access->allowed->count > 0 || access->client_keys.size > 0 ||
         fail(error,
              "anyone could reach %s: name the networks to admit with --allow, or use CURVE with --key and "
              "--client-keys (pixseed keygen makes keys)",
              endpoint);
}

static bool check_http(const Access *access, const char *text, Error *error) {
  struct sockaddr_storage address;
  if (!address_parse(text, &address))
    return fail(error, "--http takes ADDRESS:PORT, such as 127.0.0.1:5772, not '%s'", text);
  return is_loopback((struct sockaddr *)&address) || access->allowed->count > 0 ||
         fail(error, "anyone could read http://%s: name the networks to admit with --allow", text);
}

bool access_start(Daemon *daemon, Error *error) {
  const ServeOptions *options = daemon->options;
  Access *access = &daemon->access;
  access->allowed = &options->allow;
  for (size_t i = 0; i < options->allow.count; i++)
    if (!network_parse(options->allow.of[i], &access->networks[i], error))
      return false;
  if (!options->key != !options->client_keys)
    return fail(error, "CURVE needs both --key and --client-keys: without the list, anyone who knows the "
                       "public key gets in");
  if (options->key && !(key_read(options->key, "secret", access->secret, error) &&
                        keys_read(options->client_keys, "public", &access->client_keys, error) &&
                        bound_socket_open(&access->authenticator, daemon, ZMQ_REP, error) &&
                        bound_socket_bind(&access->authenticator, "inproc://zeromq.zap.01", error)))
    return false;
  if ((options->pull || options->pull_from.count) != (options->push || options->push_to.count))
    return fail(error, "a pipeline needs both --pull or --pull-from, and --push or --push-to");
  for (size_t i = 0; i < options->pull_from.count + options->push_to.count; i++)
    if (!check_scheme(i < options->pull_from.count ? options->pull_from.of[i]
                                                   : options->push_to.of[i - options->pull_from.count],
                      error))
      return false;
  return (!options->pull || check_endpoint(access, options->pull, error)) &&
         (!options->push || check_endpoint(access, options->push, error)) &&
         check_endpoint(access, options->listen, error) && check_endpoint(access, options->publish, error) &&
         check_http(access, options->http, error);
}

void access_stop(Access *access) {
  message_free(&access->question);
  bound_socket_close(&access->authenticator);
  buffer_free(&access->client_keys);
}

bool access_guard(const Access *access, void *socket, const char *endpoint, Error *error) {
  for (size_t i = 0; i < access->allowed->count; i++) {
    const char *network = access->allowed->of[i];
    socket_set(socket, ZMQ_IPV6, strchr(network, ':') != NULL); // says how the filter is read
    if (zmq_setsockopt(socket, ZMQ_TCP_ACCEPT_FILTER, network, strlen(network)) != 0)
      return fail(error, "cannot allow %s: %s", network, zmq_strerror(errno));
  }
  socket_choose_ip(socket, endpoint);
  if (access->client_keys.size == 0)
    return true;
  const int yes = 1;
  return (zmq_setsockopt(socket, ZMQ_CURVE_SERVER, &yes, sizeof yes) == 0 &&
          zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, access->secret, KEY_BYTES) == 0) ||
         fail(error, "cannot use CURVE: %s", zmq_strerror(errno));
}

// ZAP (ZeroMQ RFC 27). A question: version, request id, domain, address, routing id, mechanism, key.
bool access_pump(Access *access) {
  enum { REQUEST_ID = 1, KEY = 6 };
  void *socket = access->authenticator.zmq;
  for (int answered = 0; answered < QUESTIONS_PER_TURN; answered++) {
    if (!access->authenticator.stirred ||
        !(access->authenticator.stirred = message_receive(&access->question, socket, KEY + 1)))
      return false;
    zmq_msg_t *frames = access->question.frames;
    bool known = false;
    if (access->question.count > KEY && zmq_msg_size(&frames[KEY]) == KEY_BYTES)
      for (size_t at = 0; at < access->client_keys.size; at += KEY_BYTES)
        known |= memcmp(access->client_keys.bytes + at, zmq_msg_data(&frames[KEY]), KEY_BYTES) == 0;
    access->denied += !known;
    zmq_send(socket, "1.0", 3, ZMQ_SNDMORE);
    zmq_msg_send(&frames[REQUEST_ID], socket, ZMQ_SNDMORE);
    zmq_send(socket, known ? "200" : "400", 3, ZMQ_SNDMORE);
    for (int left = 2; left >= 0; left--) // status text, user id, metadata
      zmq_send(socket, "", 0, left ? ZMQ_SNDMORE : 0);
  }
  return true;
}
