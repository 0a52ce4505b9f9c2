// pixseed send: feeds the input to daemons through libpixseed, and reports their answers in the order of the
// events.
#include "cli/commands.h"
#include "cli/feed.h"
#include "cli/report.h"
#include "client/pixseed.h"
#include "proto/request.h"

#include <stdlib.h>
#include <sysexits.h>
#include <utlist.h>

enum {
  DEFAULT_BATCH = 16,
  MOST_HELD_BYTES = 256 << 20, // of answers that wait for an earlier batch's; past it, nothing new is sent
};

typedef struct Sent {
  struct Sent *prev, *next;
  size_t inputs, answered, bytes;
  Page page;
} Sent;

typedef struct {
  Feed feed;
  Report report;
  pixseed_client *client;
  pixseed_error cause;
  Sent *sent;                   // in order, until it is reported
  Sent *next;                   // the batch in `inputs`, while it waits for credit
  uint64_t submitted, reported; // inputs
  size_t held_bytes, batch;
  pixseed_input inputs[MOST_BATCH_INPUTS];
} Send;

static int library_failed(const Send *send, int code, Error *error) {
  error_set(error, "%s", send->cause.text);
  if (send->client)
    error_set(error, "%s (%lu of %lu inputs have an outcome)", error->text, send->reported, send->feed.total);
  return code == PIXSEED_BAD_ARGUMENT   ? EX_USAGE
         : code == PIXSEED_BAD_KEY      ? EX_CONFIG
         : code == PIXSEED_NO_RESOURCES ? EX_OSERR
                                        : EX_UNAVAILABLE;
}

static void prepare_batch(Send *send) {
  Sent *sent = send->next = allocate(1, sizeof *sent);
  sent->page = (Page){.report = &send->report, .position = feed_position(&send->feed, send->submitted)};
  for (uint64_t index = send->submitted; sent->inputs < send->batch && index < send->feed.total; index++) {
    Input input = feed_input(&send->feed, index);
    EventId id = feed_id(&send->feed, index);
    send->inputs[sent->inputs++] = (pixseed_input){input.bytes, input.size, input.format,   input.products,
                                                   id.event,    id.run,     id.lumisection, sent};
  }
}

// How long the next batch has to wait for --rate; -1 if nothing is to wait for it.
static int ms_until_due(const Send *send) {
  double rate = send->report.options->rate;
  if (rate == 0 || send->submitted == 0 || send->submitted == send->feed.total)
    return -1;
  double ms = 1e3 * (double)feed_position(&send->feed, send->submitted) / rate -
              1e-6 * (double)(clock_ns() - send->report.start_ns);
  return ms < 1 ? -1 : (int)fmin(ms, 1000);
}

// Returns 0 or a code, and how long to wait at most before the next call.
static int submit_batches(Send *send, int *wait_ms) {
  *wait_ms = -1;
  while (send->submitted < send->feed.total && send->held_bytes < MOST_HELD_BYTES &&
         (*wait_ms = ms_until_due(send)) < 0) {
    if (!send->next)
      prepare_batch(send);
    send->next->page.start_ns = clock_ns();
    if (send->submitted == 0)
      send->report.start_ns = send->next->page.start_ns;
    int taken = pixseed_submit(send->client, send->inputs, send->next->inputs, &send->cause);
    if (taken <= 0)
      return taken;
    send->submitted += send->next->inputs = (size_t)taken;
    DL_APPEND(send->sent, send->next);
    send->next = NULL;
  }
  return 0;
}

static void take_outcome(Send *send, const pixseed_outcome *outcome) {
  Sent *sent = outcome->tag;
  size_t bytes =
      (sent->answered++ ? 0 : sizeof *sent) + (report_is_ordered(&send->report) ? outcome->size : 0);
  sent->bytes += bytes;
  send->held_bytes += bytes;
  results_pass(outcome, page_add, &sent->page);
}

static void forget_first(Send *send) {
  Sent *sent = send->sent;
  send->held_bytes -= sent->bytes;
  send->reported += sent->inputs;
  DL_DELETE(send->sent, sent);
  page_free(&sent->page);
  free(sent);
}

static int exchange(Send *send, Error *error) {
  while (send->reported < send->feed.total) {
    pixseed_outcome outcome;
    int wait_ms, got = submit_batches(send, &wait_ms);
    if (got < 0 || (got = pixseed_receive(send->client, wait_ms, &outcome, &send->cause)) < 0)
      return library_failed(send, got, error);
    if (got)
      take_outcome(send, &outcome);
    for (; send->sent && send->sent->answered == send->sent->inputs; forget_first(send))
      if (!report_add(&send->report, &send->sent->page, error))
        return EX_IOERR;
  }
  return EX_OK;
}

static int send_all(Send *send, Options *options, Error *error) {
  if (!feed_load(&send->feed, options, report_products(options), error))
    return EX_DATAERR;
  if (options->to.count == 0)
    options->to.of[options->to.count++] = DEFAULT_LISTEN;
  pixseed_options farm = {.endpoints = options->to.of,
                          .endpoint_count = options->to.count,
                          .key_file = options->key,
                          .server_key_file = options->server_key,
                          .timeout_seconds = options->timeout_seconds,
                          .flags = PIXSEED_BORROW};
  int code = pixseed_connect(&send->client, &farm, &send->cause);
  if (code < 0)
    return library_failed(send, code, error);
  if (!report_open(&send->report, options, error))
    return EX_IOERR;
  send->report.expected = send->feed.events;
  send->batch = options->batch ? min_u32(options->batch, MOST_BATCH_INPUTS) : DEFAULT_BATCH;
  return exchange(send, error);
}

int command_send(Options *options) {
  Send *send = allocate(1, sizeof *send);
  Error error;
  int status = report_close(&send->report, send_all(send, options, &error), &error);
  pixseed_close(send->client);
  while (send->sent)
    forget_first(send);
  feed_free(&send->feed);
  free(send->next);
  free(send);
  return status;
}
