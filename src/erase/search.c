/* Tells the person's rows from others. A row is theirs if it has the key, or has a likeness, or
 * has no key at all and mentions it. A mention in anyone else's row is redacted. */
#include "erase/erasure.h"

#include "bind/erased.h"
#include "bind/function.h"
#include "delta/schema.h"
#include "exec/exec.h"

Plan *search_scan(Erasure *erasure, DeltaSnapshot *files, Error *err)
{
    Plan *scan =
        bind_delta_scan(erasure->binder, &(Plan){ PLAN_TABLE }, files->location, files, err);
    return scan ? plan_expose(erasure->arena, scan, scan->scan->address) : NULL;
}

static void add_named(Arena *arena, KeyTraces *keys, const Stop *stop, const char *column)
{
    EACH (key, stop->keys)
        if (name_equal(key->path.items[0], column))
            PUSH(arena, *keys, *key);
}

KeyTraces search_keys_named(Arena *arena, const Stop *stop, const char *column)
{
    KeyTraces keys = { 0 };
    add_named(arena, &keys, stop, column);
    EACH (source, stop->sources)
        add_named(arena, &keys, *source, column);
    return keys;
}

/* Rows, and what is known of each. */
typedef struct Judgement {
    Erasure *erasure;
    const Stop *stop;
    Plan *rows;
    Attributes columns; /* of the table */
    Names names;        /* of those */
    Attributes texts;   /* that may mention the key */
    Expr *is_person;    /* NULL if none can be */
} Judgement;

static bool holds_text(const Type *type)
{
    return type_contains(type, T_STRING) || type_contains(type, T_BINARY) ||
           type_contains(type, T_VARIANT);
}

static Attribute *column_named(const Judgement *judgement, const char *name)
{
    int at = names_find(judgement->names, name);
    return at < 0 ? NULL : judgement->columns.items[at];
}

/* The record of a rejected row is JSON, if it could be read at all. */
static bool parse_records(Judgement *judgement, const Type *table, Error *err)
{
    Arena *arena = judgement->erasure->arena;
    const Stop *stop = judgement->stop;
    Plan *rows = judgement->rows;
    judgement->texts =
        VEC_OF(arena, Attributes, plan_output(rows, "record"), plan_output(rows, "reason"));
    Fields fields = { 0 };
    EACH (field, table->fields) {
        bool is_telling = false;
        EACH (likeness, stop->likenesses)
            is_telling |= names_find(likeness->columns, field->name) >= 0;
        if (is_telling || search_keys_named(arena, stop, field->name).len)
            PUSH(arena, fields, (Field){ field->name, type_nullable(arena, field->type) });
    }
    judgement->columns = (Attributes){ 0 };
    judgement->names = type_field_names(arena, type_struct(arena, fields));
    EACH (field, fields) {
        const Type *one = type_struct(arena, VEC_OF(arena, Fields, *field));
        Expr *record = CALL(arena, "from_json", expr_column(arena, judgement->texts.items[0]),
                            expr_string(arena, delta_schema_to_json(arena, one)));
        Expr *value = bind_expression(
            judgement->erasure->binder, rows,
            NEW(arena, Expr, EXPR_FIELD, .args = VEC_OF(arena, Exprs, record), .name = field->name),
            err);
        if (!value)
            return false;
        rows = plan_extend(arena, rows, value, "");
        PUSH(arena, judgement->columns, LAST(rows->outputs));
    }
    judgement->rows = rows;
    return true;
}

static Expr *all_agree(Binder *binder, Attributes left, Attributes right, Error *err)
{
    Arena *arena = binder->arena;
    Expr *all = NULL;
    for (int i = 0; i < left.len && !err->code; i++) {
        Expr *same = FUNCTION(binder, err, "<=>", expr_column(arena, left.items[i]),
                              expr_column(arena, right.items[i]));
        all = all ? FUNCTION(binder, err, "and", all, same) : same;
    }
    return all;
}

