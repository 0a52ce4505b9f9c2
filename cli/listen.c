// pixseed listen and pixseed show: published or pushed results, live or saved.
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/saved.h"
#include "client/socket.h"
#include "proto/publication.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sysexits.h>
#include <unistd.h>

enum { MOST_NODES = 4096 }; // past that many starts of daemons, the earliest are forgotten

typedef struct {
  Report report;
  Page page;
  OutputFile saved;
  Publication latest[MOST_NODES];
  uint64_t nodes, missed;
} Listener;

static bool listener_open(Listener *listener, const Options *options, Error *error) {
  listener->page.report = &listener->report;
  if (!report_open(&listener->report, options, error))
    return false;
  listener->report.line_per_event = !options->csv && !options->save && !options->json;
  return !options->save || saved_create(&listener->saved, options->save, error);
}

static int listener_close(Listener *listener, int status, Error *error) {
  if (!output_finish(&listener->saved, status == EX_OK, error) && status == EX_OK)
    status = EX_IOERR;
  page_free(&listener->page);
  return report_close(&listener->report, status, error);
}

static bool take_outcome(void *context, const uint8_t *outcome, size_t size, Error *error) {
  Listener *listener = context;
  return outcome_decode(outcome, size, page_add, &listener->page, error) &&
         (!listener->saved.stream || saved_append(&listener->saved, outcome, size, error)) &&
         report_add(&listener->report, &listener->page, error);
}

// A subscriber joins a stream anywhere, but all of a pushed one is meant to be read.
static void follow_sequence(Listener *listener, Publication header) {
  size_t known = listener->nodes < MOST_NODES ? listener->nodes : MOST_NODES, at = 0;
  while (at < known && listener->latest[at].node != header.node)
    at++;
  if (at == known)
    listener->latest[at = listener->nodes++ % MOST_NODES] =
        (Publication){.node = listener->report.options->pushed ? header.node : 0};
  listener->missed += publication_follow(&listener->latest[at], header);
}

static bool take_publication(Listener *listener, Message *message, Error *error) {
  zmq_msg_t *frames = message->frames;
  Publication header;
  if (message->count != 2 || !publication_decode(&header, zmq_msg_data(frames), zmq_msg_size(frames)))
    return fail(error, "this is not what a pixseed daemon publishes");
  if (listener->nodes == 0)
    listener->report.start_ns = clock_ns();
  follow_sequence(listener, header);
  uint64_t events = listener->report.totals.events;
  bool ok = take_outcome(listener, zmq_msg_data(&frames[1]), zmq_msg_size(&frames[1]), error);
  if (ok && listener->report.totals.events == events)
    fprintf(stderr, "pixseed: the daemon refused batch %lu; its log says why\n", header.batch);
  return ok;
}

static bool follow(Listener *listener, void *socket, int signals, unsigned count, Error *error) {
  zmq_pollitem_t items[] = {{.fd = signals, .events = ZMQ_POLLIN}, {.socket = socket, .events = ZMQ_POLLIN}};
  Message message = {0};
  bool ok = true;
  while (ok && !items[0].revents && (count == 0 || listener->report.totals.events < count)) {
    if (zmq_poll(items, COUNT_OF(items), 0) == 0) {
      fflush(NULL); // whoever reads the output sees all there is, before this waits
      zmq_poll(items, COUNT_OF(items), -1);
    }
    ok = !message_receive(&message, socket, 3) || take_publication(listener, &message, error);
  }
  message_free(&message);
  if (listener->missed)
    fprintf(stderr, "pixseed: missed %lu results, which %s\n", listener->missed,
            listener->report.options->pushed ? "were lost or went to another consumer"
                                             : "came faster than they were read");
  return ok;
}

static bool connect_all(void *socket, Options *options, const Credentials *credentials, Error *error) {
  if (options->pushed && options->from.count == 0)
    return fail(error, "--pushed needs --from, with the daemon's --push endpoint");
  if (options->from.count == 0)
    options->from.of[options->from.count++] = DEFAULT_PUBLISH;
  if (!options->pushed)
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "", 0);
  for (size_t i = 0; i < options->from.count; i++)
    if (!socket_connect(socket, options->from.of[i], credentials, error))
      return false;
  return true;
}

int command_listen(Options *options) {
  Error error;
  Credentials credentials;
  if (!credentials_read(&credentials, options->key, options->server_key, &error))
    return exit_with(EX_CONFIG, &error);
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGINT);
  sigaddset(&ending, SIGTERM);
  sigprocmask(SIG_BLOCK, &ending, NULL);
  int signals = signalfd(-1, &ending, SFD_CLOEXEC), status = EX_USAGE;
  void *context = zmq_ctx_new(),
       *socket = socket_open(context, options->pushed ? ZMQ_PULL : ZMQ_SUB, 0, &error);
  Listener listener = {0};
  if (socket && connect_all(socket, options, &credentials, &error))
    status = listener_open(&listener, options, &error) &&
                     follow(&listener, socket, signals, options->count, &error)
                 ? EX_OK
                 : EX_IOERR;
  zmq_close(socket);
  zmq_ctx_term(context);
  close(signals);
  return listener_close(&listener, status, &error);
}

int command_show(Options *options) {
  Error error;
  Listener listener = {0};
  int status = listener_open(&listener, options, &error) ? EX_OK : EX_IOERR;
  for (size_t i = 0; status == EX_OK && i < options->file_count; i++)
    status = saved_read(options->files[i], take_outcome, &listener, &error) ? EX_OK : EX_DATAERR;
  return listener_close(&listener, status, &error);
}
