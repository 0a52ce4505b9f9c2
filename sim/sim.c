#include "sim/sim.h"

#include "sim/collision.h"

enum { PROTON_FRAME_CROSSINGS = 198, ION_FRAME_CROSSINGS = 594, TIME_FRAME_ORBITS = 32 };

// A time frame ends with the orbit in which it passes this size, so that it stays one input.
enum { TIME_FRAME_BYTES = 12 << 20 };

void sim_start(Sim *sim, const Detector *detector) {
  *sim = (Sim){.most_centrality = 1, .its_packer.detector = detector};
  transport_start(&sim->transport, detector);
  if (detector->readout == READOUT_CMS)
    packer_start(&sim->packer, detector);
}

void sim_free(Sim *sim) {
  transport_free(&sim->transport);
  packer_free(&sim->packer);
  its_packer_free(&sim->its_packer);
  Buffer *buffers[] = {&sim->sensors.deposits, &sim->sensors.fired,   &sim->strobe.high,
                       &sim->strobe.frame,     &sim->secondaries,     &sim->output.raw,
                       &sim->output.particles, &sim->output.crossings};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(buffers[i]);
}

// Returns the number of its collisions.
static uint32_t start_event(Sim *sim, uint32_t seed, uint32_t event, double pileup) {
  sim->random.state = (uint64_t)seed << 32 | event;
  sim->random.state = random_bits(&sim->random);
  sim->event = event;
  sim->particle_count = 0;
  return pileup >= 1 ? 1 + random_poisson(&sim->random, pileup - 1) : 0;
}

static void list_pixels(Sim *sim) {
  const Detector *detector = sim->transport.detector;
  size_t count;
  const Fired *fired = sensors_collect(&sim->sensors, detector, &sim->random, &count);
  for (size_t i = 0; i < count; i++) {
    PixelRecord record = {module_number(detector, fired[i].module), fired[i].row, fired[i].column,
                          detector->is_binary ? 1 : (uint32_t)fired[i].electrons};
    buffer_append(&sim->output.raw, &record, sizeof record);
  }
}

static uint32_t add_time_frame(Sim *sim, uint32_t seed, uint32_t first, uint32_t most, double pileup) {
  const Detector *detector = sim->transport.detector;
  uint32_t usual = sim->ions ? ION_FRAME_CROSSINGS : PROTON_FRAME_CROSSINGS;
  uint32_t length = min_u32(detector->frame_length ? detector->frame_length : usual, ITS_ORBIT_CROSSINGS);
  uint32_t per_orbit = ITS_ORBIT_CROSSINGS / length, made = 0;
  sim->strobe.high.size = 0;
  for (; made < most; made++) {
    uint32_t orbit = (first + made - 1) / per_orbit, turn = (first + made - 1) % per_orbit;
    if (turn == 0 &&
        (sim->its_packer.orbits == TIME_FRAME_ORBITS || sim->its_packer.bytes >= TIME_FRAME_BYTES))
      break;
    for (uint32_t vertex = 0, count = start_event(sim, seed, first + made, pileup); vertex < count;
         vertex++) {
      collision_add(sim, (int)vertex);
      strobe_take(&sim->strobe, &sim->sensors, detector, random_below(&sim->random, length), &sim->random);
    }
    strobe_close(&sim->strobe, detector, length, &sim->random);
    its_packer_frame(&sim->its_packer, orbit, turn * length, (const uint64_t *)sim->strobe.frame.bytes,
                     (uint32_t)(sim->strobe.frame.size / sizeof(uint64_t)));
  }
  its_packer_finish(&sim->its_packer, &sim->output.raw);
  return made;
}

uint32_t sim_events(Sim *sim, uint32_t seed, uint32_t first, uint32_t most, double pileup) {
  if (sim_format(sim) == FORMAT_ITS_RAW)
    return add_time_frame(sim, seed, first, most, pileup);
  for (uint32_t vertex = 0, count = start_event(sim, seed, first, pileup); vertex < count; vertex++)
    collision_add(sim, (int)vertex);
  if (sim_format(sim) == FORMAT_PIXELS) {
    list_pixels(sim);
  } else {
    sensors_read_out(&sim->sensors, &sim->packer, &sim->random);
    packer_finish(&sim->packer, first, &sim->output.raw);
  }
  return 1;
}
