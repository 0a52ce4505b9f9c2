#include "detector/module.h"

#include "reco/hit.h"
#include "reco/matrix.h"

float module_half_length(const Detector *detector, const Module *module, int axis) {
  return 0.5f * (float)axis_pitches(module_axis(detector->axes[axis], module, axis)) * module->pitches[axis];
}

void module_normal(const Module *module, float normal[3]) {
  const float *u = module->frame.u, *v = module->frame.v;
  for (int k = 0; k < 3; k++)
    normal[k] = u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3];
}

void module_locate_origin(Module *module) {
  float normal[3];
  module_normal(module, normal);
  module->axes[0].origin = -dot_product(3, module->centre, module->frame.u);
  module->axes[1].origin = -dot_product(3, module->centre, module->frame.v);
  module->depth_per_reach = module->frame.thickness / dot_product(3, module->centre, normal);
}

bool module_check(const Module *module, Error *error) {
  const float *u = module->frame.u, *v = module->frame.v;
  if (!(fabsf(dot_product(3, u, u) - 1) < 1e-3f && fabsf(dot_product(3, v, v) - 1) < 1e-3f &&
        fabsf(dot_product(3, u, v)) < 1e-3f))
    return fail(error, "its axes are not perpendicular unit vectors");
  if (!(dot_product(3, module->centre, module->centre) < 1e8f && fabsf(module->depth_per_reach) < 1e3f))
    return fail(error, "its position is not finite, or past 100 m");
  for (int axis = 0; axis < 2; axis++) {
    const ModuleAxis *along = &module->axes[axis];
    if (!(fabsf(along->shift) < 1 && fabsf(along->lorentz_width) < 1 && fabsf(along->origin) < 1e4f))
      return fail(error, "its Lorentz shift or its local origin is out of range");
    for (int k = 0; k < 3; k++)
      if (!(along->errors[k] >= 1e-6f && along->errors[k] < 1))
        return fail(error, "a position error of %g cm is out of range", (double)along->errors[k]);
  }
  return true;
}
