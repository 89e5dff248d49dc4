/* A vector's payload is a magic number and a portable 64-bit Roaring bitmap. It stands in the log
 * as Z85 text, or in a file between its length and its CRC-32, both big-endian. */
#include "delta/deletion_vector.h"

#include "base/remedies.h"
#include "delta/log.h"
#include "store/store.h"

#include <zlib.h>

enum { MAGIC = 1681511377, WORD = 4, Z85_GROUP = 5, UUID_BYTES = 16, UUID_CHARACTERS = 20 };

static const char z85_digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 ".-:+=^!/*?&<>()[]{}@%$#";

static uint32_t word_at(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, WORD);
    return word;
}

/* NULL unless the text is Z85 for at least `size` bytes. */
static const uint8_t *z85_decode(Arena *arena, const char *text, size_t size)
{
    size_t length = strlen(text), groups = length / Z85_GROUP;
    if (length % Z85_GROUP || groups * WORD < size || strspn(text, z85_digits) < length)
        return NULL;
    uint32_t *words = NEW_ARRAY(arena, uint32_t, groups);
    for (size_t i = 0; i < groups; i++) {
        /* No whole group starts with #. Rust writers put one for each byte that the last lacks. */
        size_t lacking = i == groups - 1 ? strspn(text, "#") : 0;
        uint64_t word = 0;
        for (size_t digit = lacking; digit < Z85_GROUP; digit++)
            word = word * 85 + (strchr(z85_digits, text[digit]) - z85_digits);
        word <<= 8 * lacking;
        if (word > UINT32_MAX)
            return NULL;
        words[i] = GUINT32_TO_BE(word);
        text += Z85_GROUP;
    }
    return (const uint8_t *)words;
}

static void *fail_damaged(const DeltaSnapshot *snapshot, const char *fault, Error *err)
{
    return fail(err, "DELTA_DELETION_VECTOR_CORRUPT", NOWHERE, "a deletion vector of %s %s",
                snapshot->location, fault);
}

const char *deletion_vector_location(Arena *arena, const DeltaSnapshot *snapshot,
                                     const DeletionVector *vector, Error *err)
{
    if (vector->storage == 'p')
        return log_resolve(arena, snapshot->location, vector->data, err);
    int folder_length = (int)strlen(vector->data) - UUID_CHARACTERS;
    const uint8_t *uuid = vector->storage == 'u' && folder_length >= 0
                              ? z85_decode(arena, vector->data + folder_length, UUID_BYTES)
                              : NULL;
    if (!uuid)
        return fail_damaged(snapshot, "names no file", err);
    GString *name = arena_string(arena);
    g_string_printf(name, "./%.*s/deletion_vector_", folder_length, vector->data);
    for (int i = 0; i < UUID_BYTES; i++)
        g_string_append_printf(name, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid[i]);
    g_string_append(name, ".bin");
    return log_resolve(arena, snapshot->location, name->str, err);
}

static const uint8_t *read_payload(Arena *arena, const DeltaSnapshot *snapshot,
                                   const DeletionVector *vector, Error *err)
{
    if (vector->size < WORD || vector->size > INT32_MAX)
        return fail_damaged(snapshot, "has an impossible size", err);
    if (vector->storage == 'i') {
        const uint8_t *payload = z85_decode(arena, vector->data, vector->size);
        return payload ? payload : fail_damaged(snapshot, "is not valid Z85", err);
    }
    const char *path = deletion_vector_location(arena, snapshot, vector, err);
    size_t size = WORD + vector->size + WORD;
    uint8_t *framed = (uint8_t *)arena_bytes(arena, size), *payload = framed + WORD;
    if (!path)
        return NULL;
    if (store_read_at(path, vector->offset < 0 ? 1 : vector->offset, framed, size, err)) {
        if (GUINT32_FROM_BE(word_at(framed)) == vector->size &&
            GUINT32_FROM_BE(word_at(payload + vector->size)) == crc32(0, payload, vector->size))
            return payload;
        fail(err, "DELTA_DELETION_VECTOR_CHECKSUM_MISMATCH", NOWHERE,
             "the deletion vector in %s is damaged", path);
    }
    return error_hint(err, FILE_REMEDY);
}

roaring64_bitmap_t *deletion_vector_read(Arena *arena, const DeltaSnapshot *snapshot,
                                         const DeletionVector *vector, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const uint8_t *payload = read_payload(scratch, snapshot, vector, err);
    if (!payload)
        return NULL;
    if (GUINT32_FROM_LE(word_at(payload)) != MAGIC)
        return fail_damaged(snapshot, "is in an unknown format", err);
    roaring64_bitmap_t *rows = roaring64_bitmap_portable_deserialize_safe(
        (const char *)payload + WORD, vector->size - WORD);
    if (rows)
        OWN(arena, rows, roaring64_bitmap_free);
    const char *reason;
    if (!rows || !roaring64_bitmap_internal_validate(rows, &reason))
        return fail_damaged(snapshot, "is not a valid bitmap", err);
    if (roaring64_bitmap_get_cardinality(rows) != (uint64_t)vector->cardinality)
        return fail_damaged(snapshot, "holds another number of rows than the log says", err);
    return rows;
}