static bool judge_likeness(Judgement *judgement, const Likeness *likeness, Error *err)
{
    Binder *binder = judgement->erasure->binder;
    Arena *arena = binder->arena;
    Attributes columns = { 0 };
    EACH (name, likeness->columns) {
        PUSH(arena, columns, column_named(judgement, *name));
        if (!LAST(columns))
            return true;
    }
    Plan *values = plan_extend(arena, plan_rename(arena, likeness->values),
                               expr_boolean(arena, true), "found");
    g_auto(Error) other_types = { 0 };
    Expr *same = all_agree(binder, columns, values->outputs, &other_types);
    if (!same)
        return true;
    Plan *rows = judgement->rows;
    judgement->rows = plan_join(arena, JOIN_LEFT, rows, values, same);
    judgement->rows->hidden = rows->hidden;
    Expr *found = FUNCTION(binder, err, "isnotnull", expr_column(arena, LAST(values->outputs)));
    judgement->is_person = erased_either(arena, judgement->is_person, found);
    return found;
}

/* Returns the values that would be the key. A column without lineage may be one that an earlier
 * definition of the table filled, and an operator's columns have none either. */
static Exprs judge_columns(Judgement *judgement, bool has_lineage)
{
    Erasure *erasure = judgement->erasure;
    Arena *arena = erasure->arena;
    const Stop *stop = judgement->stop;
    Exprs values = { 0 };
    for (int i = 0; i < judgement->columns.len; i++) {
        Attribute *column = judgement->columns.items[i];
        const char *name = judgement->names.items[i];
        bool is_derived = has_lineage && names_find(stop->derived, name) >= 0;
        KeyTraces keys = { 0 };
        if (is_derived)
            add_named(arena, &keys, stop, name);
        else
            keys = search_keys_named(arena, stop, name);
        EACH (key, keys) {
            Expr *value = erased_field(erasure->binder, column, key->path);
            if (!value)
                continue;
            PUSH(arena, values, value);
            judgement->is_person = erased_either(arena, judgement->is_person,
                                                 erased_equals(arena, value, key->prints));
        }
        bool may_mention = names_find(stop->mentioning, name) >= 0 ||
                           (!is_derived && !keys.len && erasure->is_distinctive);
        if (may_mention && holds_text(column->type))
            PUSH(arena, judgement->texts, column);
    }
    return values;
}

static bool judge(Erasure *erasure, const Stop *stop, const FileGroup *group, Judgement *judgement,
                  Error *err)
{
    Arena *arena = erasure->arena;
    Plan *rows = search_scan(erasure, group->files, err);
    if (!rows)
        return false;
    *judgement = (Judgement){ erasure, stop, rows, rows->outputs, group->names };
    judgement->columns.len = group->names.len;
    bool are_records = group->holds == HOLDS_REJECTED_ROWS;
    if (are_records && !parse_records(judgement, group->written_under->schema, err))
        return false;
    Attributes records = VEC_COPY(arena, judgement->texts);
    Exprs keys = judge_columns(judgement, group->holds != HOLDS_STATE);
    if (are_records)
        judgement->texts = records;
    Expr *mentioned = NULL;
    EACH (text, judgement->texts)
        if (!type_is_nested((*text)->type))
            mentioned =
                erased_either(arena, mentioned,
                              erased_mentions(arena, expr_column(arena, *text), erasure->prints));
    if (mentioned)
        judgement->is_person =
            erased_either(arena, judgement->is_person, erased_unkeyed(arena, keys, mentioned));
    /* An operator that knows whose row it holds needs the row as it is. */
    if (!erasure->is_distinctive || (group->holds == HOLDS_STATE && keys.len))
        judgement->texts.len = 0;
    EACH (likeness, stop->likenesses)
        if (!judge_likeness(judgement, likeness, err))
            return false;
    return true;
}

typedef struct Harvest {
    Arena *arena;
    const FileGroup *group;
    Attributes texts;
    Hit **by_file;
    GMutex lock;
} Harvest;

