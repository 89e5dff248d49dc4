/* parquet/buffer.h: growable bytes that keep their memory when emptied. All zeros is empty. */
#pragma once
#include "base/arena.h"
#include "base/padded.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Writers store whole words, so they may touch this much beyond the room that they asked for. */
enum { BUFFER_SLACK = 32 };

typedef struct Buffer {
    uint8_t *bytes;
    size_t length, capacity;
} Buffer;

#define ITEMS(T, buffer) ((T *)(buffer).bytes)

/* The end of the contents, with room for `size` more bytes. */
static inline void *buffer_room(Buffer *buffer, size_t size)
{
    size_t needed = buffer->length + size + BUFFER_SLACK;
    if (G_UNLIKELY(needed > buffer->capacity)) {
        buffer->capacity = MAX(needed, buffer->capacity + buffer->capacity / 2);
        buffer->bytes = memory_resize(buffer->bytes, buffer->capacity);
    }
    return buffer->bytes + buffer->length;
}

/* Adds `size` bytes, for the caller to fill. */
static inline void *buffer_extend(Buffer *buffer, size_t size)
{
    void *start = buffer_room(buffer, size);
    buffer->length += size;
    return start;
}

/* Drops the contents and gives room for `size` bytes. */
static inline void *buffer_scratch(Buffer *buffer, size_t size)
{
    buffer->length = 0;
    return buffer_room(buffer, size);
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_set(Buffer *buffer, const void *data, size_t size)
{
    buffer_scratch(buffer, size);
    buffer_append(buffer, data, size);
}

static inline void buffer_byte(Buffer *buffer, uint8_t byte)
{
    *(uint8_t *)buffer_extend(buffer, 1) = byte;
}

static inline void buffer_varint(Buffer *buffer, uint64_t value)
{
    uint8_t *out = buffer_room(buffer, 10);
    for (; value >= 0x80; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    buffer->length = out - buffer->bytes;
}

static inline void buffer_zigzag(Buffer *buffer, int64_t value)
{
    buffer_varint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

static inline void buffer_free(Buffer *buffer)
{
    g_free(buffer->bytes);
    *buffer = (Buffer){ 0 };
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffer, buffer_free)

static inline void store_word(void *at, uint64_t word)
{
    memcpy(at, &word, sizeof word);
}
