// The least that ZeroMQ costs: a client that sends batches of 64 empty events and only counts the answers,
// and a server that only sends them back.
#ifndef BENCH_ECHO_H
#define BENCH_ECHO_H

#include "base/error.h"

// Events per second through a daemon, or with NULL through the echo. Both are over TCP on loopback.
bool echo_rate(const char *daemon, double seconds, double *rate, Error *error);

#endif
