// From hits to tracks and vertices. The figures of merit are tested through the program, in system/.
#include "reco/index.h"
#include "tests/unit/rig.h"

#include <stdlib.h>

// Sends one particle through the detector, without scattering. It leaves hits in the layers of `layers`, and
// returns how many of those it met.
static int shoot(Rig *rig, Particle particle, uint32_t layers) {
  double path_left = 100;
  Random random = {3};
  float pipe = rig->detector->tracking.pipe_material;
  rig->detector->tracking.pipe_material = 0;
  uint32_t met = 0;
  for (Crossing crossing; transport_next(&rig->sim.transport, &particle, &path_left, &crossing, &random);) {
    uint32_t layer = layers & 1U << detector_modules(rig->detector)[crossing.module].frame.layer;
    if (layer)
      sensors_cross(&rig->sim.sensors, rig->detector, crossing, &random);
    met |= layer;
  }
  rig->detector->tracking.pipe_material = pipe;
  return __builtin_popcount(met);
}

static const Summary *read_out(Rig *rig) {
  Random random = {4};
  sensors_read_out(&rig->sim.sensors, &rig->sim.packer, &random);
  return rig_run(rig, rig_pack(rig));
}

TEST(a_helix_comes_back_with_its_parameters_in_every_direction) {
  Rig *rig = rig_open("");
  for (int i = 0, lost = 0; i < 200; i++) {
    double phi = remainder(M_PI + 0.2513 * i, 2 * M_PI), eta = -2.3 + 4.6 * (i % 23) / 22,
           tip = 0.002 * (i % 5 - 2), pt = 0.7 + i % 3;
    Particle particle = {{tip * sin(phi), -tip * cos(phi), 1.5}, phi, sinh(eta), pt, i % 2 ? 1 : -1};
    int layers = shoot(rig, particle, UINT32_MAX);
    if (read_out(rig)->tracks != 1) {
      assert_true(layers < 4 && ++lost < 10); // it went through the gaps between modules
      continue;
    }
    const Tracks *found = &rig->result.tables.tracks;
    assert_int_equal(found->charge[0], particle.charge);
    assert_near(1 / found->pt[0], 1 / pt, 4 * sqrtf(found->var_inv_pt[0]));
    assert_near(remainder((double)found->phi[0] - phi, 2 * M_PI), 0, 4 * sqrtf(found->var_phi[0]));
    assert_near(found->tip[0], tip, 4 * sqrtf(found->var_tip[0]));
    assert_near(found->zip[0], 1.5, 4 * sqrtf(found->var_zip[0]));
    assert_near(sinhf(found->eta[0]), sinh(eta), 4 * sqrtf(found->var_cot_theta[0]));
    assert_true(found->cov_phi_tip[0] > 0 && found->cov_cot_theta_zip[0] < 0);
    assert_true(square(found->cov_phi_tip[0]) < found->var_phi[0] * found->var_tip[0]);
  }
  rig_close(rig);
}

TEST(every_subset_of_layers_may_be_empty) {
  Rig *rig = rig_open("");
  for (uint32_t layers = 0; layers < 1 << 10; layers++) {
    shoot(rig, (Particle){{0, 0, 0}, 1, 0.3, 2, 1}, layers);
    shoot(rig, (Particle){{0, 0, 0}, 2, 3.9, 2, 1}, layers);
    shoot(rig, (Particle){{0, 0, 0}, -2, -3.9, 2, -1}, layers);
    const Summary *summary = read_out(rig);
    assert_int_equal(summary->status, STATUS_OK);
    assert_int_equal(summary->hits > 0, layers != 0);
    assert_true(__builtin_popcount(layers) >= 3 || summary->tracks + summary->vertices == 0);
    assert_true(layers != (1 << 10) - 1 || (summary->tracks == 3 && summary->vertices == 1));
  }
  rig_close(rig);
}

static float score_without_layer_1(const char *settings) {
  Rig *rig = rig_open(settings);
  shoot(rig, (Particle){{0, 0, 0}, 0.12, 0.5, 3, 1}, ~2U);
  shoot(rig, (Particle){{0, 0, 0}, 2, 0.1, 3, 1}, UINT32_MAX);
  shoot(rig, (Particle){{0, 0, 0}, 3, 0.1, 2, 1}, UINT32_MAX);
  assert_int_equal(read_out(rig)->tracks, 3);
  const Tracks *tracks = &rig->result.tables.tracks;
  uint32_t t = tracks->hit_count[0] == 3 ? 0 : 1;
  assert_int_equal(tracks->hit_count[t], 3);
  float score = tracks->score[t];
  rig_close(rig);
  return score;
}

TEST(a_hole_costs_nothing_where_the_module_is_dead) {
  float alive = score_without_layer_1("[score]\nhole_cost = 4");
  assert_near(score_without_layer_1("[score]\nhole_cost = 4\n[modules]\ndead = 100"), alive - 4, 1e-4);
  assert_near(score_without_layer_1("[score]\nhole_cost = 4\n[modules]\ndead = 140"), alive, 1e-4);
}

TEST(tip_is_measured_from_a_tilted_beam) {
  Rig *rig = rig_open("");
  rig->detector->beam_slopes[0] = 0.004f;
  shoot(rig, (Particle){{0.04, 0, 10}, M_PI / 2 + 0.1, 0.1, 5, 1}, UINT32_MAX);
  assert_int_equal(read_out(rig)->tracks, 1);
  assert_near(rig->result.tables.tracks.tip[0], 0, 0.006);
  rig_close(rig);
}

