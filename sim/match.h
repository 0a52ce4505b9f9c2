// Matches tracks to particles and vertices to collisions. docs/physics.md has the definitions.
#ifndef SIM_MATCH_H
#define SIM_MATCH_H

#include "sim/figures.h"
#include "sim/truth.h"

// Goes through the sample's events. It fails if a track names a hit that its event lacks.
bool match_events(const Truth *truth, Figures *figures, Error *error);

#endif
