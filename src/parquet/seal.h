/* parquet/seal.h: the checksums in our files. They lie in gaps that the footer does not name, so
 * no other reader meets them: a PageSeal for each page after its column chunk, and a FooterSeal
 * before the footer. Parquet's own CRC would leave out the headers and the footer. */
#pragma once
#include "parquet/bytes.h"

typedef struct PageSeal {
    uint32_t header, body;
} PageSeal;

PageSeal seal_page(const uint8_t *header, size_t header_size, size_t body_size);
/* Whether the bytes are whole pages that fit the next of the seals. */
bool seal_pages_hold(const uint8_t *bytes, size_t size, Input *seals);

typedef struct FooterSeal {
    char mark[8];
    uint64_t sum;
} FooterSeal;

FooterSeal seal_footer(const uint8_t *footer, size_t size);
