#include "service/conditions.h"

#include "service/daemon.h"
#include "service/notify.h"

#include <malloc.h>
#include <sys/mman.h>

ConditionsName conditions_name(uint64_t id) {
  ConditionsName name;
  snprintf(name.text, sizeof name.text, "%016lx", id);
  return name;
}

static Bank *spare_bank(Conditions *conditions) {
  return &conditions->banks[conditions->current == conditions->banks];
}

static void move_to_shared(Bank *bank, const Shared *shared) {
  uint8_t *place = shared->base + bank->span.at;
  for (size_t i = 0; i < bank->catalog.set_count; i++) {
    Detector *own = bank->catalog.sets[i].detector;
    bank->catalog.sets[i].detector = memcpy(place, own, own->bytes);
    place += (own->bytes + 63) / 64 * 64;
    free(own);
  }
}

static void forget_catalog(Bank *bank) {
  for (size_t i = 0; i < bank->catalog.set_count; i++)
    bank->catalog.sets[i].detector = NULL;
  catalog_free(&bank->catalog);
}

static void make_current(Conditions *conditions, Bank *bank) {
  const Catalog *catalog = &bank->catalog;
  conditions->current = bank;
  conditions->latest = catalog->ranges[catalog->range_count - 1].set;
  log_line(LOG_INFO, "conditions are loaded", LOG_NUMBER("ranges", catalog->range_count),
           LOG_NUMBER("sets", catalog->set_count), LOG_TEXT("catalog", conditions_name(catalog->id).text));
}

void conditions_start(Daemon *daemon, Catalog *catalog) {
  Conditions *conditions = &daemon->conditions;
  for (size_t i = 0; i < COUNT_OF(conditions->banks); i++)
    conditions->banks[i].span = daemon->shared.header.banks[i];
  conditions->banks[0].catalog = *catalog;
  *catalog = (Catalog){0};
  move_to_shared(&conditions->banks[0], &daemon->shared);
  make_current(conditions, &conditions->banks[0]);
}

void conditions_free(Conditions *conditions) {
  for (size_t i = 0; i < COUNT_OF(conditions->banks); i++)
    forget_catalog(&conditions->banks[i]);
}

// On a thread of libuv's pool.
static void work_on_bank(uv_work_t *work) {
  Daemon *daemon = work->loop->data;
  Conditions *conditions = &daemon->conditions;
  const ServeOptions *options = daemon->options;
  Bank *bank = work->data;
  forget_catalog(bank);
  madvise(daemon->shared.base + bank->span.at, bank->span.size, MADV_REMOVE);
  conditions->loaded =
      conditions->loading && catalog_load(&bank->catalog, options->detector, options->conditions,
                                          (uint64_t)options->conditions_mb << 20, &conditions->error);
  move_to_shared(bank, &daemon->shared);
  malloc_trim(0);
}

static void after_work(uv_work_t *work, int status) {
  (void)status;
  Daemon *daemon = work->loop->data;
  Conditions *conditions = &daemon->conditions;
  conditions->working = false;
  if (!conditions->loading)
    return;
  conditions->reloads[conditions->loaded ? RELOAD_DONE : RELOAD_FAILED]++;
  conditions->refusal = conditions->loaded ? (Error){""} : conditions->error;
  if (conditions->loaded)
    make_current(conditions, work->data);
  else
    log_line(LOG_ERR, "new conditions are refused, and the old ones stay",
             LOG_TEXT("why", conditions->refusal.text));
  if (daemon->state == DAEMON_SERVING && !conditions->wanted)
    notify_ready(conditions->loaded ? "serving"
                                    : "serving with the old conditions, as the new ones were refused");
}

void conditions_pump(Daemon *daemon) {
  Conditions *conditions = &daemon->conditions;
  Bank *bank = spare_bank(conditions);
  if (conditions->working || bank->users > 0 || daemon->state != DAEMON_SERVING ||
      !(conditions->wanted || bank->catalog.set_count > 0))
    return;
  conditions->working = true;
  conditions->loading = conditions->wanted;
  conditions->wanted = false;
  conditions->work.data = bank;
  uv_queue_work(&daemon->loop, &conditions->work, work_on_bank, after_work);
}

const ConditionSet *conditions_choose(Conditions *conditions, uint32_t run, uint32_t lumisection) {
  const Catalog *catalog = &conditions->current->catalog;
  const Validity *range = catalog_find(catalog, run, lumisection);
  return range ? &catalog->sets[conditions->latest = range->set] : NULL;
}
