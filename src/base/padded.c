#include "base/padded.h"

#define LOW_BYTES(count) ((UINT64_C(1) << 4 * (count) << 4 * (count)) - 1)
#define INLINE_MASK(length) { LOW_BYTES(MIN(length, 4)) << 32, LOW_BYTES(MAX(length, 4) - 4) }

const TextMask text_masks[] = {
    INLINE_MASK(0),  INLINE_MASK(1),
    INLINE_MASK(2),  INLINE_MASK(3),
    INLINE_MASK(4),  INLINE_MASK(5),
    INLINE_MASK(6),  INLINE_MASK(7),
    INLINE_MASK(8),  INLINE_MASK(9),
    INLINE_MASK(10), INLINE_MASK(11),
    INLINE_MASK(12), { LOW_BYTES(4) << 32, 0, UINT64_MAX },
};