TEST(the_tables_agree_with_each_other) {
  Rig *rig = rig_open("");
  const Summary *summary = rig_run(rig, rig_simulate(rig, 1, 60));
  const Tables *tables = &rig->result.tables;
  const Tracking *cuts = &rig->detector->tracking;
  assert_true(summary->vertices > 20);
  const uint32_t *hits = tables->track_hits.hit;
  for (uint32_t t = 0; t < summary->tracks; hits += tables->tracks.hit_count[t++]) {
    float score = tables->tracks.score[t];
    assert_true(t == 0 || tables->tracks.pt[t] <= tables->tracks.pt[t - 1]);
    assert_true(score <= cuts->max_scores[tables->tracks.quality[t]]);
    assert_true(tables->tracks.quality[t] == QUALITY_PURE ||
                score > cuts->max_scores[tables->tracks.quality[t] + 1]);
    for (uint32_t k = 1; k < tables->tracks.hit_count[t]; k++)
      assert_true(hypotf(tables->hits.x[hits[k]], tables->hits.y[hits[k]]) >
                  hypotf(tables->hits.x[hits[k - 1]], tables->hits.y[hits[k - 1]]) - 0.1f);
  }
  assert_ptr_equal(hits, tables->track_hits.hit + summary->track_hits);
  for (uint32_t v = 0; v < summary->vertices; v++) {
    uint32_t tracks = 0;
    double sum = 0;
    for (uint32_t t = 0; t < summary->tracks; t++)
      if (tables->tracks.vertex[t] == (int32_t)v) {
        tracks++;
        sum += (double)square(min_f(tables->tracks.pt[t], 75));
        assert_near(tables->tracks.zip[t], tables->vertices.z[v],
                    4 * sqrtf(tables->tracks.var_zip[t] + tables->vertices.var_z[v]));
      }
    assert_int_equal(tables->vertices.ndof[v], tracks - 1);
    assert_near(tables->vertices.sum_pt2[v], sum, 1e-5 * sum);
    assert_true(v == 0 || tables->vertices.sum_pt2[v] <= tables->vertices.sum_pt2[v - 1]);
  }
  rig_close(rig);
}

// A cell that reached further would hold what an earlier event left there.
TEST(a_layers_cells_hold_each_of_its_hits_twice_and_nothing_else) {
  Rig *rig = rig_open("");
  Workspace *workspace = rig_run_within(rig, rig_simulate(rig, 1, 20), capacity_regular(rig->detector));
  uint8_t *seen = allocate(workspace->progress->summary.hits, 1);
  for (uint32_t l = 0; l < rig->detector->layer_count; l++) {
    const Layer *layer = &rig->detector->layers[l];
    const uint32_t *starts = workspace->cell_starts + layer->first_cell,
                   hits = workspace->layer_hits[l + 1] - workspace->layer_hits[l];
    uint32_t cells = layer->strips ? layer->strips * (uint32_t)grid_of(layer, hits).bins : 0;
    for (uint32_t entry = starts[0]; entry < starts[cells]; entry++) {
      assert_in_range(workspace->entry_hits[entry], workspace->layer_hits[l],
                      workspace->layer_hits[l + 1] - 1);
      seen[workspace->entry_hits[entry]]++;
    }
    for (uint32_t hit = workspace->layer_hits[l]; hit < workspace->layer_hits[l + 1]; hit++)
      assert_int_equal(seen[hit], cells ? 2 : 0);
  }
  free(seen);
  free(workspace);
  rig_close(rig);
}

TEST(the_charge_is_right_in_either_polarity) {
  for (int i = 0; i < 4; i++) {
    Rig *rig = rig_open(i < 2 ? "field_tesla = 3.8" : "field_tesla = -3.8");
    shoot(rig, (Particle){{0, 0, 0}, 0.12, 0.5, 1, i % 2 ? 1 : -1}, UINT32_MAX);
    assert_int_equal(read_out(rig)->tracks, 1);
    const Tables *tables = &rig->result.tables;
    assert_int_equal(tables->tracks.charge[0], i % 2 ? 1 : -1);
    uint32_t last = tables->track_hits.hit[tables->tracks.hit_count[0] - 1];
    bool clockwise = atan2f(tables->hits.y[last], tables->hits.x[last]) < 0.12f;
    assert_int_equal(clockwise, (i < 2) == (i % 2 == 1));
    rig_close(rig);
  }
}

TEST(without_a_field_there_are_hits_and_no_tracks) {
  Rig *rig = rig_open("field_tesla = 0");
  const Summary *summary = rig_run(rig, rig_simulate(rig, 1, 10));
  assert_true(summary->status == STATUS_OK && summary->hits > 500 && summary->tracks == 0 &&
              summary->vertices == 0);
  rig_close(rig);
}

RUN_TESTS(T(a_layers_cells_hold_each_of_its_hits_twice_and_nothing_else),
          T(a_helix_comes_back_with_its_parameters_in_every_direction),
          T(every_subset_of_layers_may_be_empty), T(a_hole_costs_nothing_where_the_module_is_dead),
          T(tip_is_measured_from_a_tilted_beam), T(the_tables_agree_with_each_other),
          T(the_charge_is_right_in_either_polarity), T(without_a_field_there_are_hits_and_no_tracks))
