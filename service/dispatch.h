// Decides which waiting tickets go to which worker thread, and when.
#ifndef SERVICE_DISPATCH_H
#define SERVICE_DISPATCH_H

struct Daemon;

void dispatch(struct Daemon *daemon);

#endif
