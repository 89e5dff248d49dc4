#include "bind/scope.h"

#include "bind/fields.h"
#include "bind/function.h"

static char *quoted_name(Arena *arena, Names parts)
{
    Names quoted = { 0 };
    EACH (part, parts)
        PUSH(arena, quoted, name_quote(arena, *part));
    return names_join(arena, quoted, ".");
}

/* Whether the first `count` parts end the attribute's qualifier. */
static bool is_qualified_by(const Attribute *attribute, Names parts, int count)
{
    int skipped = attribute->qualifier.len - count;
    for (int i = 0; skipped >= 0 && i < count; i++)
        if (!name_equal(attribute->qualifier.items[skipped + i], parts.items[i]))
            return false;
    return skipped >= 0;
}

static bool fail_ambiguous(Arena *arena, const Expr *name, const Attribute *a, const Attribute *b,
                           Error *err)
{
    fail(err, "AMBIGUOUS_REFERENCE", name->span, "%s could be more than one column",
         quoted_name(arena, name->names));
    if (a->qualifier.len && b->qualifier.len && !name_equal(LAST(a->qualifier), LAST(b->qualifier)))
        error_hint(err, "Write %s.%s or %s.%s.", LAST(a->qualifier), a->name, LAST(b->qualifier),
                   b->name);
    return false;
}

/* Sets *used to the number of parts that the column took; the rest are its fields. */
static bool find_column(Arena *arena, Attributes columns, const Expr *name, Expr **found, int *used,
                        Error *err)
{
    for (int qualifiers = MIN(name->names.len - 1, 3); qualifiers >= 0 && !*found; qualifiers--) {
        Attribute *match = NULL;
        EACH (column, columns) {
            if (!name_equal((*column)->name, name->names.items[qualifiers]) ||
                !is_qualified_by(*column, name->names, qualifiers))
                continue;
            if (match && match->id == (*column)->twin)
                continue;
            if (match && match->id != (*column)->id)
                return fail_ambiguous(arena, name, match, *column, err);
            match = *column;
        }
        *found = match ? expr_column(arena, match) : NULL;
        *used = qualifiers + 1;
    }
    return true;
}

static bool find_item(SelectItems items, const Expr *name, Expr **found, Error *err)
{
    EACH (item, items) {
        if (!name_equal(item->name, name->names.items[0]))
            continue;
        if (*found && !expr_equal(*found, item->expr))
            return fail(err, "AMBIGUOUS_REFERENCE", name->span,
                        "the SELECT list has more than one `%s`", item->name);
        *found = item->expr;
    }
    return true;
}

static bool is_key(const Scope *scope, const Expr *column)
{
    EACH (key, scope->keys)
        if (expr_equal(*key, column))
            return true;
    return false;
}

static bool find_in(Arena *arena, const Scope *scope, const Expr *name, Expr **found, int *used,
                    Error *err)
{
    Expr *item = NULL;
    bool may_be_qualified = name->names.len > 1;
    if (scope->items_first && !find_item(scope->items, name, &item, err))
        return false;
    if (scope->input && (!item || scope->keys.len || may_be_qualified)) {
        g_auto(Error) ambiguous = { 0 };
        Error *report = item ? &ambiguous : err;
        bool looked = find_column(arena, scope->input->outputs, name, found, used, report) &&
                      find_column(arena, scope->input->hidden, name, found, used, report);
        if (!looked && !item)
            return false;
    }
    if (*found && (!item || *used > 1 || is_key(scope, *found)))
        return true;
    if (!scope->items_first && !find_item(scope->items, name, &item, err))
        return false;
    *found = item;
    *used = 1;
    return true;
}

bool scope_find(Binder *binder, const Scope *scope, const Expr *name, Expr **found, Error *err)
{
    int used = 0;
    for (*found = NULL; scope && !*found; scope = scope->outer)
        if (!find_in(binder->arena, scope, name, found, &used, err))
            return false;
    if (*found && (*found)->kind == EXPR_COLUMN) {
        *found = expr_copy(binder->arena, *found);
        (*found)->span = name->span;
    }
    for (int i = used; *found && i < name->names.len; i++)
        if (!(*found = field_access(binder, *found, name->names.items[i], name->span, err)))
            return false;
    return true;
}

