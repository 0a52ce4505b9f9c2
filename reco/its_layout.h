// How the chips of the ALICE ITS2 are numbered and cabled. A stave has up to three links, each with a share
// of its lanes. A lane carries one chip in the inner barrel, and the seven of half a module in the outer.
#ifndef RECO_ITS_LAYOUT_H
#define RECO_ITS_LAYOUT_H

#include "reco/pixel.h"

enum {
  ITS_LAYERS = 7,
  ITS_INNER_LAYERS = 3,
  ITS_STAVES = 192,
  ITS_CHIPS = 24120,
  ITS_ROWS = 512,
  ITS_COLUMNS = 1024,
  ITS_MODULE_CHIPS = 14,
  ITS_LANE_CHIPS = 7,
  ITS_LANES = 28,
  ITS_STAVE_LINKS = 3,
  ITS_LINKS = 2048,             // all that a FEE id can name
  ITS_NO_SEAT = ITS_LANE_CHIPS, // a seat is a chip's position on its lane
  ITS_PLACE_SEATS = ITS_NO_SEAT + 1,
};

// Each of these takes a layer from 0 to ITS_LAYERS, which has no staves.
RECO_FN uint32_t its_first_stave(uint32_t layer) {
  const uint64_t firsts = 12ULL << 8 | 28ULL << 16 | 48ULL << 24 | 72ULL << 32 | 102ULL << 40 | 144ULL << 48 |
                          (uint64_t)ITS_STAVES << 56; // an array would cost a GPU thread a stack
  return firsts >> 8 * layer & 0xff;
}

RECO_FN uint32_t its_staves(uint32_t layer) {
  return layer < ITS_LAYERS ? its_first_stave(layer + 1) - its_first_stave(layer) : 0;
}

RECO_FN uint32_t its_stave_chips(uint32_t layer) {
  return layer < ITS_INNER_LAYERS ? 9 : layer < 5 ? 112 : 196;
}

RECO_FN uint32_t its_first_chip(uint32_t layer) {
  uint32_t stave = its_first_stave(layer);
  return layer < ITS_INNER_LAYERS ? 9 * stave
         : layer < 5              ? 432 + 112 * (stave - 48)
                                  : 6480 + 196 * (stave - 102);
}

// A link's number holds the fields of its FEE id, so arranged that links sort as their chips do.
RECO_FN uint32_t its_link(uint32_t layer, uint32_t stave, uint32_t fibre) {
  return layer << 8 | stave << 2 | fibre;
}

RECO_FN uint32_t its_link_layer(uint32_t link) {
  return link >> 8;
}

RECO_FN uint32_t its_link_stave(uint32_t link) {
  return link >> 2 & 63;
}

RECO_FN uint32_t its_link_fibre(uint32_t link) {
  return link & 3;
}

RECO_FN uint32_t its_link_of_fee(uint32_t fee_id) {
  return its_link(fee_id >> 12 & 7, fee_id & 63, fee_id >> 8 & 3);
}

RECO_FN uint32_t its_fee_id(uint32_t link) {
  return its_link_layer(link) << 12 | its_link_fibre(link) << 8 | its_link_stave(link);
}

// Of its stave.
RECO_FN uint32_t its_link_first_chip(uint32_t link) {
  return its_first_chip(its_link_layer(link)) + its_link_stave(link) * its_stave_chips(its_link_layer(link));
}

// Why the detector has no such link, or REASON_NONE.
RECO_FN Reason its_link_absence(uint32_t link) {
  return its_link_stave(link) >= its_staves(its_link_layer(link)) ? REASON_NO_SUCH_STAVE
         : its_link_fibre(link) >= ITS_STAVE_LINKS                ? REASON_NO_SUCH_LINK
                                                                  : REASON_NONE;
}

// The place on the stave of a lane's first chip, or NONE if the layer has no such lane. The four connectors
// of an outer stave serve in turn the second row of a half-stave, from its far end, and the first.
RECO_FN uint32_t its_lane_start(uint32_t layer, uint32_t lane) {
  if (layer < ITS_INNER_LAYERS)
    return lane < its_stave_chips(layer) ? lane : NONE;
  uint32_t connector = lane / 7, module = connector % 2 ? lane % 7 : 6 - lane % 7;
  uint32_t modules = its_stave_chips(layer) / (2 * ITS_MODULE_CHIPS);
  return module >= modules
             ? NONE
             : ITS_MODULE_CHIPS * (connector / 2 * modules + module) + (connector % 2 ? 0 : ITS_LANE_CHIPS);
}

RECO_FN uint32_t its_lane_chips(uint32_t layer) {
  return layer < ITS_INNER_LAYERS ? 1 : ITS_LANE_CHIPS;
}

// The id that a lane's first chip gives in its header.
RECO_FN uint32_t its_lane_first_id(uint32_t layer, uint32_t lane) {
  return layer < ITS_INNER_LAYERS ? lane : lane / 7 % 2 ? 0 : 8;
}

// The places of notes (pixel.h): any link; or a lane of a link that exists, to which a seat is added.
RECO_FN uint32_t its_link_place(uint32_t link) {
  return PLACE_ITS_LANE + link;
}

RECO_FN uint32_t its_lane_place(uint32_t link, uint32_t lane) {
  uint32_t stave = its_first_stave(its_link_layer(link)) + its_link_stave(link);
  return PLACE_ITS_LANE + ITS_LINKS +
         ((stave * ITS_STAVE_LINKS + its_link_fibre(link)) * ITS_LANES + lane) * ITS_PLACE_SEATS;
}

#endif
