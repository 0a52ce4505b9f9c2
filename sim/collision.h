// The particles of one collision, of protons or of lead.
#ifndef SIM_COLLISION_H
#define SIM_COLLISION_H

#include "sim/sim.h"

// Where a trigger chooses the events, which is everywhere but in the ITS, the proton collision with the
// number 0 is a hard one with jets.
void collision_add(Sim *sim, int vertex);

#endif
