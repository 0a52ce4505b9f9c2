// The validation report: one HTML page with its plots inline. It holds numbers and fixed words only.
#ifndef CLI_PLOTS_H
#define CLI_PLOTS_H

#include "sim/figures.h"

void plots_page(const Figures *figures, Buffer *html);

#endif
