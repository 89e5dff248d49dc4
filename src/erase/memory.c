/* What flows keep beside their tables. A file is replaced under its own name, so that the state
 * which names it stays as it is; the number of rows in the name is then only a bound. */
#include "erase/erasure.h"

#include "base/json.h"
#include "delta/schema.h"
#include "refresh/cdc/model.h"
#include "refresh/mend/rejects.h"
#include "refresh/sink/sink.h"
#include "refresh/state/files.h"
#include "refresh/state/row_bytes.h"
#include "sql/parse.h"
#include "store/store.h"
#include "write/lookup.h"
#include "write/vacuum.h"

typedef struct Memory {
    Erasure *erasure;
    const Stop *stop;
    const char *root;
    const DeltaMetadata *table;
    ErasedTable *report;
    GHashTable *needed; /* the files that the states name, from the root */
    Hits hits;
} Memory;

static bool search_rows(Memory *memory, FileGroup group, const Type *schema, Names files,
                        Error *err)
{
    Erasure *erasure = memory->erasure;
    Arena *arena = erasure->arena;
    Plan *scan = side_scan(erasure->binder, memory->root, schema, files, err);
    Hits hits = { 0 };
    if (!scan)
        return false;
    group.files = scan->scan->snapshot;
    group.written_under = memory->table;
    group.names = group.names.len ? group.names : type_field_names(arena, schema);
    if (!search_files(erasure, memory->stop, arena_copy(arena, &group, sizeof group), &hits, err))
        return false;
    ErasedTable *report = memory->report;
    EACH (hit, hits) {
        *(group.holds == HOLDS_REJECTED_ROWS ? &report->rejected_rows : &report->state_rows) +=
            roaring64_bitmap_get_cardinality((*hit)->removed);
        report->redacted_rows += (*hit)->redacted_rows;
        report->files++;
        (*hit)->to = arena_printf(arena, "%s/%s.%s", memory->root, (*hit)->file->path,
                                  store_unique_name(arena));
    }
    PUSH_ALL(arena, memory->hits, hits);
    return true;
}

/* And deletes those that no state needs. */
static bool replace_files(Memory *memory, Error *err)
{
    Arena *arena = memory->erasure->arena;
    /* An index gives positions, which are about to change. */
    if ((memory->hits.len &&
         !store_delete_tree(store_join(arena, memory->root, KEY_INDEX_FOLDER), err)) ||
        !rewrite_files(memory->erasure, memory->hits, err))
        return false;
    EACH (hit, memory->hits)
        if (!store_rename((*hit)->to, store_join(arena, memory->root, (*hit)->file->path), err))
            return false;
    return state_delete_others(memory->root, memory->needed, err);
}

static bool search_events(Memory *memory, const json_object *content, Error *err)
{
    Arena *arena = memory->erasure->arena;
    const Type *event = delta_schema_from_json(arena, json_string(content, "schema"), err);
    if (!event)
        return false;
    int sequence = type_find_field(event, CDC_SEQUENCE);
    Fields entry = VEC_COPY(arena, event->fields);
    PUSH(arena, entry, (Field){ CDC_ARRIVAL, type_of(T_LONG) });
    if (strstr(json_string(content, "model"), ") SCD TYPE 2"))
        PUSH(arena, entry, (Field){ CDC_SINCE, event->fields.items[sequence].type });
    FileGroup group = { .names = name_start(type_field_names(arena, event), sequence) };
    return search_rows(memory, group, event, json_names(arena, json_member(content, "events")),
                       err) &&
           search_rows(memory, group, type_struct(arena, entry),
                       json_names(arena, json_member(content, "heads")), err);
}

/* The items of one operator. */
typedef struct Sieve {
    Memory *memory;
    Batch *keys;    /* NULL for a join, and if the state does not say what its keys are */
    Batch *rows[2]; /* of a join */
    const Type *schemas[2];
    bool is_join;
    GString *text;
    Buffer *found; /* the key of the last row that had it, as state holds values */
    int64_t count;
} Sieve;

