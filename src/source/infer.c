/* Describing a record is several times slower than reading it. So each thread first reads a chunk
 * with the schema that it has so far, and describes only the chunks that do not bear that out. */
#include "source/infer.h"

#include "base/machine.h"
#include "source/rows.h"

enum { SAMPLE_FILES = 16, SAMPLE_BLOCK = 64 << 10, SMALL_INPUT = 2 << 20 };

typedef struct Inferrer {
    Arena *arena;
    const ReadOptions *options;
    const Syntax *syntax;
    Chunker *chunker;
    Rows *describer, *checker;
    void *describing_parser, *checking_parser;
    Arena *checker_arena;
    Error err;
} Inferrer;

/* What the mode does to a record is for the scan to see. */
static const ReadOptions *tolerant(Arena *arena, const ReadOptions *options)
{
    ReadOptions *copy = arena_copy(arena, options, sizeof *options);
    copy->mode = MODE_REJECT;
    return copy;
}

/* Each has an arena of its own, so that it can go to another thread. */
static Inferrer *inferrer_new(Arena *parent, const ReadOptions *options)
{
    Arena *arena = arena_child(parent);
    options = tolerant(arena, options);
    Inferrer *inferrer =
        NEW(arena, Inferrer, arena, options, format_traits(options->format)->syntax,
            .checker_arena = arena_child(arena));
    OWN(arena, &inferrer->err, error_clear);
    inferrer->describer =
        rows_new(arena, NEW(arena, RowRules, options, type_struct(arena, (Fields){ 0 })));
    inferrer->describer->shape = shape_new(arena);
    shape_add(inferrer->describer->shape, (Guess){ T_STRUCT });
    inferrer->describing_parser = inferrer->syntax->parser_new(arena, inferrer->describer);
    return inferrer;
}

static bool parse_whole(const Syntax *syntax, Rows *rows, void *parser, const Chunk *chunk,
                        Error *err)
{
    rows_clear(rows);
    if (!rows_begin(rows, syntax, parser, chunk, err))
        return false;
    for (; rows->at; rows_clear(rows))
        if (!syntax->parse(parser, err))
            return false;
    return true;
}

static bool describe(Inferrer *inferrer, const Chunk *chunk, Error *err)
{
    Rows *rows = inferrer->describer;
    if (!parse_whole(inferrer->syntax, rows, inferrer->describing_parser, chunk, err))
        return false;
    if (rows->shape->guess.kind == T_STRUCT)
        return true;
    fail(err, "UNABLE_TO_INFER_SCHEMA", inferrer->options->span,
         "with %s, the records have more than %d columns", chunk->file->shown, SHAPE_FIELDS_MAX);
    return error_hint(err,
                      "Give a schema, or read the files as text and use from_json with a MAP.");
}

static bool is_borne_out(Inferrer *inferrer, const Chunk *chunk)
{
    Arena *arena = inferrer->checker_arena;
    if (!inferrer->checker) {
        const Type *seen = shape_type(arena, inferrer->describer->shape, false);
        RowRules *rules = NEW(arena, RowRules, inferrer->options, seen, .guess = seen,
                              .wanted = NEW_ARRAY(arena, bool, seen->fields.len),
                              .new_column = NEW_COLUMN_CHANGES_SCHEMA,
                              .malformed_changes_schema = !inferrer->describer->saw_malformed);
        inferrer->checker = rows_new(arena, rules);
        inferrer->checking_parser = inferrer->syntax->parser_new(arena, inferrer->checker);
    }
    g_auto(Error) objection = { 0 };
    if (parse_whole(inferrer->syntax, inferrer->checker, inferrer->checking_parser, chunk,
                    &objection))
        return true;
    inferrer->checker = NULL;
    arena_reset(arena);
    return false;
}

static void *infer_chunks(void *handle)
{
    Inferrer *inferrer = handle;
    ChunkReader *reader = chunk_reader_new(inferrer->arena, inferrer->chunker);
    for (const Chunk *chunk; chunk_next(reader, &chunk, &inferrer->err) && chunk;
         chunk_release(reader))
        if (!is_borne_out(inferrer, chunk) && !describe(inferrer, chunk, &inferrer->err))
            chunker_stop(inferrer->chunker);
    return NULL;
}