/* Sees the address, whether the row is the person's, and whether each text mentions the key. */
static bool note_rows(void *data, [[maybe_unused]] void **local, const Batch *batch,
                      [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    Harvest *harvest = data;
    Arena *arena = harvest->arena;
    G_MUTEX_AUTO_LOCK(&harvest->lock, locked);
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t address = VALUES(int64_t, batch->columns)[row];
        Hit **hit = &harvest->by_file[address_file(address)];
        if (!*hit) {
            *hit = NEW(arena, Hit, harvest->group,
                       harvest->group->files->files.items[address_file(address)],
                       OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free));
        }
        if (VALUES(bool, &batch->columns[1])[row]) {
            roaring64_bitmap_add((*hit)->removed, address_row(address));
            continue;
        }
        (*hit)->redacted_rows++;
        for (int i = 0; i < harvest->texts.len; i++) {
            const char *name = harvest->texts.items[i]->name;
            if (VALUES(bool, &batch->columns[2 + i])[row] && names_find((*hit)->redacted, name) < 0)
                PUSH(arena, (*hit)->redacted, name);
        }
    }
    return true;
}

bool search_files(Erasure *erasure, const Stop *stop, const FileGroup *group, Hits *hits,
                  Error *err)
{
    Arena *arena = erasure->arena;
    int count = group->files->files.len;
    Judgement judgement = { 0 };
    if (count && !judge(erasure, stop, group, &judgement, err))
        return false;
    Expr *matters = judgement.is_person;
    Exprs mentions = { 0 };
    EACH (text, judgement.texts) {
        PUSH(arena, mentions, erased_mentions(arena, expr_column(arena, *text), erasure->prints));
        matters = erased_either(arena, matters, LAST(mentions));
    }
    if (!matters)
        return true;
    Exprs seen = VEC_OF(arena, Exprs,
                        expr_column(arena, plan_scans(arena, judgement.rows).items[0]->address),
                        judgement.is_person ?: expr_boolean(arena, false));
    PUSH_ALL(arena, seen, mentions);
    Harvest harvest = { arena_child(arena), group, judgement.texts,
                        NEW_ARRAY(arena, Hit *, count) };
    g_mutex_init(&harvest.lock);
    Plan *rows = plan_observe(arena, plan_filter(arena, judgement.rows, matters), seen,
                              NEW(arena, Observer, note_rows, &harvest));
    bool done = exec_drain(erasure->session, plan_keep(arena, rows, (Attributes){ 0 }), err);
    g_mutex_clear(&harvest.lock);
    for (int i = 0; i < count; i++)
        if (harvest.by_file[i])
            PUSH(arena, *hits, harvest.by_file[i]);
    return done;
}

/* Likeness. */

typedef struct Copies {
    Names from, to;
} Copies;

static bool has_other_source(Erasure *erasure, const LineageEdge *edge)
{
    EACH (other, erasure->edges) {
        if (!g_str_equal(other->target, edge->target) ||
            !name_equal(other->target_column, edge->target_column))
            continue;
        bool is_same = g_str_equal(other->source, edge->source) &&
                       name_equal(other->source_column, edge->source_column);
        CatalogEntry *entry = NULL;
        g_auto(Error) taken_for_a_table = { 0 };
        bool is_view =
            !is_same && lineage_is_table(other->source) &&
            catalog_find(erasure->arena, erasure->session->catalog, ENTRY_TABLE,
                         name_split(erasure->arena, other->source), &entry, &taken_for_a_table) &&
            entry && entry->kind == ENTRY_VIEW;
        if (is_same ? !other->is_copy || *other->forms : !is_view)
            return true;
    }
    return false;
}