static bool mentions(const Sieve *sieve, Bytes bytes)
{
    const Erasure *erasure = sieve->memory->erasure;
    EACH (spelling, erasure->spellings) {
        /* The length that stands before a value may look like a letter, so it is looked for too. */
        sieve->found->length = 0;
        size_t length = strlen(*spelling);
        buffer_varint(sieve->found, length + 1);
        buffer_append(sieve->found, *spelling, length);
        if (value_is_distinctive((Bytes){ *spelling, length }) &&
            bytes_find(bytes, buffer_bytes(sieve->found)))
            return true;
    }
    return erasure->is_distinctive && fingerprints_find(erasure->known, bytes, bytes.data).data;
}

static const Column *field_column(const Column *column, Names path)
{
    for (int i = 1; column && i < path.len; i++) {
        int at = column->type->kind == T_STRUCT ? type_find_field(column->type, path.items[i]) : -1;
        column = at < 0 || column_is_null(column, 0) ? NULL : &column->children[at];
    }
    return column && !type_is_nested(column->type) ? column : NULL;
}

static bool is_persons(Sieve *sieve, Batch *row, const Type *schema, Bytes bytes)
{
    const Memory *memory = sieve->memory;
    g_autoptr(Arena) arena = arena_new();
    bool is_keyed = false;
    const char *at = bytes.data;
    if (row)
        batch_clear(row);
    for (int i = 0; row && i < row->width; i++) {
        at = row_bytes_read(at, &row->columns[i]);
        KeyTraces keys = search_keys_named(arena, memory->stop, schema->fields.items[i].name);
        EACH (key, keys) {
            const Column *value = field_column(&row->columns[i], key->path);
            is_keyed |= value != NULL;
            if (!value || !fingerprints_have_value(memory->erasure->known, value, 0, sieve->text))
                continue;
            sieve->found->length = 0;
            row_bytes_write_key(sieve->found, value, 0);
            return true;
        }
    }
    return !is_keyed && mentions(sieve, bytes);
}

/* An item that loses all its rows stays unless its key is the person's, since later ones with that
 * key are found by counting up to it. */
static bool sift_join(Sieve *sieve, Bytes key, GString *value)
{
    int side = *key.data != 0;
    size_t kept = 0, before = value->len;
    for (const char *at = value->str, *end = at + value->len, *next; at < end; at = next) {
        Bytes row;
        if (!(next = sized_read(at + 1, end, &row)))
            return true;
        if (is_persons(sieve, sieve->rows[side], sieve->schemas[side], row)) {
            sieve->count++;
            continue;
        }
        memmove(value->str + kept, at, next - at);
        kept += next - at;
    }
    g_string_truncate(value, kept);
    return kept || !before || !bytes_find(key, buffer_bytes(sieve->found));
}

static void redact_values(Sieve *sieve, GString *value)
{
    const Erasure *erasure = sieve->memory->erasure;
    Bytes all = { value->str, value->len };
    bool changed = false;
    EACH (spelling, erasure->spellings) {
        Bytes wanted = { *spelling, strlen(*spelling) };
        for (const char *at = all.data;
             value_is_distinctive(wanted) &&
             (at = bytes_find(bytes_between(at, bytes_end(all)), wanted));
             at++) {
            /* Its length, or its length and one, comes just before a value that is whole. */
            bool is_whole = at > all.data && (uint8_t)at[-1] - wanted.length <= 1;
            if (is_whole || mention_stands_alone(all, (Bytes){ at, wanted.length }))
                changed = memset(value->str + (at - all.data), '*', wanted.length);
        }
    }
    sieve->memory->report->redacted_rows += changed;
}

static bool sift_item(void *data, Bytes key, GString *value)
{
    Sieve *sieve = data;
    if (sieve->is_join)
        return !value || sift_join(sieve, key, value);
    if (is_persons(sieve, sieve->keys, sieve->schemas[0], key)) {
        sieve->count++;
        return false;
    }
    if (value)
        redact_values(sieve, value);
    return true;
}

static bool search_archive(Memory *memory, const Type *columns, Names files, Error *err)
{
    Arena *arena = memory->erasure->arena;
    if (files.len && !columns)
        erasure_note(memory->erasure, &memory->erasure->report->unfollowed,
                     "%s: the state of a deduplication or join does not say what it holds; erase "
                     "again after its next batch",
                     memory->report->name);
    if (!files.len || !columns)
        return true;
    Fields stored = { 0 };
    EACH (field, columns->fields)
        PUSH(arena, stored, (Field){ arena_printf(arena, "c%d", stored.len), field->type });
    FileGroup group = { .names = type_field_names(arena, columns), .holds = HOLDS_STATE };
    return search_rows(memory, group, type_struct(arena, stored), files, err);
}

