// The settings that are one number or one word: their names, ranges and defaults.
#ifndef DETECTOR_SETTING_TABLES_H
#define DETECTOR_SETTING_TABLES_H

#include "base/buffer.h"

typedef struct {
  const char *section, *key;
  size_t offset;  // of a float or a uint32_t
  double initial; // NAN if it has to be given
  double least, most;
  bool whole;
  const char *const *words; // if it is one of these, which end with NULL; its place is stored
} Setting;

typedef struct {
  const Setting *settings;
  size_t count;
} SettingTable;

extern const SettingTable detector_settings, layer_settings,
    pass_settings; // of a Detector, a Layer and a Pass

// Sets the defaults.
void settings_start(const SettingTable *table, void *target);

bool setting_store(const SettingTable *table, void *target, const char *section, const char *key,
                   const char *value, Error *error);

// The first that has no default and has not been stored, or NULL.
const Setting *setting_lacking(const SettingTable *table, const void *source);

// Appends them as lines of a file that is in `section`.
void settings_list(const SettingTable *table, const void *source, const char *section, Buffer *text);

#endif
