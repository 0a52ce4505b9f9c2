// pixseed serve, pixseed check and pixseed keygen.
#include "cli/commands.h"
#include "service/daemon.h"

#include <sysexits.h>

static const ServeOptions *serve_options(Options *options) {
  options->serve.detector = options->detector;
  options->serve.conditions = options->conditions;
  return &options->serve;
}

int command_serve(Options *options) {
  Error error;
  log_start(options->serve.log);
  int status = daemon_run(serve_options(options), options->engine, &error);
  if (status != EX_OK)
    log_line(LOG_ERR, "exiting", LOG_NUMBER("status", status), LOG_TEXT("why", error.text));
  return status;
}

static void print_moment(uint64_t moment) {
  char text[48] = "-";
  if (moment != 0 && moment != UINT64_MAX)
    snprintf(text, sizeof text, (uint32_t)moment == UINT32_MAX ? "%lu:end" : "%lu:%u", moment >> 32,
             (uint32_t)moment);
  printf("%-14s ", text);
}

static void print_plan(const Plan *plan) {
  const Catalog *catalog = &plan->catalog;
  printf("%-14s %-14s %-16s  %s\n", "from", "to", "conditions", "loaded from");
  for (const Validity *range = catalog->ranges; range < catalog->ranges + catalog->range_count; range++) {
    const ConditionSet *set = &catalog->sets[range->set];
    print_moment(range->first);
    print_moment(range->last);
    printf("%s  %s, %s\n", conditions_name(set->detector->id).text, set->settings,
           set->folder ? set->folder : "built-in");
  }
  printf("the settings are good: %u CPU threads (%s), %d GPUs\n", plan->engine.workers,
         isa_names[plan->engine.isa], plan->gpus);
}

int command_check(Options *options) {
  Error error;
  Plan plan = {.engine = options->engine};
  int status = daemon_check(serve_options(options), &plan, &error);
  if (status == EX_OK)
    print_plan(&plan);
  catalog_free(&plan.catalog);
  return status == EX_OK ? status : exit_with(status, &error);
}

int command_keygen(Options *options) {
  Error error;
  for (size_t i = 0; i < options->file_count; i++) {
    if (!keys_create(options->files[i], &error))
      return exit_with(EX_CANTCREAT, &error);
    printf("wrote %s.key, which is secret, and %s.pub\n", options->files[i], options->files[i]);
  }
  return EX_OK;
}