static bool erase_operator(Memory *memory, const json_object *saved, Error *err)
{
    Arena *arena = memory->erasure->arena;
    Sieve sieve = { memory, .is_join = strstr(json_string(saved, "layout") ?: "", "; and rows "),
                    arena_string(arena), buffer_new(arena) };
    Names schemas = json_names(arena, json_member(saved, "columns"));
    for (int i = 0; i < MIN(schemas.len, 2); i++) {
        if (!(sieve.schemas[i] = delta_schema_from_json(arena, schemas.items[i], err)))
            return false;
        sieve.rows[i] = batch_new(arena, sieve.schemas[i]);
    }
    sieve.keys = sieve.rows[0];
    Names files = json_names(arena, json_member(saved, "files"));
    EACH (name, files) {
        bool changed;
        if (!state_file_sift(store_join(arena, memory->root, *name), sift_item, &sieve,
                             memory->erasure->removes, &changed, err))
            return false;
        memory->report->files += changed;
    }
    memory->report->state_rows += sieve.count;
    return search_archive(memory, sieve.schemas[0],
                          json_names(arena, json_member(saved, "archive")), err) &&
           search_archive(memory, sieve.schemas[1],
                          json_names(arena, json_member(saved, "second_archive")), err);
}

/* A view that is to be computed again has dropped them by now. */
static bool search_partials(Memory *memory, const json_object *saved, Error *err)
{
    Arena *arena = memory->erasure->arena;
    g_auto(Error) odd_names = { 0 };
    const char *layout = json_string(saved, "layout");
    const Type *schema = layout ? parse_type(arena, layout, &odd_names) : NULL;
    return !schema || search_rows(memory, (FileGroup){ .holds = HOLDS_STATE }, schema,
                                  json_names(arena, json_member(saved, "files")), err);
}

static bool erase_state(Memory *memory, const char *flow, const FlowState *state, Error *err)
{
    Arena *arena = memory->erasure->arena;
    EACH (file, state->side_files)
        g_hash_table_add(memory->needed, (char *)*file);
    if (!state->content)
        return true;
    if (g_str_equal(flow, CDC_MEMORY))
        return search_events(memory, state->content, err);
    const json_object *operators =
        json_member(json_member(state->content, "stateful"), "operators");
    for (size_t i = 0; operators && i < json_object_array_length(operators); i++)
        if (!erase_operator(memory, json_object_array_get_idx(operators, i), err))
            return false;
    return search_partials(memory, json_member(state->content, "partials"), err) &&
           search_rows(memory, (FileGroup){ .holds = HOLDS_REJECTED_ROWS }, rejected_schema(arena),
                       rejects_files(arena, state), err);
}

static Memory memory_new(Erasure *erasure, const Stop *stop, const char *root, ErasedTable *report)
{
    return (Memory){ erasure,
                     stop,
                     root,
                     stop->sites.len
                         ? &stop->sites.items[0]->table->metadata
                         : NEW(erasure->arena, DeltaMetadata, .schema = type_of(T_STRUCT)),
                     report,
                     arena_string_table(erasure->arena) };
}

bool memory_of_journal(Erasure *erasure, const Stop *stop, const char *folder, ErasedTable *report,
                       Error *err)
{
    Memory memory = memory_new(erasure, stop, folder, report);
    const FlowState *state = sink_state(erasure->arena, folder, err);
    return state && erase_state(&memory, "", state, err) &&
           (!erasure->removes || replace_files(&memory, err));
}

bool memory_of_table(Erasure *erasure, const Stop *stop, const Site *site, Error *err)
{
    Arena *arena = erasure->arena;
    Memory memory = memory_new(erasure, stop, site->location, site->report);
    memory.table = &site->table->metadata;
    Names flows = state_flows(arena, site->table);
    EACH (flow, flows) {
        const FlowState *state = state_load(arena, site->table, *flow, err);
        if (!state || !erase_state(&memory, *flow, state, err))
            return false;
        g_hash_table_add(memory.needed, (char *)state_name(arena, *flow, state->version));
    }
    return !erasure->removes || (replace_files(&memory, err) && vacuum_indexes(site->table, err));
}
