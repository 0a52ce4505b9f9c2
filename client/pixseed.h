// libpixseed: feeds pixseed daemons, and receives their results. For C99 and C++11, and later.
//
// A producer spreads batches over its daemons by their free credit, keeps each until it is answered, and
// sends a lost daemon's batches to another. Every input that it takes gets exactly one outcome. A subscriber
// gets copies of what daemons publish, and is told how many it has missed.
//
// A client does its work within these calls, and only pixseed_receive waits. One thread at a time may use a
// client; separate clients share nothing. A client does not survive a fork.
//
// A call that fails returns a negative pixseed_code, and fills in `error` unless that is NULL. The client
// stays usable, and keeps its inputs. The library prints nothing, handles no signal and never ends the
// process; but libzmq, beneath it, aborts if it cannot get a few bytes for its own books.
#ifndef PIXSEED_H
#define PIXSEED_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum pixseed_code {
  PIXSEED_BAD_ARGUMENT = -1,
  PIXSEED_BAD_KEY = -2,
  PIXSEED_NO_RESOURCES = -3, // memory or file descriptors; the call may be repeated
  PIXSEED_UNREACHABLE = -4,  // no daemon has been usable for 10 s, or for the timeout if that is shorter
  PIXSEED_BAD_ANSWER = -5    // a peer refused a batch for good, or does not speak the protocol
};

enum pixseed_format {
  PIXSEED_CMS_RAW = 0, // one event of a raw.bin
  PIXSEED_PIXELS = 1,  // one event of any detector, as an array of pixseed_pixel
  PIXSEED_ITS_RAW = 2  // the pages of one time frame; it gives an event for each readout frame
};

enum pixseed_product { PIXSEED_HITS = 1, PIXSEED_TRACKS = 2, PIXSEED_VERTICES = 4 };
enum pixseed_status { PIXSEED_OK = 1, PIXSEED_DEGRADED = 2, PIXSEED_ERROR = 3 };

enum pixseed_flag {
  // Inputs are not copied. Leave their bytes alone until their outcome is received, or the client closed.
  PIXSEED_BORROW = 1
};

typedef struct pixseed_client pixseed_client;

typedef struct {
  char text[512];
} pixseed_error;

// Zero stands for the default. Nothing here has to outlive the call that it is given to.
typedef struct {
  const char *const *endpoints; // such as tcp://HOST:PORT or ipc://PATH; up to 1,024
  size_t endpoint_count;
  const char *key_file, *server_key_file; // for CURVE: this client's .key and the daemons' .pub
  double timeout_seconds;                 // a daemon that owes an answer this long is lost; default 90
  uint32_t flags;                         // a sum of pixseed_flag
  uint32_t io_threads;                    // of ZeroMQ; default one for four endpoints, up to 8
} pixseed_options;

typedef struct {
  uint32_t module;
  uint16_t row, column;
  uint32_t charge;
} pixseed_pixel;

typedef struct {
  const void *bytes;
  size_t size;
  uint32_t format;   // a pixseed_format
  uint32_t products; // a sum of pixseed_product; with 0 only the status, counts and notes come back
  uint64_t event;
  uint32_t run, lumisection;
  void *tag; // the caller's own; it comes back with the outcome
} pixseed_input;

// The tables, as columns. pixseed.proto explains each. Lengths are in cm, momenta in GeV, angles in radians.
typedef struct {
  const uint32_t *module, *charge;
  const int32_t *size_x, *size_y;
  const float *local_x, *local_y, *var_x, *var_y, *x, *y, *z;
} pixseed_hits;

typedef struct {
  const int32_t *charge;
  const float *pt, *eta, *phi, *tip, *zip, *chi2_ndof;
  const float *var_phi, *var_tip, *var_inv_pt, *var_cot_theta, *var_zip;
  const uint32_t *hit_count;
  const float *cov_phi_tip, *cov_phi_inv_pt, *cov_tip_inv_pt, *cov_cot_theta_zip;
  const int32_t *vertex; // a row of the vertices, or -1
  const uint32_t *quality;
  const float *score;
} pixseed_tracks;

typedef struct {
  const uint32_t *hit; // rows of the hits: the first track's hit_count, then the second's, and so on
} pixseed_track_hits;

typedef struct {
  const float *z;
  const uint32_t *ndof;
  const float *sum_pt2, *var_z, *x, *y;
} pixseed_vertices;

typedef struct {
  const uint32_t *reason;
  const int32_t *fed, *link, *module;
  const uint32_t *count;
} pixseed_notes;

// Only the library makes these and their tables, so later releases may add members at their ends.
typedef struct {
  uint64_t event;
  uint32_t run, lumisection;
  uint32_t status, reason; // a pixseed_status; see pixseed_reason_name
  const char *stage;       // where the reason arose
  uint64_t value, limit;   // of an error: what was seen, and the most that is allowed
  uint64_t conditions;     // names the settings and conditions that were used
  uint32_t fragments, pixels;
  uint32_t frame, orbit, bunch_crossing; // of a readout frame
  // The rows of each table, even of one that was not asked for and so is NULL. Notes are always there.
  uint32_t hits_count, tracks_count, track_hits_count, vertices_count, notes_count;
  const pixseed_hits *hits;
  const pixseed_tracks *tracks;
  const pixseed_track_hits *track_hits;
  const pixseed_vertices *vertices;
  const pixseed_notes *notes;
} pixseed_event;

// All that came of one input. What it points to is valid until the next pixseed_receive or pixseed_close.
typedef struct {
  void *tag; // the input's; NULL for a subscriber
  const pixseed_event *const *events;
  size_t event_count;
  const void *bytes; // the Outcome message
  size_t size;
  uint64_t missed; // for a subscriber: the outcomes of the same daemon that were lost just before this one
} pixseed_outcome;

// Open a producer, to the daemons' --listen endpoints, or a subscriber, to their --publish endpoints. The
// daemons need not be running yet. Both return 0 or a code.
int pixseed_connect(pixseed_client **client, const pixseed_options *options, pixseed_error *error);
int pixseed_subscribe(pixseed_client **client, const pixseed_options *options, pixseed_error *error);

// Sends the first inputs as one batch, and returns how many those are: as many as a batch may hold of one
// format and one set of products. It returns 0 while no daemon has credit, as at the start; then call
// pixseed_receive, which is what brings credit.
int pixseed_submit(pixseed_client *client, const pixseed_input *inputs, size_t count, pixseed_error *error);

// Returns 1 with the next outcome. Batches end in any order; a batch's outcomes come together and in order.
// It returns 0 after `timeout_ms` (never, if that is negative), at a signal, or as soon as there is credit
// for a batch that pixseed_submit has just turned down. If an outcome itself is damaged, the code is
// PIXSEED_BAD_ANSWER, and `outcome` has its tag and bytes; after any other failure it is zeroed.
int pixseed_receive(pixseed_client *client, int timeout_ms, pixseed_outcome *outcome, pixseed_error *error);

// The inputs that were taken, and whose outcomes have not been received.
uint64_t pixseed_unanswered(const pixseed_client *client);

// Abandons what is unanswered. NULL is allowed.
void pixseed_close(pixseed_client *client);

// Fixed texts, such as "degraded" and "fragment_crc". A reason that only a later release knows is "unknown".
const char *pixseed_status_name(uint32_t status);
const char *pixseed_reason_name(uint32_t reason);

#ifdef __cplusplus
}
#endif

#endif
