/* Change data files: the rows that a write has removed, read from the base, and those that it has
 * added, read back from its own new files. */
#include "bind/function.h"
#include "delta/add.h"
#include "delta/feed.h"
#include "write/sink.h"
#include "write/table_write.h"

/* The table's columns of `rows`, and the type of change. */
static Plan *labelled(TableWrite *write, Plan *rows, const char *type)
{
    if (!rows)
        return NULL;
    Arena *arena = write->arena;
    Attributes columns = { rows->outputs.items, write->change->metadata.schema->fields.len };
    return plan_extend(arena, plan_keep(arena, rows, columns), expr_string(arena, type),
                       CHANGE_TYPE_COLUMN);
}

static Expr *over(Expr *call, const Window *window)
{
    call->window = window;
    return call;
}

/* `changes` holds deletes and inserts. Within a key, as many of each as the other kind has become
 * updates, the earliest first. */
static Plan *pair_by_key(TableWrite *write, Plan *changes, Error *err)
{
    Arena *arena = write->arena;
    Expr *type = expr_column(arena, LAST(changes->outputs));
    Exprs outputs = expr_columns(arena, changes->outputs);
    Window *key = NEW_ARRAY(arena, Window, 1);
    EACH (name, write->paired_by)
        PUSH(arena, key->partition, expr_name(arena, *name));
    Window *side = NEW(arena, Window, .partition = VEC_COPY(arena, key->partition));
    PUSH(arena, side->partition, type);
    Attribute *arrival = plan_expose_arrival(arena, &changes);
    PUSH(arena, side->order, expr_sort(arena, arrival ? expr_column(arena, arrival) : type, false));

    Expr *is_insert = CALL(arena, "=", type, expr_string(arena, "insert"));
    Expr *pairs = CALL(arena, "least", over(CALL(arena, "count_if", is_insert), key),
                       over(CALL(arena, "count_if", CALL(arena, "not", is_insert)), key));
    Expr *place = over(expr_call(arena, "row_number", (Exprs){ 0 }), side);
    LAST(outputs) =
        CALL(arena, "case", CALL(arena, ">", place, pairs), type, is_insert,
             expr_string(arena, "update_postimage"), expr_string(arena, "update_preimage"));
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, changes), .exprs = outputs };
    return bind_query(write->binder, arena_copy(arena, &select, sizeof select), err);
}

static Plan *union_of(Arena *arena, Plan *first, Plan *second)
{
    return first && second ? plan_union(arena, VEC_OF(arena, Plans, first, second)) : NULL;
}

static Plan *all_changes(TableWrite *write, Error *err)
{
    Arena *arena = write->arena;
    RowSet *deleted = row_set_new(write);
    row_set_add(deleted, write->deleted);
    for (int i = 0; write->updated && i < deleted->file_count; i++)
        if (write->updated->files[i])
            roaring64_bitmap_andnot_inplace(deleted->files[i], write->updated->files[i]);
    Plan *changes = union_of(arena, labelled(write, row_set_scan(write, deleted, err), "delete"),
                             labelled(write, scan_files(write, write->inserts, err), "insert"));
    if (changes && write->paired_by.len)
        changes = pair_by_key(write, changes, err);
    if (!changes || !write->postimages.len)
        return changes;
    Plan *before = labelled(write, row_set_scan(write, write->updated, err), "update_preimage");
    Plan *after = labelled(write, scan_files(write, write->postimages, err), "update_postimage");
    return union_of(arena, changes, union_of(arena, before, after));
}

bool change_data_write(TableWrite *write, Error *err)
{
    Arena *arena = write->arena;
    Plan *changes = all_changes(write, err);
    if (!changes)
        return false;
    SinkRequest *request = write_request(write, changes);
    Fields fields = VEC_COPY(arena, request->schema->fields);
    PUSH(arena, fields, (Field){ CHANGE_TYPE_COLUMN, type_of(T_STRING) });
    PUSH(arena, request->columns, expr_column(arena, LAST(changes->outputs)));
    request->schema = type_struct(arena, fields);
    request->folder = "_change_data/";
    SinkFiles files;
    if (!sink_run(write, request, &files, err))
        return false;
    EACH (file, files)
        PUSH(arena, write->change->change_files,
             delta_add_file(arena, &write->change->metadata, file->name, file->partition_values,
                            file->summary));
    write->counts.change_files += files.len;
    return true;
}