/* Describes the first chunk of `count` files, evenly spread. */
static bool describe_heads(Inferrer *inferrer, LandingFiles files, int count, Error *err)
{
    Arena *arena = arena_child(inferrer->arena);
    for (int64_t i = 0; i < count; i++, arena_reset(arena)) {
        LandingFiles one = { &files.items[i * (files.len - 1) / MAX(count - 1, 1)], 1 };
        Chunker *chunker = chunker_new(arena, inferrer->options, &inferrer->syntax->cutter, one,
                                       SAMPLE_BLOCK, NULL);
        const Chunk *chunk;
        if (!chunk_next(chunk_reader_new(arena, chunker), &chunk, err) ||
            (chunk && !describe(inferrer, chunk, err)))
            return false;
    }
    return true;
}

static Inference conclude(Arena *arena, const Inferrer *inferrer, bool complete)
{
    const Rows *rows = inferrer->describer;
    return (Inference){ shape_type(arena, rows->shape, rows->options->format == FORMAT_JSON),
                        rows->saw_malformed, complete };
}

static bool describe_all(Inferrer *first, LandingFiles files, Error *err)
{
    Arena *arena = arena_child(first->arena);
    first->chunker =
        chunker_new(arena, first->options, &first->syntax->cutter, files, chunk_block_size(), NULL);
    int helpers = chunk_useful_threads(first->options, files, machine_own().processors) - 1;
    GThread **threads = NEW_ARRAY(arena, GThread *, helpers);
    Inferrer **others = NEW_ARRAY(arena, Inferrer *, helpers);
    for (int i = 0; i < helpers; i++) {
        others[i] = inferrer_new(arena, first->options);
        others[i]->chunker = first->chunker;
        threads[i] = g_thread_new("infer", infer_chunks, others[i]);
    }
    infer_chunks(first);
    for (int i = 0; i < helpers; i++) {
        g_thread_join(threads[i]);
        shape_merge(first->describer->shape, others[i]->describer->shape);
        first->describer->saw_malformed |= others[i]->describer->saw_malformed;
        if (others[i]->err.code)
            error_move(&first->err, &others[i]->err);
    }
    if (!first->err.code)
        return true;
    error_move(err, &first->err);
    return false;
}

bool infer_from_all(Arena *arena, const ReadOptions *options, LandingFiles files,
                    Inference *inference, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Inferrer *inferrer = inferrer_new(scratch, options);
    bool headers_suffice = options->format == FORMAT_CSV && !options->infer_types;
    if (!(headers_suffice ? describe_heads(inferrer, files, files.len, err)
                          : describe_all(inferrer, files, err)))
        return false;
    *inference = conclude(arena, inferrer, true);
    return true;
}

bool infer_from_sample(Arena *arena, const ReadOptions *options, LandingFiles files,
                       Inference *inference, Error *err)
{
    if (files.len <= SAMPLE_FILES && landing_files_size(files) <= SMALL_INPUT)
        return infer_from_all(arena, options, files, inference, err);
    g_autoptr(Arena) scratch = arena_new();
    Inferrer *inferrer = inferrer_new(scratch, options);
    if (!describe_heads(inferrer, files, MIN(files.len, SAMPLE_FILES), err))
        return false;
    *inference = conclude(arena, inferrer, false);
    return inference->seen->fields.len || infer_from_all(arena, options, files, inference, err);
}

bool infer_first_columns(Arena *arena, const ReadOptions *options, LandingFiles files,
                         Names *columns, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Inferrer *inferrer = inferrer_new(scratch, options);
    for (int i = 0; i < files.len && !inferrer->describer->shape->fields.len; i++)
        if (!describe_heads(inferrer, (LandingFiles){ &files.items[i], 1 }, 1, err))
            return false;
    *columns = type_field_names(arena, conclude(arena, inferrer, false).seen);
    return true;
}
