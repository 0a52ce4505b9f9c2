// What systemd is told. Without it, nothing happens.
#ifndef SERVICE_NOTIFY_H
#define SERVICE_NOTIFY_H

struct Daemon;

// Feeds the watchdog for as long as the daemon is healthy.
void notify_start(struct Daemon *daemon);

void notify_ready(const char *status);
void notify_reloading(void);
void notify_stopping(void);

#endif
