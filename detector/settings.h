// A detector's settings: its layers, the pairs that start tracks, its material, field and cuts.
#ifndef DETECTOR_SETTINGS_H
#define DETECTOR_SETTINGS_H

#include "base/buffer.h"
#include "reco/conditions.h"

// Fills those parts of a zeroed detector from a built-in detector's name or a file's path.
bool settings_load(Detector *detector, const char *name_or_path, Error *error);

// Appends a settings file that gives exactly this detector's settings.
void settings_print(const Detector *detector, Buffer *text);

// The text of a built-in detector's settings, or NULL.
const char *settings_built_in(const char *name);

#endif