/* The stop's columns that hold nothing but copies of one of the source's. */
static Copies find_copies(Erasure *erasure, const Stop *stop, const Stop *source)
{
    Arena *arena = erasure->arena;
    const Type *schema = source->sites.items[0]->table->metadata.schema;
    Copies copies = { 0 };
    EACH (edge, erasure->edges) {
        int at = type_find_field(schema, edge->source_column);
        if (at < 0 || !g_str_equal(edge->target, stop->name) ||
            !g_str_equal(edge->source, source->name) ||
            names_find(copies.to, edge->target_column) >= 0)
            continue;
        const Type *type = schema->fields.items[at].type;
        if (type_is_nested(type) || type_is_encoded(type) || has_other_source(erasure, edge))
            continue;
        PUSH(arena, copies.from, edge->source_column);
        PUSH(arena, copies.to, edge->target_column);
    }
    return copies;
}

/* Of the group's rows that are the person's, or of those that are not; NULL if it cannot have any.
 */
static Plan *copied_values(Erasure *erasure, const Stop *source, const FileGroup *group,
                           Names columns, bool of_person, Error *err)
{
    Arena *arena = erasure->arena;
    const Type *schema = source->sites.items[0]->table->metadata.schema;
    Judgement judgement;
    if (!group->files->files.len || !judge(erasure, source, group, &judgement, err))
        return NULL;
    Exprs values = { 0 };
    EACH (name, columns) {
        const Type *type = schema->fields.items[type_find_field(schema, *name)].type;
        Attribute *column = column_named(&judgement, *name);
        g_auto(Error) other_type = { 0 };
        Expr *value =
            column ? bind_expression(erasure->binder, judgement.rows,
                                     expr_cast(arena, expr_column(arena, column), type, CAST_TRY),
                                     &other_type)
                   : NULL;
        PUSH(arena, values, value ?: expr_null(arena, type));
    }
    Expr *is_person = judgement.is_person ?: expr_boolean(arena, false);
    Expr *chosen = of_person ? is_person : FUNCTION(erasure->binder, err, "not", is_person);
    return chosen ? plan_project(arena, plan_filter(arena, judgement.rows, chosen), values, columns)
                  : NULL;
}

static Plan *all_values(Erasure *erasure, const Stop *source, Names columns, bool of_person,
                        Error *err)
{
    Plans parts = { 0 };
    EACH (site, source->sites)
        EACH (group, (*site)->groups) {
            Plan *part = copied_values(erasure, source, *group, columns, of_person, err);
            if (err->code)
                return NULL;
            if (part)
                PUSH(erasure->arena, parts, part);
        }
    return parts.len > 1 ? plan_union(erasure->arena, parts) : parts.items[0];
}

/* A row of NULLs, as an outer join makes, is nobody's. */
static Plan *not_all_null(Binder *binder, Plan *rows, Error *err)
{
    Expr *some = NULL;
    EACH (column, rows->outputs)
        some =
            erased_either(binder->arena, some,
                          FUNCTION(binder, err, "isnotnull", expr_column(binder->arena, *column)));
    return plan_filter(binder->arena, rows, some);
}

bool search_likeness(Erasure *erasure, Stop *stop, const Stop *source, Error *err)
{
    Arena *arena = erasure->arena;
    Binder *binder = erasure->binder;
    Copies copies = find_copies(erasure, stop, source);
    int64_t all = 1, own = 0;
    if (copies.from.len) {
        Plan *theirs = all_values(erasure, source, copies.from, true, err);
        Plan *others = theirs ? all_values(erasure, source, copies.from, false, err) : NULL;
        if (!others ||
            !(theirs = exec_materialize(arena, erasure->session,
                                        plan_above(arena, PLAN_DISTINCT, theirs), &all, err)))
            return false;
        Plan *wanted = plan_rename(arena, theirs);
        others = plan_join(arena, JOIN_SEMI, others, wanted,
                           all_agree(binder, others->outputs, wanted->outputs, err));
        theirs = plan_join(arena, JOIN_ANTI, not_all_null(binder, theirs, err), others,
                           all_agree(binder, theirs->outputs, others->outputs, err));
        if (err->code || !(theirs = exec_materialize(arena, erasure->session, theirs, &own, err)))
            return false;
        if (own)
            PUSH(arena, stop->likenesses, (Likeness){ copies.to, theirs });
    }
    stop->is_unsure |= own < all;
    return true;
}
