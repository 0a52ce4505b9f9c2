#include "cli/digits.h"

#include "reco/maths.h"

// The eight digits of a value under 10^8, one to a byte, the first in the lowest. Each step halves all the
// groups at once, dividing by a multiplication.
static uint64_t eight_digits(uint64_t value) {
  uint64_t fours = value / 10000 | value % 10000 << 32;
  uint64_t high = fours * 10486 >> 20 & 0x0000007f0000007f, twos = high | (fours - 100 * high) << 16;
  high = twos * 103 >> 10 & 0x000f000f000f000f;
  return high | (twos - 10 * high) << 8;
}

static void put_digits(char *text, uint64_t digits) {
  digits |= 0x3030303030303030;
  memcpy(text, &digits, sizeof digits);
}

static char *put_leading(char *text, uint64_t value) {
  uint64_t digits = eight_digits(value);
  int zeros = __builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
  put_digits(text, digits >> 8 * zeros);
  return text + 8 - zeros;
}

char *digits_unsigned(char *text, uint64_t value) {
  const uint64_t group = 100000000;
  if (value < group)
    return put_leading(text, value);
  if (value < group * group) {
    text = put_leading(text, value / group);
  } else {
    text = put_leading(text, value / group / group);
    put_digits(text, eight_digits(value / group % group));
    text += 8;
  }
  put_digits(text, eight_digits(value % group));
  return text + 8;
}

char *digits_signed(char *text, int64_t value) {
  *text = '-';
  return digits_unsigned(text + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

// 10^exponent for exponents from -40 to 55.
static double power_of_ten(int exponent) {
  static const double coarse[] = {1e-40, 1e-32, 1e-24, 1e-16, 1e-8, 1, 1e8, 1e16, 1e24, 1e32, 1e40, 1e48};
  static const double fine[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  return coarse[(exponent + 40) >> 3] * fine[exponent & 7];
}

// Nine digits are finer than a float by a factor of six or more, so rounding in double cannot matter.
char *digits_float(char *text, float value) {
  *text = '-';
  text += float_bits(value) >> 31;
  double magnitude = fabs((double)value);
  if (magnitude == 0)
    return digits_unsigned(text, 0);
  if (!isfinite(magnitude)) // only a damaged result has such a value
    return stpcpy(text, "nan");
  uint64_t bits;
  memcpy(&bits, &magnitude, sizeof bits);
  int exponent = ((int)(bits >> 52) - 1023) * 78913 >> 18; // floor(log10), or one less
  exponent += magnitude * power_of_ten(8 - exponent) >= 999999999.5;
  uint64_t nine = (uint64_t)(int64_t)(magnitude * power_of_ten(8 - exponent) + 0.5),
           rest = eight_digits(nine % 100000000);
  int used = rest ? 8 - __builtin_clzll(rest) / 8 : 0; // of the digits after the first
  char first = (char)('0' + nine / 100000000);
  if (exponent < 0 && exponent >= -4) {
    put_digits(text, 0);
    text[1] = '.';
    text[1 - exponent] = first;
    put_digits(text + 2 - exponent, rest);
    return text + 2 - exponent + used;
  }
  int whole = exponent >= 0 && exponent < 8 ? exponent : 0; // digits between the first and the point
  text[0] = first;
  put_digits(text + 1, rest);
  text[1 + whole] = '.';
  put_digits(text + 2 + whole, rest >> 8 * whole);
  text += used > whole ? 2 + used : 1 + whole;
  if (exponent == whole)
    return text;
  *text = 'e';
  return digits_signed(text + 1, exponent);
}
