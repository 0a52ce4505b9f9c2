// The figures by which tracking is judged. Each is a statistic of samples, so it can be taken over any range
// of pT, eta or pile-up.
#ifndef SIM_FIGURES_H
#define SIM_FIGURES_H

#include "base/buffer.h"

typedef enum { AXIS_PT, AXIS_ETA, AXIS_PILEUP, AXES } Axis;

// A SHARE is the mean of zeros and ones. A WIDTH is the distance from zero that holds 68% of the values.
// X(constant, name, statistic, whether it is of vertices)
#define QUANTITIES(X)                                  \
  X(EFFICIENCY, efficiency, SHARE, false)              \
  X(DISPLACED, efficiency_displaced, SHARE, false)     \
  X(FAKES, fake_rate, SHARE, false)                    \
  X(DUPLICATES, duplicate_rate, SHARE, false)          \
  X(PT_ERROR, pt_resolution, WIDTH, false)             \
  X(ETA_ERROR, eta_resolution, WIDTH, false)           \
  X(TIP_ERROR, tip_resolution_um, WIDTH, false)        \
  X(ZIP_ERROR, zip_resolution_um, WIDTH, false)        \
  X(INV_PT_PULL, inv_pt_pull, WIDTH, false)            \
  X(PHI_PULL, phi_pull, WIDTH, false)                  \
  X(TIP_PULL, tip_pull, WIDTH, false)                  \
  X(ZIP_PULL, zip_pull, WIDTH, false)                  \
  X(VERTEX_EFFICIENCY, vertex_efficiency, SHARE, true) \
  X(VERTEX_FAKES, vertex_fake_rate, SHARE, true)

#define QUANTITY_CONSTANT(constant, name, statistic, of_vertices) QUANTITY_##constant,
typedef enum { QUANTITIES(QUANTITY_CONSTANT) QUANTITY_COUNT } Quantity;

typedef struct {
  const char *name;
  enum { SHARE, WIDTH } statistic;
  bool of_vertices; // then only the pile-up axis has a meaning
} QuantityInfo;

extern const QuantityInfo quantities[QUANTITY_COUNT];

typedef struct {
  double at[AXES];
} Place;

// A zeroed one is empty.
typedef struct {
  Buffer samples[QUANTITY_COUNT];
  size_t events;
  double most_pileup, most_eta; // the second is of findable particles
} Figures;

void figures_add(Figures *figures, Quantity quantity, Place place, double value);
void figures_free(Figures *figures);

typedef struct {
  size_t samples;
  bool known; // a share needs a sample, and a width twenty
  double value, error;
} Figure;

// Over the samples with low < at <= high on every axis.
Figure figures_take(const Figures *figures, Quantity quantity, Place low, Place high);

#define EVERYWHERE_LOW ((Place){{-INFINITY, -INFINITY, -INFINITY}})
#define EVERYWHERE_HIGH ((Place){{INFINITY, INFINITY, INFINITY}})

// The figures that sum a sample up.
typedef struct {
  char name[40];
  Figure figure;
} Headline;

enum { HEADLINES = QUANTITY_COUNT + 3 };
void figures_headlines(const Figures *figures, Headline headlines[HEADLINES]);

#endif
