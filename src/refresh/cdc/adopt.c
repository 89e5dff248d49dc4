/* Works out events from the rows that another engine made. The rows are the truth: each gives an
 * upsert, and a version that no other follows gives a delete. Of the old events only those count
 * that agree with the rows. They add what rows cannot show: repeats, tombstones and truncates. */
#include "refresh/cdc/rebuild.h"

#include "bind/function.h"
#include "refresh/cdc/memory.h"
#include "refresh/rows.h"
#include "write/conform.h"

#define NEXT_START "__cdc_next"
#define LAST_SEEN "__cdc_last"

typedef struct Adopting {
    FlowBatch *batch;
    Arena *arena;
    Binder *binder;
    const CdcSpec *spec;
    const CdcModel *model;
    AdoptedRows adopted;
    Error *err;
} Adopting;

void cdc_cover_table(FlowBatch *batch)
{
    CdcModel *model = &batch->cdc->model;
    Fields columns = { 0 };
    EACH (field, batch->metadata->schema->fields)
        if (!cdc_is_reserved(field->name, model->spec->scd_type))
            PUSH(batch->arena, columns, (Field){ field->name, field->type });
    *model = cdc_model_new(batch->arena, model->spec, columns, cdc_sequence_field(model).type);
}

static Expr *is_null(const Adopting *adopting, const char *column)
{
    return CALL(adopting->arena, "isnull", expr_name(adopting->arena, column));
}

static Expr *compare(const Adopting *adopting, const char *a, const char *comparison, const char *b)
{
    Arena *arena = adopting->arena;
    return CALL(arena, comparison, expr_name(arena, a), expr_name(arena, b));
}

/* `fault` goes on from "N of its". */
static bool check_none(const Adopting *adopting, Plan *rows, Expr *condition, const char *fault)
{
    int64_t count = rows_count(adopting->binder, rows, condition, adopting->err);
    if (count <= 0)
        return !count;
    fail(adopting->err, "CANNOT_ADOPT", adopting->spec->span,
         "cannot adopt the table as %s: %" G_GINT64_FORMAT " of its %s",
         adopting->batch->flow->target, count, fault);
    return error_hint(adopting->err, "Mend them, or adopt a view that does with --from.");
}

static bool check_keys(const Adopting *adopting)
{
    Expr *lacks_key = expr_boolean(adopting->arena, false);
    EACH (key, adopting->spec->keys)
        lacks_key = CALL(adopting->arena, "or", lacks_key, is_null(adopting, *key));
    return check_none(adopting, adopting->adopted.rows, lacks_key, "rows have a NULL key");
}

static Plan *as_events(const Adopting *adopting, Plan *rows, Expr *sequence, CdcOperation operation)
{
    Arena *arena = adopting->arena;
    Exprs exprs = { 0 };
    EACH (field, adopting->model->columns->fields)
        PUSH(arena, exprs, expr_name(arena, field->name));
    PUSH(arena, exprs, expr_alias(arena, sequence, CDC_SEQUENCE));
    PUSH(arena, exprs,
         expr_alias(arena, expr_integer(arena, type_of(T_BYTE), operation), CDC_OPERATION));
    return rows_select(adopting->binder, rows, exprs, adopting->err);
}

static Plan *old_events(const Adopting *adopting, CdcOperation operation)
{
    return rows_where(adopting->binder, adopting->adopted.events,
                      cdc_is_operation(adopting->arena, operation), adopting->err);
}

/* Type 2. */

/* The versions that last for some time, each with the start of its key's next. */
static Plan *versions_in_order(const Adopting *adopting)
{
    Arena *arena = adopting->arena;
    Expr *start = expr_name(arena, CDC_START), *next = CALL(arena, "lead", start);
    Window *window =
        NEW(arena, Window, .order = VEC_OF(arena, Exprs, expr_sort(arena, start, false)));
    EACH (key, adopting->spec->keys)
        PUSH(arena, window->partition, expr_name(arena, *key));
    next->window = window;
    Plan *lasting =
        rows_where(adopting->binder, adopting->adopted.rows,
                   CALL(arena, "not", compare(adopting, CDC_START, "<=>", CDC_END)), adopting->err);
    return rows_select(
        adopting->binder, lasting,
        VEC_OF(arena, Exprs, NEW(arena, Expr, EXPR_STAR), expr_alias(arena, next, NEXT_START)),
        adopting->err);
}

static bool check_versions(const Adopting *adopting)
{
    Arena *arena = adopting->arena;
    Expr *reversed =
        CALL(arena, "or", is_null(adopting, CDC_START), compare(adopting, CDC_END, "<", CDC_START));
    Expr *overlaps = CALL(
        arena, "and", CALL(arena, "not", is_null(adopting, NEXT_START)),
        CALL(arena, "or", is_null(adopting, CDC_END), compare(adopting, NEXT_START, "<", CDC_END)));
    return check_none(adopting, adopting->adopted.rows, reversed,
                      "versions have no " CDC_START ", or end before it") &&
           check_none(adopting, versions_in_order(adopting), overlaps,
                      "versions overlap the next of their key");
}

