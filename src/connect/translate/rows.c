/* connect/translate/rows.c: the relations whose rows the server has in hand: those of
 * createDataFrame and of `tail`. */
#include "connect/translate/translation.h"

#include "arrow/ipc.h"
#include "connect/artifacts.h"
#include "connect/client.h"
#include "connect/types.h"
#include "exec/exec.h"

typedef VEC(upb_StringView) Streams;

typedef struct Decoded {
    const Type *schema; /* NULL without rows */
    Batch *rows;
    const char *hashes; /* of the streams, if they were sent ahead */
} Decoded;

static Decoded *decode_streams(Arena *arena, Streams streams, Error *err)
{
    Decoded *all = NEW(arena, Decoded, 0);
    EACH (stream, streams) {
        g_autoptr(Arena) scratch = arena_new();
        const Type *schema;
        Batch *part =
            ipc_decode(all->rows ? scratch : arena, stream->data, stream->size, &schema, err);
        if (!part)
            return NULL;
        if (!all->rows)
            *all = (Decoded){ schema, part };
        else if (type_equal(schema, all->schema))
            batch_append_all(all->rows, part);
        else
            return fail(err, "INVALID_PLAN_INPUT", NOWHERE, "the parts of the rows differ in type");
    }
    return all;
}

/* Every question about a DataFrame names its rows again, so the latest few stay decoded. */
static const Decoded *decode_sent_ahead(Request *request, Names hashes, Error *err)
{
    enum { SLOTS = 4 };
    const char *joined = names_join(request->arena, hashes, ",");
    const char *key = arena_printf(request->arena, "rows/%u", g_str_hash(joined) % SLOTS);
    const Decoded *known = request_stored(request, key);
    if (known && g_str_equal(known->hashes, joined))
        return known;
    Streams streams = { 0 };
    EACH (hash, hashes) {
        const upb_StringView *stream = artifact_cached(request, *hash, err);
        if (!stream)
            return NULL;
        PUSH(request->arena, streams, *stream);
    }
    g_autoptr(Arena) own = arena_new();
    Decoded *decoded = decode_streams(own, streams, err);
    if (!decoded)
        return NULL;
    decoded->hashes = arena_strdup(own, joined);
    client_store(request->client, key, g_steal_pointer(&own), decoded, request->arena);
    return decoded;
}

/* Columns are matched to the schema by position. */
static Plan *rows_of(Request *request, const Decoded *sent, const upb_StringView *schema_text,
                     Error *err)
{
    Arena *arena = request->arena;
    const Type *schema = NULL;
    if (schema_text && !(schema = type_from_text(arena, request_text(request, *schema_text), err)))
        return NULL;
    if (schema && schema->kind != T_STRUCT)
        schema = type_struct(arena, VEC_OF(arena, Fields, { "value", schema }));
    if (!sent->rows && !schema)
        return fail(err, "INVALID_PLAN_INPUT", NOWHERE, "a DataFrame without rows needs a schema");
    const Type *plain = type_nullable(arena, sent->schema ?: schema);
    return plan_step(arena, (Step){ STEP_ROWS, schema ?: sent->schema },
                     plan_rows(arena, plain, sent->rows ?: batch_new(arena, plain)));
}

static Plan *rows_sent_ahead(Request *request, const PB(ChunkedCachedLocalRelation) * cached,
                             Error *err)
{
    const Decoded *sent = decode_sent_ahead(
        request, NAMES_OF(request, PB(ChunkedCachedLocalRelation_dataHashes), cached), err);
    if (!sent || !PB(ChunkedCachedLocalRelation_has_schemaHash)(cached))
        return sent ? rows_of(request, sent, NULL, err) : NULL;
    const upb_StringView *schema = artifact_cached(
        request, request_text(request, PB(ChunkedCachedLocalRelation_schemaHash)(cached)), err);
    return schema ? rows_of(request, sent, schema, err) : NULL;
}

Plan *translate_local_rows(Request *request, const PB(Relation) * relation, Error *err)
{
    const PB(LocalRelation) *local = PB(Relation_local_relation)(relation);
    if (!local)
        return rows_sent_ahead(request, PB(Relation_chunked_cached_local_relation)(relation), err);
    upb_StringView data = PB(LocalRelation_data)(local), schema = PB(LocalRelation_schema)(local);
    const Decoded *sent = decode_streams(request->arena, (Streams){ &data, data.size > 0 }, err);
    return sent ? rows_of(request, sent, schema.size ? &schema : NULL, err) : NULL;
}

/* The last rows are among those of two batches, which are filled in turn. */
typedef struct Tail {
    Batch *older, *newer;
    int64_t wanted;
} Tail;

static bool keep_last_rows(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    Tail *tail = data;
    if (tail->newer->rows >= tail->wanted) {
        *tail = (Tail){ tail->newer, tail->older, tail->wanted };
        batch_clear(tail->newer);
    }
    batch_append_all(tail->newer, batch);
    return true;
}

Plan *translate_tail(Request *request, const PB(Tail) * message, Error *err)
{
    Arena *arena = request->arena;
    if (PB(Tail_limit)(message) < 0)
        return fail(err, "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", NOWHERE,
                    "tail must not be given a negative number");
    Plan *input = translate_and_bind(request, PB(Tail_input)(message), err);
    if (!input)
        return NULL;
    const Type *schema = plan_schema(arena, input);
    Tail tail = { batch_new(arena, schema), batch_new(arena, schema), PB(Tail_limit)(message) };
    if (!exec_stream(request->session, input, keep_last_rows, &tail, err))
        return NULL;
    batch_append_all(tail.older, tail.newer);
    Plan *last = plan_above(arena, PLAN_LIMIT, plan_rows(arena, schema, tail.older));
    last->offset = expr_integer(arena, type_of(T_LONG), MAX(tail.older->rows - tail.wanted, 0));
    return last;
}
