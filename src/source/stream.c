/* Inflates with zlib and converts with iconv, a buffer at a time. */
#include "source/stream.h"

#include <errno.h>
#include <zlib.h>

enum { BUFFER_SIZE = 128 << 10, GZIP_WINDOW = 16 + MAX_WBITS };

struct Stream {
    const LandingFile *file;
    int64_t position;

    char *packed; /* NULL unless it is gzip */
    z_stream inflater;
    bool inside_member;

    const char *encoding;
    GIConv converter;
    char *encoded;
    size_t encoded_length;
};

static bool read_stored(Stream *stream, char *buffer, size_t *size, Error *err)
{
    *size = MIN(*size, stream->file->size - stream->position);
    stream->position += *size;
    return !*size || landing_file_read(stream->file, stream->position - *size, buffer, *size, err);
}

static bool fail_gzip(const Stream *stream, const char *reason, Error *err)
{
    return fail(err, "FAILED_READ_FILE", NOWHERE, "%s is not a whole gzip file: %s",
                stream->file->shown, reason);
}

static bool read_inflated(Stream *stream, char *buffer, size_t *size, Error *err)
{
    if (!stream->packed)
        return read_stored(stream, buffer, size, err);
    z_stream *inflater = &stream->inflater;
    inflater->next_out = (Bytef *)buffer;
    inflater->avail_out = *size;
    while (inflater->avail_out) {
        if (!inflater->avail_in) {
            size_t packed = BUFFER_SIZE;
            if (!read_stored(stream, stream->packed, &packed, err))
                return false;
            if (!packed && !stream->inside_member)
                break;
            inflater->next_in = (Bytef *)stream->packed;
            inflater->avail_in = packed;
        }
        int status = inflate(inflater, Z_NO_FLUSH);
        stream->inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(inflater); /* another member may follow */
        else if (status != Z_OK)
            return fail_gzip(stream, inflater->msg ?: "it ends too soon", err);
    }
    *size -= inflater->avail_out;
    return true;
}

bool stream_read(Stream *stream, char *buffer, size_t *size, Error *err)
{
    if (!stream->encoding)
        return read_inflated(stream, buffer, size, err);
    for (gsize room = *size;;) {
        size_t added = BUFFER_SIZE - stream->encoded_length;
        if (!read_inflated(stream, stream->encoded + stream->encoded_length, &added, err))
            return false;
        char *in = stream->encoded;
        gsize left = stream->encoded_length + added;
        int problem =
            g_iconv(stream->converter, &in, &left, &buffer, &room) == (gsize)-1 ? errno : 0;
        memmove(stream->encoded, in, left);
        stream->encoded_length = left;
        if (problem == EILSEQ || (problem == EINVAL && !added))
            return fail(err, "FAILED_READ_FILE", NOWHERE, "%s is not valid %s", stream->file->shown,
                        stream->encoding);
        if (problem == E2BIG || !added) {
            *size -= room;
            return true;
        }
    }
}

int64_t stream_position(const Stream *stream)
{
    return stream->position;
}

Stream *stream_open(Arena *arena, const LandingFile *file, const char *encoding, Error *err)
{
    Stream *stream = NEW(arena, Stream, .file = file, .encoding = encoding);
    if (landing_file_is_gzip(file)) {
        stream->packed = arena_bytes(arena, MIN(BUFFER_SIZE, file->size));
        if (inflateInit2(&stream->inflater, GZIP_WINDOW) != Z_OK)
            g_error("out of memory");
        OWN(arena, &stream->inflater, inflateEnd);
    }
    if (encoding) {
        stream->converter = g_iconv_open("UTF-8", encoding);
        if (stream->converter == (GIConv)-1)
            return fail(err, "INVALID_OPTION_VALUE", NOWHERE, "there is no encoding named '%s'",
                        encoding);
        OWN(arena, stream->converter, g_iconv_close);
        stream->encoded = arena_bytes(arena, BUFFER_SIZE);
    }
    return stream;
}
