#include "service/notify.h"

#include "service/daemon.h"
#include "service/health.h"

#include <systemd/sd-daemon.h>

static void feed_watchdog(uv_timer_t *timer) {
  if (health_is_good(timer->loop->data, NULL))
    sd_notify(0, "WATCHDOG=1");
}

void notify_start(Daemon *daemon) {
  uint64_t allowed_us;
  if (sd_watchdog_enabled(0, &allowed_us) <= 0)
    return;
  uv_timer_init(&daemon->loop, &daemon->watchdog);
  uv_timer_start(&daemon->watchdog, feed_watchdog, 0, allowed_us / 4000 + 1);
}

// A line break would begin another assignment.
void notify_ready(const char *status) {
  sd_notifyf(0, "READY=1\nSTATUS=%.*s", (int)strcspn(status, "\r\n"), status);
}

void notify_reloading(void) {
  sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%lu", clock_ns() / 1000);
}

void notify_stopping(void) {
  sd_notify(0, "STOPPING=1");
}
