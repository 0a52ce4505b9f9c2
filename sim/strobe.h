// The ITS in time. A pixel stays high for some microseconds after a particle, and is read in every frame that
// it is high in; so one that fires late in a frame lingers into the next.
#ifndef SIM_STROBE_H
#define SIM_STROBE_H

#include "sim/sensor.h"

// A zeroed one has no high pixel. Both lists are of items (pixel.h).
typedef struct {
  Buffer high;  // in place of a charge, the bunch crossing at which each falls, from the start of this frame
  Buffer frame; // the last that was closed: sorted, and each pixel once
} Strobe;

// Empties the sensors of one collision, which took place `crossing` bunch crossings into the frame.
void strobe_take(Strobe *strobe, Sensors *sensors, const Detector *detector, uint32_t crossing,
                 Random *random);

// Adds noise, and ends a frame of `length` bunch crossings.
void strobe_close(Strobe *strobe, const Detector *detector, uint32_t length, Random *random);

#endif
