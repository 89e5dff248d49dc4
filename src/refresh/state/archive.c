/* Columns are stored by position, so renaming one changes nothing. */
#include "refresh/state/archive.h"

#include "refresh/rows.h"
#include "write/lookup.h"
#include "write/side.h"

static bool is_storable(const Type *type)
{
    EACH (field, type->fields)
        if (!is_storable(field->type))
            return false;
    if (type->element)
        return is_storable(type->element);
    return type->kind != T_VOID && !type_is_interval(type) && type->kind != T_CALENDAR &&
           (type->kind != T_STRUCT || type->fields.len);
}

bool archive_suits(Attributes columns)
{
    EACH (column, columns)
        if (!is_storable((*column)->type))
            return false;
    return columns.len;
}

static Attributes stored_columns(Arena *arena, Attributes columns)
{
    Attributes stored = { 0 };
    for (int i = 0; i < columns.len; i++)
        PUSH(arena, stored,
             attribute_new(arena, arena_printf(arena, "c%d", i), columns.items[i]->type));
    return stored;
}

Plan *archive_find(Binder *binder, const Archive *archive, Attributes columns, Attributes keys,
                   Plan *wanted, Error *err)
{
    Arena *arena = binder->arena;
    const Type *schema = plan_schema(arena, &(Plan){ .outputs = stored_columns(arena, columns) });
    Plan *rows = side_scan(binder, archive->root, schema, archive->files, err);
    return rows ? lookup_rows(binder, rows_relabel(arena, rows, columns), expr_columns(arena, keys),
                              wanted, err)
                : NULL;
}

bool archive_save(Arena *arena, Archive *archive, TableWrite *write, const char *flow, Error *err)
{
    if (!archive->added)
        return true;
    Plan *rows =
        rows_relabel(arena, archive->added, stored_columns(arena, archive->added->outputs));
    return side_write(write, flow, rows, archive->files, &archive->files, NULL, err) &&
           side_compact(write, flow, plan_schema(arena, rows), &archive->files, err);
}
