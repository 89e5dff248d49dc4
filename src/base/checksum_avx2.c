/* XXH3 for processors with AVX2, which the library is not built for. It gives the same sums. */
#include "base/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checksum_with_avx2(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}
