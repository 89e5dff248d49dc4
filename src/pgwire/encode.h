/* pgwire/encode.h: rows as the protocol's messages, with values in text or in binary. */
#pragma once
#include "base/column.h"
#include "sql/postgres.h"

/* Which columns, or parameters, are binary: none, one answer for all, or one each. */
typedef VEC(bool) Formats;

static inline bool formats_binary(Formats formats, int index)
{
    return formats.len && formats.items[formats.len > 1 ? index : 0];
}

typedef struct Encoder Encoder;

Encoder *encoder_new(Arena *arena, const Type *schema, Formats formats, GTimeZone *zone);

void encode_description(GString *out, const Type *schema, Formats formats);
/* A DataRow. */
void encode_row(GString *out, const Encoder *encoder, const Batch *batch, int64_t row);

/* What COPY sends before its rows, for each, and after them. */
void encode_copy_begin(GString *out, const Type *schema, const CopyFormat *format);
void encode_copy_row(GString *out, Encoder *encoder, const CopyFormat *format, const Batch *batch,
                     int64_t row);
void encode_copy_end(GString *out, Encoder *encoder, const CopyFormat *format);
