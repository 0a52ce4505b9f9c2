#include "service/view.h"

#include "service/daemon.h"

enum {
  SAMPLES_PER_SECOND = 50,
  // A window ends once it is this old, and has enough hits to tell a dead module from a quiet one.
  WINDOW_SECONDS = 60,
  WINDOW_HITS_PER_MODULE = 100,
  MOST_WINDOW_HITS = 1 << 30,
};

void view_offer(View *view, Ticket *ticket, uint64_t now_ns) {
  if (view->sampled || now_ns < view->counts_due_ns)
    return;
  view->sampled = ticket;
  view->counts_due_ns = now_ns + NS_PER_SECOND / SAMPLES_PER_SECOND;
  ticket->task.sampling = now_ns < view->picture_due_ns ? SAMPLE_COUNTS : SAMPLE_WITH_PICTURE;
}

static size_t counts_bytes(uint32_t module_count) {
  return offsetof(Counts, modules) + module_count * sizeof(uint32_t);
}

static void add_counts(Counts *sums, const Counts *more, uint32_t module_count) {
  sums->events += more->events;
  sums->hits += more->hits;
  for (size_t bin = 0; bin < VERTEX_BINS; bin++)
    sums->vertices[bin] += more->vertices[bin];
  for (size_t module = 0; module < module_count; module++)
    sums->modules[module] += more->modules[module];
}

static void choose_window(View *view, const Detector *detector, uint64_t now_ns) {
  bool same_detector =
      view->module_count == detector->module_count && view->max_zip == detector->tracking.max_zip;
  bool is_full = view->window.hits > MOST_WINDOW_HITS ||
                 (now_ns - view->window_start_ns > WINDOW_SECONDS * NS_PER_SECOND &&
                  view->window.hits > WINDOW_HITS_PER_MODULE * view->module_count);
  if (same_detector && !is_full)
    return;
  view->module_count = detector->module_count;
  view->max_zip = detector->tracking.max_zip;
  view->window_start_ns = now_ns;
  size_t bytes = counts_bytes(view->module_count);
  if (same_detector)
    memcpy(&view->earlier_window, &view->window, bytes);
  else
    memset(&view->earlier_window, 0, bytes);
  memset(&view->window, 0, bytes);
}

void view_collect(View *view, Sample *sample) {
  const Detector *detector = view->sampled->set->detector;
  view->sampled = NULL;
  if (sample->counts.events == 0)
    return;
  uint64_t now_ns = clock_ns();
  choose_window(view, detector, now_ns);
  add_counts(&view->window, &sample->counts, view->module_count);
  memset(&sample->counts, 0, counts_bytes(view->module_count));
  if (sample->picture.all_hits == 0)
    return;
  view->picture = sample->picture;
  view->picture_due_ns = now_ns + NS_PER_SECOND;
  sample->picture.all_hits = 0;
}

void view_modules(const Daemon *daemon, Buffer *words) {
  const Detector *detector = conditions_latest(&daemon->conditions);
  for (uint32_t m = 0; m < detector->module_count; m++) {
    const Module *module = &detector_modules(detector)[m];
    uint32_t facts[] = {module_number(detector, m), module->frame.layer,
                        detector->layers[module->frame.layer].is_disk,
                        module_set_has(&detector->dead_modules, m)};
    buffer_append(words, facts, sizeof facts);
    buffer_append(words, module->centre, sizeof module->centre);
    for (int axis = 0; axis < 2; axis++) {
      SensorAxis side = module_axis(detector->axes[axis], module, axis);
      const float *along = axis ? module->frame.v : module->frame.u;
      float half = side.pitch * (float)side.pixels / 2,
            vector[] = {half * along[0], half * along[1], half * along[2]};
      buffer_append(words, vector, sizeof vector);
    }
  }
}

void view_counts(const Daemon *daemon, Buffer *words) {
  const View *view = &daemon->view;
  buffer_append(words, &view->max_zip, sizeof view->max_zip);
  Counts *sums = (Counts *)buffer_reserve(words, sizeof *sums);
  words->size += counts_bytes(view->module_count);
  memcpy(sums, &view->window, counts_bytes(view->module_count));
  add_counts(sums, &view->earlier_window, view->module_count);
}

// The counts come from a worker, whose memory may be damaged.
void view_picture(const Daemon *daemon, Buffer *words) {
  const Picture *picture = &daemon->view.picture;
  buffer_append(words, picture, offsetof(Picture, hits));
  buffer_append(words, picture->hits, min_u32(picture->hit_count, PICTURE_HITS) * sizeof *picture->hits);
  buffer_append(words, picture->tracks,
                min_u32(picture->track_count, PICTURE_TRACKS) * sizeof *picture->tracks);
  buffer_append(words, picture->vertices,
                min_u32(picture->vertex_count, PICTURE_VERTICES) * sizeof *picture->vertices);
}