void *scope_fail_unresolved(Arena *arena, const Scope *scope, const Expr *name, Error *err)
{
    enum { MOST_LISTED = 12 };
    Names known = { 0 };
    for (; scope; scope = scope->outer)
        if (scope->input)
            EACH (column, scope->input->outputs)
                PUSH(arena, known, (*column)->name);
    fail(err,
         known.len ? "UNRESOLVED_COLUMN.WITH_SUGGESTION" : "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
         name->span, "there is no column named %s", quoted_name(arena, name->names));
    const char *near = names_nearest(known, LAST(name->names));
    if (near && name->names.len > 1 && name_equal(near, LAST(name->names)))
        return error_hint(err, "There is a column `%s`, but not in `%s`.", near,
                          name->names.items[name->names.len - 2]);
    if (near)
        return error_hint(err, "Did you mean `%s`?", near);
    bool more = known.len > MOST_LISTED;
    known.len = MIN(known.len, MOST_LISTED);
    return known.len ? error_hint(err, "The columns are %s%s", names_join(arena, known, ", "),
                                  more ? ", ..." : ".")
                     : NULL;
}

static SelectItems fields_of(Binder *binder, Expr *value)
{
    SelectItems items = { 0 };
    for (int i = 0; i < value->type->fields.len; i++)
        PUSH(binder->arena, items,
             (SelectItem){ value->type->fields.items[i].name, field_at(binder, value, i) });
    return items;
}

static bool remove_item(Binder *binder, SelectItems *items, const Expr *name, int part, Error *err);

/* Rebuilds a struct without the field that `name` gives from `part` on. */
static Expr *without_field(Binder *binder, Expr *value, const Expr *name, int part, Error *err)
{
    SelectItems fields = fields_of(binder, value);
    if (!remove_item(binder, &fields, name, part, err))
        return NULL;
    Exprs args = { 0 };
    EACH (field, fields) {
        PUSH(binder->arena, args, expr_string(binder->arena, field->name));
        PUSH(binder->arena, args, field->expr);
    }
    return FUNCTION(binder, err, "if", FUNCTION(binder, err, "isnotnull", value),
                    function_call(binder, "named_struct", args, err),
                    expr_null(binder->arena, type_of(T_VOID)));
}

static bool remove_item(Binder *binder, SelectItems *items, const Expr *name, int part, Error *err)
{
    Names parts = name->names;
    int kept = 0, matches = 0;
    EACH (item, *items) {
        int at = part;
        if (!part && item->expr->kind == EXPR_COLUMN)
            for (int i = 1; i < parts.len; i++)
                if (is_qualified_by(item->expr->attribute, parts, i))
                    at = i;
        bool named = name_equal(item->name, parts.items[at]);
        matches += named;
        if (named && at + 1 == parts.len)
            continue;
        if (named && !(item->expr = without_field(binder, item->expr, name, at + 1, err)))
            return false;
        items->items[kept++] = *item;
    }
    items->len = kept;
    if (matches > 1)
        return fail(err, "AMBIGUOUS_REFERENCE", name->span, "%s could be more than one column",
                    quoted_name(binder->arena, parts));
    return matches || scope_fail_unresolved(binder->arena, binder->scope, name, err);
}

static void push_qualified(Arena *arena, Attributes columns, const Expr *star, SelectItems *items)
{
    EACH (column, columns) {
        if (!is_qualified_by(*column, star->names, star->names.len))
            continue;
        PUSH(arena, *items, (SelectItem){ (*column)->name, expr_column(arena, *column) });
        LAST(*items).expr->span = star->span;
    }
}

bool scope_expand_star(Binder *binder, const Scope *scope, const Expr *star, SelectItems *items,
                       Error *err)
{
    Arena *arena = binder->arena;
    SelectItems expanded = { 0 };
    if (scope->input) {
        Attributes join_keys = { 0 };
        EACH (hidden, scope->input->hidden)
            if (star->names.len && strcmp((*hidden)->name, "_metadata") != 0)
                PUSH(arena, join_keys, *hidden);
        push_qualified(arena, join_keys, star, &expanded);
        push_qualified(arena, scope->input->outputs, star, &expanded);
    }
    if (!expanded.len && star->names.len) {
        Expr *value;
        if (!scope_find(binder, scope, star, &value, err))
            return false;
        if (!value || value->type->kind != T_STRUCT)
            return fail(err, "CANNOT_RESOLVE_STAR_EXPAND", star->span,
                        "%s is neither a table in FROM nor a struct",
                        quoted_name(arena, star->names));
        expanded = fields_of(binder, value);
    }
    EACH (name, star->args)
        if (!remove_item(binder, &expanded, *name, 0, err))
            return false;
    PUSH_ALL(arena, *items, expanded);
    return true;
}
