#include "detector/its_raw_page.h"

#include <stddef.h>

// How many of the three bytes that mark a header are right.
static int marks(const Rdh *header) {
  return (header->version == 6 || header->version == 7) + (header->header_bytes == RDH_BYTES) +
         (header->source == RDH_SOURCE_ITS);
}

bool its_is_page(const uint8_t *bytes, size_t size) {
  if (size < RDH_BYTES || bytes[offsetof(Rdh, header_bytes)] != RDH_BYTES)
    return false;
  Rdh header;
  memcpy(&header, bytes, sizeof header);
  return marks(&header) == 3 && header.used >= RDH_BYTES && header.used <= header.next &&
         header.next <= RDH_PAGE_BYTES && (header.version == 6 || header.format == 0 || header.format == 2);
}

static size_t next_header(const uint8_t *bytes, size_t size) {
  size_t at = 1;
  while (at < size && !its_is_page(bytes + at, size - at))
    at++;
  return at;
}

ItsPage its_page_read(const uint8_t *bytes, size_t size) {
  ItsPage page = {.sound = its_is_page(bytes, size)};
  const Rdh *header = &page.header;
  memcpy(&page.header, bytes, size < RDH_BYTES ? size : RDH_BYTES);
  page.link = marks(header) >= 2 ? its_link_of_fee(header->fee_id) : NONE;
  page.bytes = header->next;
  if (!page.sound || page.bytes > size ||
      (page.bytes < size && !its_is_page(bytes + page.bytes, size - page.bytes))) {
    // The fault is this page's if it is cut short, or if it claims bytes of the next.
    size_t next = next_header(bytes, size);
    page.sound = page.sound && next >= header->used;
    page.bytes = page.sound && page.bytes < next ? page.bytes : next;
  }
  if (!page.sound)
    return page;
  page.stride = header->version == 7 && header->format == 2 ? GBT_WORD_BYTES : GBT_SLOT_BYTES;
  page.words = (header->used - RDH_BYTES + page.stride - GBT_WORD_BYTES) / page.stride;
  if (page.words && page.stride == GBT_WORD_BYTES &&
      bytes[RDH_BYTES + page.words * GBT_WORD_BYTES - 1] == GBT_FILLER)
    page.words--;
  return page;
}