/* The events that do (JOIN_SEMI) or do not (JOIN_ANTI) fall into a version which agrees with them
 * in those columns. */
static Plan *match_version(const Adopting *adopting, JoinKind join, Plan *events, Names columns)
{
    Arena *arena = adopting->arena;
    Plan *versions = plan_rename(arena, adopting->adopted.rows);
    Expr *agrees =
        events ? rows_agree(adopting->binder, events, versions, columns, adopting->err) : NULL;
    if (!agrees)
        return NULL;
    Expr *at = expr_column(arena, plan_output(events, CDC_SEQUENCE)),
         *start = expr_column(arena, plan_output(versions, CDC_START)),
         *end = expr_column(arena, plan_output(versions, CDC_END));
    Expr *within =
        CALL(arena, "and", CALL(arena, ">=", at, start),
             CALL(arena, "coalesce", CALL(arena, "<", at, end), expr_boolean(arena, true)));
    Expr *condition =
        bind_expression(adopting->binder, NULL, CALL(arena, "and", agrees, within), adopting->err);
    return condition ? plan_join(arena, join, events, versions, condition) : NULL;
}

static Plans events_of_versions(const Adopting *adopting)
{
    Arena *arena = adopting->arena;
    const CdcSpec *spec = adopting->spec;
    Plan *versions = versions_in_order(adopting);
    Expr *is_last = CALL(arena, "not",
                         CALL(arena, "or", is_null(adopting, CDC_END),
                              compare(adopting, CDC_END, "<=>", NEXT_START)));
    Plan *deleted = rows_where(adopting->binder, versions, is_last, adopting->err);
    Plans events =
        VEC_OF(arena, Plans, as_events(adopting, versions, expr_name(arena, CDC_START), CDC_UPSERT),
               as_events(adopting, deleted, expr_name(arena, CDC_END), CDC_DELETE));
    if (!adopting->adopted.events)
        return events;
    Names tracked = { 0 };
    EACH (field, adopting->model->columns->fields)
        if (names_find(spec->keys, field->name) >= 0 ||
            column_choice_has(&spec->track_history, field->name))
            PUSH(arena, tracked, field->name);
    PUSH(arena, events,
         match_version(adopting, JOIN_ANTI, old_events(adopting, CDC_DELETE), spec->keys));
    PUSH(arena, events,
         match_version(adopting, JOIN_SEMI, old_events(adopting, CDC_UPSERT), tracked));
    return events;
}

/* Type 1. */

static bool check_unique(const Adopting *adopting)
{
    Arena *arena = adopting->arena;
    Expr *one = expr_integer(arena, type_of(T_INT), 1);
    Plan *repeated =
        rows_group(adopting->binder, adopting->adopted.rows, adopting->spec->keys, (Exprs){ 0 },
                   CALL(arena, ">", CALL(arena, "count", one), one), adopting->err);
    return check_none(adopting, repeated, NULL, "keys have several rows");
}

/* The rows, each with the sequence of its key's last upsert as LAST_SEEN. */
static Plan *with_last_seen(const Adopting *adopting)
{
    Arena *arena = adopting->arena;
    Plan *rows = adopting->adopted.rows;
    if (!adopting->adopted.events)
        return plan_extend(arena, rows, expr_null(arena, cdc_sequence_field(adopting->model).type),
                           LAST_SEEN);
    Expr *last = expr_alias(arena, CALL(arena, "max", expr_name(arena, CDC_SEQUENCE)), LAST_SEEN);
    Plan *seen = rows_group(adopting->binder, old_events(adopting, CDC_UPSERT),
                            adopting->spec->keys, VEC_OF(arena, Exprs, last), NULL, adopting->err);
    Expr *agrees = seen ? rows_agree(adopting->binder, rows, seen = plan_rename(arena, seen),
                                     adopting->spec->keys, adopting->err)
                        : NULL;
    if (!agrees)
        return NULL;
    Attributes kept = VEC_COPY(arena, rows->outputs);
    PUSH(arena, kept, LAST(seen->outputs));
    return plan_keep(arena, plan_join(arena, JOIN_LEFT, rows, seen, agrees), kept);
}

