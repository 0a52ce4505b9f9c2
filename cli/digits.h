// Numbers as text. An event has 130,000 of them in its tables, and printf would take ten times as long over
// those as reconstruction takes over the event.
#ifndef CLI_DIGITS_H
#define CLI_DIGITS_H

#include <stdint.h>

enum { DIGITS_ROOM = 24 }; // the most that one call writes

// Each returns the end of the text, which is not terminated.
char *digits_unsigned(char *text, uint64_t value);
char *digits_signed(char *text, int64_t value);

// Up to nine digits, which read back as the same float.
char *digits_float(char *text, float value);

#endif
