#include "sim/pack_its.h"

#include <stddef.h>

// One link, while a frame is written to it.
typedef struct {
  ItsPacker *packer;
  PackedLink *pages;
  uint32_t link, first_lane, end_lane;
  uint64_t tdh;
} Writer;

// The links are counted as their chips lie. An inner stave has three, of three lanes; an outer one has two.
static Writer writer_for(ItsPacker *packer, uint32_t index) {
  uint32_t layer = 0, rest = index, fibres = 3;
  for (; rest >= fibres * its_staves(layer); fibres = ++layer < ITS_INNER_LAYERS ? 3 : 2)
    rest -= fibres * its_staves(layer);
  uint32_t lanes = layer < ITS_INNER_LAYERS ? 3 : ITS_LANES / 2, fibre = rest % fibres;
  return (Writer){packer,        &packer->links[index], its_link(layer, rest / fibres, fibre),
                  fibre * lanes, (fibre + 1) * lanes,   0};
}

static size_t word_bytes(const Writer *writer) {
  return writer->packer->padded ? GBT_SLOT_BYTES : GBT_WORD_BYTES;
}

static bool page_has_room(const Writer *writer, size_t words) {
  return writer->pages->pages.size - writer->pages->page_at + words * word_bytes(writer) <= RDH_PAGE_BYTES;
}

static void put_word(const Writer *writer, uint8_t id, uint64_t low, uint8_t ninth) {
  uint8_t word[GBT_SLOT_BYTES] = {[8] = ninth, [9] = id};
  memcpy(word, &low, sizeof low);
  buffer_append(&writer->pages->pages, word, word_bytes(writer));
}

static void open_page(const Writer *writer, bool stop) {
  const ItsPacker *packer = writer->packer;
  PackedLink *link = writer->pages;
  Rdh header = {.version = packer->padded ? 6 : 7,
                .header_bytes = RDH_BYTES,
                .fee_id = (uint16_t)its_fee_id(writer->link),
                .source = RDH_SOURCE_ITS,
                .orbit = packer->orbit,
                .format = packer->padded ? 0 : 2,
                .triggers =
                    TRIGGER_ORBIT | TRIGGER_HEARTBEAT | (packer->orbits == 1 ? TRIGGER_TIME_FRAME : 0),
                .page = link->page_number++,
                .stop = stop};
  link->page_at = link->pages.size;
  buffer_append(&link->pages, &header, sizeof header);
  uint32_t active = 0;
  for (uint32_t lane = writer->first_lane; lane < writer->end_lane; lane++)
    active |= (uint32_t)(its_lane_start(its_link_layer(writer->link), lane) != NONE) << lane;
  put_word(writer, stop ? GBT_DDW : GBT_IHW, stop ? 0 : active, 0);
}

static void close_page(const Writer *writer) {
  Buffer *pages = &writer->pages->pages;
  while (pages->size % GBT_SLOT_BYTES != 0)
    buffer_append(pages, &(uint8_t){GBT_FILLER}, 1);
  uint16_t size = (uint16_t)(pages->size - writer->pages->page_at), sizes[] = {size, size};
  memcpy(pages->bytes + writer->pages->page_at + offsetof(Rdh, next), sizes, sizeof sizes);
  writer->packer->bytes += size;
}

static void put_bytes(Buffer *lane, uint32_t bytes, size_t count) {
  for (; count > 0; count--)
    buffer_append(lane, &(uint8_t){(uint8_t)(bytes >> 8 * (count - 1))}, 1);
}

// `fired` has a byte for each address, and zeros behind them; it is left cleared.
static void put_pair(Buffer *lane, uint32_t pair, uint8_t *fired) {
  for (uint8_t *at = fired; (at = memchr(at, 1, (size_t)(fired + ALPIDE_ADDRESSES - at)));) {
    uint32_t word = pair % ALPIDE_REGION_PAIRS * ALPIDE_ADDRESSES + (uint32_t)(at - fired), map = 0;
    for (uint32_t k = 0; k < 7; k++)
      map |= (uint32_t)at[k + 1] << k;
    memset(at, 0, 8);
    put_bytes(lane, map ? word << 8 | map : ALPIDE_DATA_SHORT << 8 | word, map ? 3 : 2);
  }
}

static uint32_t item_field(uint64_t item, uint32_t shift, uint32_t values) {
  return (uint32_t)(item >> (PIXEL_KEY_SHIFT + shift)) % values;
}

