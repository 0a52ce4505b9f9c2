// From ADC counts to electrons.
#ifndef RECO_CALIBRATE_H
#define RECO_CALIBRATE_H

#include "reco/pixel.h"

// The gain code in the low byte and the pedestal code above it, for the half of a column that holds `row`.
RECO_FN uint32_t calibration_codes(uint32_t column_gains, uint32_t row) {
  return row < CMS_CHIP_ROWS ? column_gains & 0xffff : column_gains >> 16;
}

RECO_FN bool calibration_masked(CmsCalibration calibration, uint32_t codes) {
  return (codes >> 8 == calibration.dead_code) | (codes >> 8 == calibration.noisy_code);
}

// electrons = (ADC - pedestal) x gain x factor + offset
typedef struct {
  float pedestal, gain, factor, offset;
} Response;

RECO_FN Response calibration_response(CmsCalibration calibration, uint32_t codes, bool layer1) {
  Response response = {(float)(int32_t)(codes >> 8) * calibration.pedestal_step + calibration.least_pedestal,
                       (float)(int32_t)(codes & 0xff) * calibration.gain_step + calibration.least_gain,
                       layer1 ? calibration.layer1_factor : calibration.factor,
                       layer1 ? calibration.layer1_offset : calibration.offset};
  return response;
}

RECO_FN uint32_t calibrate(Response response, uint32_t adc) {
  float electrons =
      ((float)(int32_t)adc - response.pedestal) * response.gain * response.factor + response.offset;
  return (uint32_t)(int32_t)clamp_f(electrons, 100.0f, 65535.0f);
}

#endif
