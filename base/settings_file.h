// Reads the INI files that people type.
#ifndef BASE_SETTINGS_FILE_H
#define BASE_SETTINGS_FILE_H

#include "base/error.h"

// Takes one `key = value`. The section and the key are in lower case.
typedef bool (*SettingHandler)(void *context, const char *section, const char *key, const char *value,
                               Error *error);

// Both stop at the first fault, and their message names the source and the line.
bool settings_read_text(const char *source, const char *text, SettingHandler handler, void *context,
                        Error *error);
bool settings_read_file(const char *path, SettingHandler handler, void *context, Error *error);

// Reads a decimal number that lies from `least` to `most`, and is whole if it has to be.
bool setting_number(const char *name, const char *text, double least, double most, bool whole, double *number,
                    Error *error);

#endif