/* From a digest of the text. */
static const char *z85_uuid(Arena *arena, const char *identity)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    const char *digits = digest;
    char *text = NEW_ARRAY(arena, char, UUID_CHARACTERS + 1);
    for (char *group = text; group < text + UUID_CHARACTERS; group += Z85_GROUP, digits += 8) {
        uint32_t word = g_ascii_strtoull(arena_strndup(arena, digits, 8), NULL, 16);
        for (int digit = Z85_GROUP; digit-- > 0; word /= 85)
            group[digit] = z85_digits[word % 85];
    }
    return text;
}

static void append_word(GString *out, uint32_t word)
{
    g_string_append_len(out, (const char *)&word, WORD);
}

static bool write_vectors(Arena *arena, const DeltaSnapshot *snapshot, const char *identity,
                          roaring64_bitmap_t *const *rows, int count, DeletionVector *vectors,
                          Error *err)
{
    const char *uuid = z85_uuid(arena, identity);
    g_autoptr(GString) file = g_string_new("\x01"); /* the format's version */
    for (int i = 0; i < count; i++) {
        roaring64_bitmap_run_optimize(rows[i]);
        size_t size = WORD + roaring64_bitmap_portable_size_in_bytes(rows[i]);
        if (file->len + size > INT32_MAX)
            return fail_unsupported(err, NOWHERE, "more than 2 GiB of deletion vectors in a file");
        vectors[i] = (DeletionVector){ 'u', uuid, file->len, size,
                                       roaring64_bitmap_get_cardinality(rows[i]) };
        append_word(file, GUINT32_TO_BE(size));
        size_t payload = file->len;
        append_word(file, GUINT32_TO_LE(MAGIC));
        g_string_set_size(file, payload + size);
        roaring64_bitmap_portable_serialize(rows[i], file->str + payload + WORD);
        append_word(file, GUINT32_TO_BE(crc32(0, (const uint8_t *)file->str + payload, size)));
    }
    const char *path = count ? deletion_vector_location(arena, snapshot, vectors, err) : NULL;
    return !count ||
           (path && (store_exists(path) || store_put_if_absent(path, file->str, file->len, err)));
}

bool deletion_vectors_write(Arena *arena, const DeltaSnapshot *snapshot,
                            roaring64_bitmap_t *const *rows, int count, DeletionVector *vectors,
                            Error *err)
{
    return write_vectors(arena, snapshot, store_unique_name(arena), rows, count, vectors, err);
}

const DeletionVector *deletion_vector_write_once(Arena *arena, const DeltaSnapshot *snapshot,
                                                 roaring64_bitmap_t *rows, const char *identity,
                                                 Error *err)
{
    DeletionVector *vector = NEW_ARRAY(arena, DeletionVector, 1);
    return write_vectors(arena, snapshot, identity, &rows, 1, vector, err) ? vector : NULL;
}

/* The text is edited in place, since printing it anew could round its numbers. */
static const char *loosen_statistics(Arena *arena, const DeltaFile *file)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *text = file->stats ?: "";
    const JsonNode *stats = node_parse(scratch, string_bytes(text));
    const JsonNode *tight = NULL;
    if (stats)
        EACH_JSON_KEY (key, stats)
            if (bytes_equal(key->text, string_bytes("tightBounds")))
                tight = key + 1;
    if (!node_member(stats, "numRecords") || (tight && tight->kind == JSON_STRING))
        return arena_printf(arena, "{\"numRecords\":%" G_GINT64_FORMAT ",\"tightBounds\":false}",
                            file->rows);
    if (tight)
        return arena_printf(arena, "%.*sfalse%s", (int)(tight->text.data - text), text,
                            bytes_end(tight->text));
    return arena_printf(arena, "%.*s,\"tightBounds\":false}", (int)(strrchr(text, '}') - text),
                        text);
}

void deletion_vector_attach(Arena *arena, DeltaFile *file, const DeletionVector *vector)
{
    file->deleted = vector;
    file->data_change = true;
    file->stats = loosen_statistics(arena, file);
}

roaring64_bitmap_t *delta_live_rows(Arena *arena, const DeltaSnapshot *snapshot,
                                    const DeltaFile *file, Error *err)
{
    roaring64_bitmap_t *live =
        OWN(arena, file->only ? roaring64_bitmap_copy(file->only) : roaring64_bitmap_create(),
            roaring64_bitmap_free);
    if (file->only)
        return live;
    roaring64_bitmap_add_range(live, 0, file->rows);
    if (!file->deleted)
        return live;
    const roaring64_bitmap_t *deleted = deletion_vector_read(arena, snapshot, file->deleted, err);
    if (deleted)
        roaring64_bitmap_andnot_inplace(live, deleted);
    return deleted ? live : NULL;
}

const DeltaFile *delta_file_rows(Arena *arena, const DeltaFile *file,
                                 const roaring64_bitmap_t *rows)
{
    DeltaFile *part = arena_copy(arena, file, sizeof *file);
    part->only = rows;
    return part;
}
