// pixseed send: feeds the input to daemons, and reports their answers in the order of the events.
#include "cli/commands.h"
#include "cli/feed.h"
#include "cli/report.h"
#include "client/producer.h"
#include "proto/request.h"

#include <stdlib.h>
#include <sysexits.h>
#include <utlist.h>

enum {
  DEFAULT_BATCH = 16,
  POLL_MS = 50,
  MOST_HELD_BYTES = 256 << 20, // of answers that wait for an earlier batch's; past it, nothing new is sent
};

typedef struct Send Send;

typedef struct Sent {
  struct Sent *prev, *next;
  Send *send;
  bool answered;
  size_t inputs, bytes;
  Page page;
} Sent;

struct Send {
  Feed feed;
  Report report;
  ProducerClient *client;
  Sent *sent;                   // in order, until it is reported
  uint64_t submitted, reported; // inputs
  size_t held_bytes, batch;
  Input inputs[MOST_BATCH_INPUTS];
  EventId ids[MOST_BATCH_INPUTS];
};

static bool take_answer(void *tag, zmq_msg_t *outcomes, size_t count, Error *error) {
  Sent *sent = tag;
  sent->answered = true;
  sent->bytes = sizeof *sent;
  for (size_t i = 0; i < count; i++) {
    sent->bytes += report_is_ordered(&sent->send->report) ? zmq_msg_size(&outcomes[i]) : 0;
    if (!outcome_decode(zmq_msg_data(&outcomes[i]), zmq_msg_size(&outcomes[i]), page_add, &sent->page, error))
      return false;
  }
  sent->send->held_bytes += sent->bytes;
  return true;
}

// An input past the limit could not even be sent; it gets here the error that a daemon would give it.
static bool submit_batch(Send *send) {
  size_t count = 0;
  for (; count < send->batch && send->submitted + count < send->feed.total; count++) {
    send->inputs[count] = feed_input(&send->feed, send->submitted + count);
    send->ids[count] = feed_id(&send->feed, send->submitted + count);
    if (send->inputs[count].size > MOST_INPUT_BYTES)
      break;
  }
  Sent *sent = allocate(1, sizeof *sent);
  *sent = (Sent){
      .send = send, .answered = count == 0, .page = {.report = &send->report, .position = send->submitted}};
  if (sent->answered) {
    Result result = result_error(REASON_INPUT_TOO_LARGE, send->inputs[0].size, MOST_INPUT_BYTES,
                                 send->inputs[0].products);
    page_add(&sent->page, send->ids[count++], &result);
  } else if ((count = producer_submit(send->client, send->inputs, send->ids, count, sent)) == 0) {
    free(sent);
    return false;
  }
  if (send->submitted == 0)
    send->report.start_ns = clock_ns();
  send->submitted += sent->inputs = count;
  DL_APPEND(send->sent, sent);
  return !sent->answered;
}

static void forget_first(Send *send) {
  Sent *sent = send->sent;
  send->held_bytes -= sent->bytes;
  send->reported += sent->inputs;
  DL_DELETE(send->sent, sent);
  page_free(&sent->page);
  free(sent);
}

static int send_all(Send *send, Options *options, Error *error) {
  Credentials credentials;
  if (!credentials_read(&credentials, options->key, options->server_key, error))
    return EX_CONFIG;
  if (!feed_load(&send->feed, options, report_products(options), error))
    return EX_DATAERR;
  if (options->to.count == 0)
    options->to.of[options->to.count++] = DEFAULT_LISTEN;
  if (!(send->client =
            producer_open(options->to.of, options->to.count, &credentials, options->timeout_seconds, error)))
    return EX_USAGE;
  if (!report_open(&send->report, options, error))
    return EX_IOERR;
  send->report.expected = send->feed.total;
  send->batch = options->batch ? min_u32(options->batch, MOST_BATCH_INPUTS) : DEFAULT_BATCH;
  while (send->reported < send->feed.total) {
    while (send->submitted < send->feed.total && send->held_bytes < MOST_HELD_BYTES && submit_batch(send)) {
    }
    if (!(send->sent && send->sent->answered) && !producer_poll(send->client, POLL_MS, take_answer, error)) {
      error_set(error, "%s (%lu of %lu inputs have an outcome)", error->text, send->reported,
                send->feed.total);
      return EX_UNAVAILABLE;
    }
    for (; send->sent && send->sent->answered; forget_first(send))
      if (!report_add(&send->report, &send->sent->page, error))
        return EX_IOERR;
  }
  return EX_OK;
}

int command_send(Options *options) {
  Send *send = allocate(1, sizeof *send);
  Error error;
  int status = report_close(&send->report, send_all(send, options, &error), &error);
  if (send->client)
    producer_close(send->client);
  while (send->sent)
    forget_first(send);
  feed_free(&send->feed);
  free(send);
  return status;
}
