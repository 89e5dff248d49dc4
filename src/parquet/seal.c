#include "parquet/seal.h"

#include "base/checksum.h"

PageSeal seal_page(const uint8_t *header, size_t header_size, size_t body_size)
{
    return (PageSeal){ checksum_of(header, header_size),
                       checksum_of(header + header_size, body_size) };
}

bool seal_pages_hold(const uint8_t *bytes, size_t size, Input *seals)
{
    enum { STORED_SIZE = 3, FIELDS };
    for (Input in = { bytes, bytes + size }; in.at < in.end;) {
        const uint8_t *header = in.at, *stored = input_take(seals, sizeof(PageSeal));
        int64_t fields[FIELDS] = { 0 };
        thrift_read_integers(&in, fields, FIELDS);
        const uint8_t *body = input_take(&in, fields[STORED_SIZE]);
        if (!stored || !body)
            return false;
        PageSeal seal = seal_page(header, body - header, fields[STORED_SIZE]);
        if (memcmp(&seal, stored, sizeof seal) != 0)
            return false;
    }
    return true;
}

FooterSeal seal_footer(const uint8_t *footer, size_t size)
{
    return (FooterSeal){ "lochan1", checksum_of(footer, size) };
}