static void put_chip(Buffer *lane, const Detector *detector, const uint64_t *pixels, uint32_t count) {
  uint8_t fired[ALPIDE_ADDRESSES + 8] = {0};
  for (uint32_t i = 0, region = NONE; i < count;) {
    uint32_t pair = item_field(pixels[i], detector->row_bits, ITS_COLUMNS) / 2, column;
    for (; i < count && (column = item_field(pixels[i], detector->row_bits, ITS_COLUMNS)) / 2 == pair; i++) {
      uint32_t address = 2 * item_field(pixels[i], 0, ITS_ROWS);
      fired[address + (alpide_side(address) != column % 2)] = 1;
    }
    if (pair / ALPIDE_REGION_PAIRS != region)
      put_bytes(lane, ALPIDE_REGION | (region = pair / ALPIDE_REGION_PAIRS), 1);
    put_pair(lane, pair, fired);
  }
  put_bytes(lane, ALPIDE_TRAILER, 1);
}

static void fill_lane(const Writer *writer, uint32_t lane, const uint64_t *pixels, uint32_t count) {
  const Detector *detector = writer->packer->detector;
  uint32_t layer = its_link_layer(writer->link), start = its_lane_start(layer, lane);
  Buffer *bytes = &writer->packer->lanes[lane];
  bytes->size = 0;
  if (start == NONE)
    return;
  uint32_t chip = its_link_first_chip(writer->link) + start, time = (uint32_t)(writer->tdh >> 16) >> 3 & 0xff;
  uint32_t first = items_lower_bound(pixels, 0, count, pixel_item(detector, chip, 0, 0, 0));
  for (uint32_t seat = 0; seat < its_lane_chips(layer); seat++) {
    uint32_t end = first, id = its_lane_first_id(layer, lane) + seat;
    while (end < count && pixel_module(detector, pixels[end]) == chip + seat)
      end++;
    put_bytes(bytes, ((end > first ? ALPIDE_HEADER : ALPIDE_EMPTY) | id) << 8 | time, 2);
    if (end > first)
      put_chip(bytes, detector, pixels + first, end - first);
    first = end;
  }
  while (bytes->size % GBT_DATA_BYTES != 0)
    put_bytes(bytes, 0, 1);
}

// The lanes take turns, as they do in a readout unit.
static void put_frame(const Writer *writer) {
  bool is_first = writer->pages->page_number == 0, is_full = !is_first && !page_has_room(writer, 3);
  if (is_full)
    close_page(writer);
  if (is_first || is_full)
    open_page(writer, false);
  put_word(writer, GBT_TDH, writer->tdh, 0);
  for (size_t at = 0, written = 1; written > 0; at += GBT_DATA_BYTES) {
    written = 0;
    for (uint32_t lane = writer->first_lane; lane < writer->end_lane; lane++) {
      const Buffer *bytes = &writer->packer->lanes[lane];
      if (at >= bytes->size)
        continue;
      if (!page_has_room(writer, 2)) {
        put_word(writer, GBT_TDT, 0, 0);
        close_page(writer);
        open_page(writer, false);
        put_word(writer, GBT_TDH, writer->tdh | TDH_CONTINUATION, 0);
      }
      put_word(writer, gbt_data_id(its_link_layer(writer->link), lane), load_unaligned64(bytes->bytes + at),
               bytes->bytes[at + 8]);
      written++;
    }
  }
  put_word(writer, GBT_TDT, 0, TDT_DONE);
}

static void close_orbit(ItsPacker *packer) {
  for (uint32_t link = 0; link < ITS_CABLED_LINKS; link++) {
    Writer writer = writer_for(packer, link);
    close_page(&writer);
    open_page(&writer, true);
    close_page(&writer);
    writer.pages->page_number = 0;
  }
}

void its_packer_frame(ItsPacker *packer, uint32_t orbit, uint32_t crossing, const uint64_t *pixels,
                      uint32_t count) {
  if (packer->orbits > 0 && orbit != packer->orbit)
    close_orbit(packer);
  packer->orbits += packer->orbits == 0 || orbit != packer->orbit;
  packer->orbit = orbit;
  for (uint32_t link = 0; link < ITS_CABLED_LINKS; link++) {
    Writer writer = writer_for(packer, link);
    writer.tdh = (uint64_t)orbit << 32 | crossing << 16 | TDH_INTERNAL;
    for (uint32_t lane = writer.first_lane; lane < writer.end_lane; lane++)
      fill_lane(&writer, lane, pixels, count);
    put_frame(&writer);
  }
}

void its_packer_finish(ItsPacker *packer, Buffer *raw) {
  if (packer->orbits > 0)
    close_orbit(packer);
  for (PackedLink *link = packer->links; link < packer->links + ITS_CABLED_LINKS; link++) {
    buffer_append(raw, link->pages.bytes, link->pages.size);
    link->pages.size = 0;
  }
  packer->orbits = 0;
  packer->bytes = 0;
}

void its_packer_free(ItsPacker *packer) {
  for (size_t link = 0; link < ITS_CABLED_LINKS; link++)
    buffer_free(&packer->links[link].pages);
  for (size_t lane = 0; lane < ITS_LANES; lane++)
    buffer_free(&packer->lanes[lane]);
}
