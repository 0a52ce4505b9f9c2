#include "bench/samples.h"

#include "reco/unpack_cms.h"

#define TRACKML_SENSOR "336,1280,0.005,0.005625,0.03"

// A detector with the layers, module counts and sensors of TrackML's, which has no built-in geometry.
static bool write_trackml_modules(const char *folder, Error *error) {
  static const struct {
    int count;
    double r;
  } barrels[] = {{16, 3.2}, {32, 7.2}, {52, 11.6}, {78, 17.2}}, rings[] = {{40, 6.6}, {68, 14}};
  static const double disks[] = {60, 70, 82, 96, 110, 130, 150}, tilt = 0.14;
  Buffer text = {0};
  int module = 0;
  buffer_print(&text, "module,layer,x,y,z,ux,uy,uz,vx,vy,vz,rows,cols,pitch_u,pitch_v,thickness\n");
  for (int layer = 0; layer < 4; layer++)
    for (int ladder = 0; ladder < barrels[layer].count; ladder++)
      for (int k = 0; k < 14; k++) {
        double phi = 2 * M_PI * ladder / barrels[layer].count,
               r = barrels[layer].r + (k % 2 ? 0.025 : -0.025);
        buffer_print(&text, "%d,%d,%f,%f,%f,%f,%f,0,0,0,1," TRACKML_SENSOR "\n", module++, layer,
                     r * cos(phi), r * sin(phi), 7 * (k - 6.5), -sin(phi + tilt), cos(phi + tilt));
      }
  for (int disk = 0; disk < 14; disk++)
    for (int ring = 0; ring < 2; ring++)
      for (int k = 0; k < rings[ring].count; k++) {
        double phi = 2 * M_PI * k / rings[ring].count,
               z = disks[disk % 7] + 0.4 * (ring - 0.5) + 0.05 * (k % 2);
        buffer_print(&text, "%d,%d,%f,%f,%f,%f,%f,0,%f,%f,0," TRACKML_SENSOR "\n", module++, 4 + disk,
                     rings[ring].r * cos(phi), rings[ring].r * sin(phi), disk < 7 ? z : -z, -sin(phi),
                     cos(phi), cos(phi), sin(phi));
      }
  bool ok = file_write_whole(folder, "modules.csv", text.bytes, text.size, error);
  buffer_free(&text);
  return ok;
}

void sample_flags(const Sample *sample, Line *line) {
  line_word(line, "--detector=%s", sample->detector);
  if (*sample->conditions.text)
    line_word(line, "--conditions=%s", sample->conditions.text);
}

static bool simulate(Sample *sample, unsigned seed, Error *error) {
  static const uint32_t no_fragments[1024] = {0};
  if (!*sample->sim_flags)
    return file_write_whole(sample->folder.text, sample->file, no_fragments, sizeof no_fragments, error);
  if (strcmp(sample->detector, "trackml") == 0 &&
      !write_trackml_modules((sample->conditions = sample->folder).text, error))
    return false;
  Line line = {0};
  line_words(&line, THIS_PROGRAM " sim");
  line_words(&line, sample->sim_flags);
  line_word(&line, "--seed=%u", seed);
  line_word(&line, "--out=%s", sample->folder.text);
  sample_flags(sample, &line);
  Process process;
  Buffer output = {0};
  bool ok = process_run(&process, &line, &output, error);
  buffer_free(&output);
  return ok;
}

static bool count_events(Sample *sample, Error *error) {
  Buffer file = {0};
  bool ok = buffer_read_file(&file, path_join(sample->folder.text, sample->file).text, SIZE_MAX / 2, error);
  for (size_t at = 0; ok && at < file.size; sample->events++)
    at += cms_walk(file.bytes + at, file.size - at, NULL, NULL).bytes;
  buffer_free(&file);
  return ok;
}

bool sample_prepare(Sample *sample, const char *parent, unsigned seed, Error *error) {
  if (sample->is_ready)
    return true;
  if (!sample->sim_flags)
    return sample->is_ready = count_events(sample, error);
  sample->folder = path_join(parent, sample->name);
  return sample->is_ready = simulate(sample, seed, error);
}
