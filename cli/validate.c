// pixseed validate
#include "base/system.h"
#include "cli/commands.h"
#include "cli/plots.h"
#include "sim/match.h"

#include <jansson.h>
#include <sysexits.h>

static void print_figures(const Figures *figures, bool as_json) {
  Headline headlines[HEADLINES];
  figures_headlines(figures, headlines);
  json_t *object = json_pack("{sI}", "events", (json_int_t)figures->events);
  for (const Headline *line = headlines; line < headlines + HEADLINES; line++) {
    if (as_json)
      json_object_set_new(object, line->name,
                          line->figure.known ? json_real(line->figure.value) : json_null());
    else if (line->figure.known)
      printf("%-28s %9.4f +- %.4f\n", line->name, line->figure.value, line->figure.error);
    else
      printf("%-28s too few samples\n", line->name);
  }
  if (as_json) {
    json_dumpf(object, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
  }
  json_decref(object);
}

static bool write_page(const Figures *figures, const Options *options, Error *error) {
  Buffer html = {0};
  OutputFile file = {0};
  plots_page(figures, &html);
  bool ok = output_open(&file,
                        options->html ? path_join("", options->html)
                                      : path_join(options->files[1], "validation.html"),
                        error) &&
            output_write(&file, html.bytes, html.size, error);
  buffer_free(&html);
  ok = output_finish(&file, ok, error);
  if (ok)
    fprintf(stderr, "pixseed: the plots are in %s\n", file.path.text);
  return ok;
}

int command_validate(Options *options) {
  Error error = {"pixseed validate needs two folders: the sample with its truth, and the result of --csv"};
  if (options->file_count != 2)
    return exit_with(EX_USAGE, &error);
  Truth truth;
  Figures figures = {0};
  int status = EX_DATAERR;
  if (truth_read(&truth, options->files[0], options->files[1], &error) &&
      match_events(&truth, &figures, &error)) {
    print_figures(&figures, options->json);
    status = write_page(&figures, options, &error) ? EX_OK : EX_IOERR;
  }
  figures_free(&figures);
  truth_free(&truth);
  return status == EX_OK ? status : exit_with(status, &error);
}
