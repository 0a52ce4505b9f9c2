// The subcommands. Each returns the exit status.
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"

int command_serve(Options *options);
int command_check(Options *options);
int command_send(Options *options);
int command_run(Options *options);
int command_listen(Options *options);
int command_stats(Options *options);
int command_show(Options *options);
int command_sim(Options *options);
int command_validate(Options *options);
int command_verify(Options *options);
int command_replay(Options *options);
int command_bench(Options *options);
int command_keygen(Options *options);

#endif
