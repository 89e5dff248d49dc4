/* connect/udf/task.c: the exchange with a worker that runs a function. */
#include "connect/udf/udf.h"

#include "arrow/ipc.h"
#include "base/json.h"
#include "base/zone.h"
#include "delta/schema.h"

struct UdfTask {
    const Udf *udf;
    Span span;
    const Duck *duck;
    GString *opening; /* the frame that starts a run */
    bool light;
    Worker *worker; /* of the run; NULL between runs */
};

static void abandon(UdfTask *task)
{
    g_clear_pointer(&task->worker, worker_discard);
}

/* Releases `order`. */
static UdfTask *task_new(Arena *arena, const Udf *udf, json_object *order, const Duck *duck)
{
    json_set_string(order, "key", udf->key);
    const char *text = json_into_text(arena, order);
    UdfTask *task = NEW(arena, UdfTask, udf, NOWHERE, duck, arena_string(arena));
    frame_append(task->opening, FRAME_TASK, text, strlen(text));
    return OWN(arena, task, abandon);
}

UdfTask *udf_task_new(Arena *arena, const Expr *call, GTimeZone *zone, int partition,
                      const Duck *duck)
{
    const Udf *udf = udf_of(call);
    json_object *order = json_object_new_object();
    json_set_integer(order, "eval_type", udf->eval_type);
    json_set_string(order, "keywords", call->value.text);
    json_set_string(order, "zone", zone_id(zone));
    json_set_integer(order, "partition", partition);
    if (udf->shape == UDF_TABLE) {
        json_set_string(order, "schema", delta_schema_to_json(arena, udf->result));
        json_set_boolean(order, "lateral", call->flags & CALL_GENERATOR);
    }
    UdfTask *task = task_new(arena, udf, order, duck);
    task->span = call->span;
    return task;
}

bool udf_task_is_running(const UdfTask *task)
{
    return task->worker;
}

static bool give_up(UdfTask *task, Error *err)
{
    abandon(task);
    return error_locate(err, task->span);
}

bool udf_task_feed(UdfTask *task, const GString *input, Error *err)
{
    const GString *opening = task->worker ? NULL : task->opening;
    if (opening)
        task->worker = worker_take(task->udf->pool, task->udf->owner, task->light, err);
    return (task->worker && worker_send(task->worker, opening, input, task->duck, err)) ||
           give_up(task, err);
}

static bool feed_frame(UdfTask *task, FrameKind kind, Bytes payload, Error *err)
{
    g_autoptr(GString) frame = g_string_new(NULL);
    frame_append(frame, kind, payload.data, payload.length);
    return udf_task_feed(task, frame, err);
}

bool udf_task_close_input(UdfTask *task, Error *err)
{
    return feed_frame(task, FRAME_LAST, (Bytes){ "", 0 }, err);
}

/* Sets *part to the next part of the result, or to no data when there is none for now. */
static bool read_part(UdfTask *task, Bytes *part, Error *err)
{
    FrameKind kind;
    do {
        if (!worker_receive(task->worker, &kind, part, task->duck, err))
            return give_up(task, err);
        if (kind == FRAME_CODE && !feed_frame(task, FRAME_CODE, task->udf->code, err))
            return false;
    } while (kind == FRAME_CODE);
    if (kind == FRAME_ERROR)
        fail(err, UDF_EXCEPTION, task->span, "the Python function %s failed:\n%s",
             task->udf->routine.row.name, part->data);
    if (kind == FRAME_ERROR || kind == FRAME_LAST)
        worker_return(g_steal_pointer(&task->worker));
    if (kind != FRAME_PART)
        *part = (Bytes){ 0 };
    return kind != FRAME_ERROR;
}

/* Arrow keeps neither an interval's units nor names that repeat. */
static bool same_form(const Type *a, const Type *b)
{
    bool same = a->kind == b->kind && a->fields.len == b->fields.len &&
                (a->kind != T_DECIMAL || type_equal(a, b)) &&
                (!a->element || same_form(a->element, b->element));
    for (int i = 0; same && i < a->fields.len; i++)
        same = same_form(a->fields.items[i].type, b->fields.items[i].type);
    return same;
}

bool udf_task_read(Arena *arena, UdfTask *task, const Type *schema, Batch **rows, Error *err)
{
    Bytes part;
    *rows = NULL;
    if (!read_part(task, &part, err))
        return false;
    if (!part.data)
        return true;
    const Type *actual;
    if (!(*rows = ipc_decode(arena, part.data, part.length, &actual, err)))
        return give_up(task, err);
    if (same_form(actual, schema) && (*rows)->rows <= BATCH_ROWS)
        return true;
    fail(err, "ARROW_TYPE_MISMATCH", NOWHERE, "the Python function %s gave %s, not %s",
         task->udf->routine.row.name, type_name(arena, actual), type_name(arena, schema));
    return give_up(task, err);
}

const char *udf_fingerprint(Arena *arena, const Udf *udf, const Duck *duck, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    UdfTask *task = task_new(scratch, udf, json_object_new_object(), duck);
    task->light = true;
    if (!udf_task_close_input(task, err))
        return NULL;
    const char *digest = NULL;
    for (Bytes part; task->worker;) {
        if (!read_part(task, &part, err))
            return NULL;
        digest = part.data ? arena_strndup(arena, part.data, part.length) : digest;
    }
    return digest;
}