static Plan *rows_as_upserts(const Adopting *adopting)
{
    Arena *arena = adopting->arena;
    const Type *type = cdc_sequence_field(adopting->model).type;
    Exprs known = { 0 };
    g_auto(Error) not_kept = { 0 };
    Expr *own = adopting->spec->sequence_by;
    if (own && bind_expression(adopting->binder, adopting->adopted.rows, own, &not_kept))
        PUSH(arena, known, expr_cast(arena, own, type, CAST_ANSI));
    PUSH(arena, known, expr_name(arena, LAST_SEEN));
    if (adopting->adopted.sequence)
        PUSH(arena, known, expr_cast(arena, adopting->adopted.sequence, type, CAST_ANSI));
    return as_events(adopting, with_last_seen(adopting), expr_call(arena, "coalesce", known),
                     CDC_UPSERT);
}

static bool check_sequenced(const Adopting *adopting)
{
    if (check_none(adopting, rows_as_upserts(adopting), is_null(adopting, CDC_SEQUENCE),
                   "rows have a sequence that neither their columns nor the input still show"))
        return true;
    if (error_is(adopting->err, "CANNOT_ADOPT"))
        error_hint(adopting->err, "Give --sequence a column or a constant. An event with a lower "
                                  "sequence than that is then too late to change the row.");
    return false;
}

static Plans events_of_rows(const Adopting *adopting)
{
    Plans events = VEC_OF(adopting->arena, Plans, rows_as_upserts(adopting));
    if (adopting->adopted.events)
        PUSH(adopting->arena, events,
             rows_match(adopting->binder, JOIN_ANTI, old_events(adopting, CDC_DELETE),
                        adopting->adopted.rows, adopting->spec->keys, adopting->err));
    return events;
}

/* Of equal events, those of a later plan win. Gives the rows that they come to. */
static Plan *remember_events(FlowBatch *batch, TableWrite *write, Plans events, Error *err)
{
    Arena *arena = batch->arena;
    CdcModel *model = &batch->cdc->model;
    CdcMemory *memory = &batch->cdc->memory;
    Conform how = { batch->flow->target, batch->flow->span, .by_name = true, .converts = true };
    Names files = { 0 };
    EACH (part, events) {
        Plan *rows = *part ? conform_plan(batch->binder, *part, model->event, how, err) : NULL;
        if (!rows || !side_write(write, CDC_MEMORY, rows, files, &files, NULL, err))
            return NULL;
    }
    Plan *all = cdc_memory_scan(batch, model->event, files, NULL, err);
    int64_t deletes = rows_count(batch->binder, all, cdc_is_operation(arena, CDC_DELETE), err);
    if (deletes < 0)
        return NULL;
    model->has_deletes = deletes;
    Plan *states = cdc_states(batch->binder, model, cdc_entries(arena, model, all), err);
    states = rows_hold(batch->binder, states, NULL, err);
    memory->events = cdc_needs_history(model->spec) ? files : (Names){ 0 };
    memory->heads = (Names){ 0 };
    memory->merged_heads = 0;
    Plan *heads =
        cdc_heads(batch->binder, model, states, cdc_head_arrival(batch->target->version), err);
    return cdc_memory_add_heads(write, heads, &memory->heads, err)
               ? cdc_rows(batch->binder, model, states, err)
               : NULL;
}

static bool remember_cut(const Adopting *adopting, TableWrite *write)
{
    Arena *arena = adopting->arena;
    if (!adopting->adopted.events || !adopting->spec->truncate_when)
        return true;
    Plan *last = cdc_last_truncate(adopting->binder,
                                   cdc_entries(arena, adopting->model, adopting->adopted.events),
                                   adopting->err);
    return last && side_write(write, CDC_MEMORY,
                              rows_named(arena, last, VEC_OF(arena, Names, CDC_SEQUENCE)),
                              (Names){ 0 }, &adopting->batch->cdc->memory.cut, NULL, adopting->err);
}

bool cdc_adopt(FlowBatch *batch, TableWrite *write, AdoptedRows adopted, Error *err)
{
    const CdcSpec *spec = batch->flow->cdc;
    Adopting adopting = {
        batch, batch->arena, batch->binder, spec, &batch->cdc->model, adopted, err
    };
    bool has_versions = spec->scd_type == 2;
    if (!check_keys(&adopting) ||
        !(has_versions ? check_versions(&adopting)
                       : check_unique(&adopting) && (!write || check_sequenced(&adopting))))
        return false;
    if (!write)
        return true;
    Plans events = has_versions ? events_of_versions(&adopting) : events_of_rows(&adopting);
    int64_t modelled =
        rows_count(batch->binder, remember_events(batch, write, events, err), NULL, err);
    int64_t held = modelled < 0 ? -1 : rows_count(batch->binder, adopted.rows, NULL, err);
    /* The model has no empty versions, and no equal ones in a row. So heads cannot be trusted. */
    if (modelled != held)
        batch->cdc->memory.edited = batch->target->version + 1;
    return held >= 0 && remember_cut(&adopting, write) && cdc_memory_save(batch, write, err);
}
