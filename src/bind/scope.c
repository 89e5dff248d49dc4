#include "bind/scope.h"

#include "bind/fields.h"
#include "bind/function.h"
#include "bind/functions/java_regex.h"

Scope scope_over(Arena *arena, const Plan *input, const Scope *outer, int exprs)
{
    enum { FEWEST_WORTH_AN_INDEX = 32 };
    bool indexes = MIN(exprs, input->outputs.len) >= FEWEST_WORTH_AN_INDEX;
    return (Scope){ input, outer,
                    .index = indexes ? column_index_new(arena, input->outputs) : NULL };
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
         names_quote(arena, name->names));
    if (a->qualifier.len && b->qualifier.len && !name_equal(LAST(a->qualifier), LAST(b->qualifier)))
        error_hint(err, "Write %s.%s or %s.%s.", LAST(a->qualifier), a->name, LAST(b->qualifier),
                   b->name);
    return false;
}

/* Sets *used to the number of parts that the column took; the rest are its fields. */
static bool find_column(Arena *arena, Attributes all, const ColumnIndex *index, const Expr *name,
                        Expr **found, int *used, Error *err)
{
    for (int qualifiers = MIN(name->names.len - 1, 3); qualifiers >= 0 && !*found; qualifiers--) {
        Attributes columns = index ? column_index_find(index, name->names.items[qualifiers]) : all;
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

static bool find_in_input(Arena *arena, const Scope *scope, const Expr *name, Expr **found,
                          int *used, Error *err)
{
    return find_column(arena, scope->input->outputs, scope->index, name, found, used, err) &&
           find_column(arena, scope->input->hidden, NULL, name, found, used, err);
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

static bool find_in(Arena *arena, const Scope *scope, const Expr *name, Expr **found, int *used,
                    Error *err)
{
    Expr *item = NULL;
    bool may_be_qualified = name->names.len > 1;
    if (may_be_qualified && scope->function && name_equal(*name->names.items, scope->function)) {
        *used = 2;
        if (!find_item(scope->items, &(Expr){ .names = { name->names.items + 1, 1 } }, found,
                       err) ||
            *found)
            return *found;
    }
    if (scope->items_first && !find_item(scope->items, name, &item, err))
        return false;
    if (scope->input && (!item || scope->keys.len || may_be_qualified)) {
        g_auto(Error) ambiguous = { 0 };
        Error *report = item ? &ambiguous : err;
        bool looked = find_in_input(arena, scope, name, found, used, report);
        if (!looked && !item)
            return false;
    }
    if (*found && (!item || *used > 1 || exprs_find(scope->keys, *found) >= 0))
        return true;
    if (!scope->items_first && !find_item(scope->items, name, &item, err))
        return false;
    *found = item;
    *used = 1;
    return true;
}

/* How good a match a DataFrame's column is, where that DataFrame is read more than once; 0 if the
 * scope lacks it. In a join's condition, a side itself beats what a side was made from. */
static int rank_column(const Scope *scope, const Plan *frame, const Attribute *column)
{
    const Plan *input = scope->input;
    if (!input || !plan_provides(input, column))
        return 0;
    bool is_side = scope->is_join_condition &&
                   (frame == input->inputs.items[0] || frame == input->inputs.items[1]);
    return 1 + plan_provides(&(Plan){ .outputs = input->outputs }, column) + 2 * is_side;
}

/* Finds the very column that a name had in the DataFrame that it was taken from. */
static bool find_in_frame(Binder *binder, const Scope *scope, const Expr *name, Expr **found,
                          int *used, Error *err)
{
    int best = 0;
    bool is_tied = false;
    EACH (frame, binder->frames) {
        Expr *column = NULL;
        int parts = 0;
        if (frame->frame == name->frame &&
            !find_in_input(binder->arena, &(Scope){ frame->rows }, name, &column, &parts, err))
            return false;
        int rank = column ? rank_column(scope, frame->rows, column->attribute) : 0;
        is_tied |= rank && rank == best && !expr_equal(column, *found);
        if (rank > best) {
            best = rank;
            is_tied = false;
            *found = column;
            *used = parts;
        }
    }
    if (!is_tied)
        return true;
    fail(err, "AMBIGUOUS_COLUMN_REFERENCE", name->span,
         "%s could be from either side of a join of a DataFrame with itself",
         names_quote(binder->arena, name->names));
    return error_hint(err, "Name the sides with alias(\"a\"), and write col(\"a.%s\").",
                      name->names.items[0]);
}

Attribute *scope_column_in(Binder *binder, const Plan *plan, const Expr *name)
{
    g_auto(Error) ambiguous = { 0 };
    Expr *found = NULL;
    int used;
    bool looked =
        name->frame
            ? find_in_frame(binder, &(Scope){ plan }, name, &found, &used, &ambiguous)
            : find_in_input(binder->arena, &(Scope){ plan }, name, &found, &used, &ambiguous);
    return looked && found ? found->attribute : NULL;
}

/* The latest binding of the DataFrame that a name or a star was taken from. */
static const Plan *find_frame(Binder *binder, const Expr *name, Error *err)
{
    for (int i = binder->frames.len - 1; i >= 0; i--)
        if (binder->frames.items[i].frame == name->frame)
            return binder->frames.items[i].rows;
    fail(err, "CANNOT_RESOLVE_DATAFRAME_COLUMN", name->span,
         "%s was taken from a DataFrame that this one is not made from",
         name->names.len ? names_quote(binder->arena, name->names) : "`*`");
    return error_hint(err, "Join the two, or name the column with col().");
}

static bool is_set(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_SET;
}

bool scope_find(Binder *binder, const Scope *scope, const Expr *name, Expr **found, Error *err)
{
    int used = 0;
    *found = NULL;
    if (name->frame && !find_frame(binder, name, err))
        return false;
    for (const Scope *each = scope; name->frame && each && !*found; each = each->outer)
        if (!find_in_frame(binder, each, name, found, &used, err))
            return false;
    /* Above a set operation, whose columns are new ones, it goes by its name. */
    if (name->frame && !*found && !(scope && scope->input && plan_any(scope->input, is_set, NULL)))
        return true;
    for (; scope && !*found; scope = scope->outer)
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
         name->span, "there is no column named %s", names_quote(arena, name->names));
    const char *near = names_nearest(known, LAST(name->names));
    if (near && name->frame && name_equal(near, LAST(name->names)))
        return error_hint(err,
                          "That DataFrame's own `%s` has been dropped or replaced. For the "
                          "present one, write col(\"%s\").",
                          near, near);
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
                    names_quote(binder->arena, parts));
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

static bool expand_frame(Binder *binder, const Scope *scope, const Expr *star, SelectItems *items,
                         Error *err)
{
    Arena *arena = binder->arena;
    const Plan *frame = find_frame(binder, star, err);
    for (int i = 0; frame && i < frame->outputs.len; i++) {
        Attribute *column = frame->outputs.items[i];
        Expr *name = expr_name(arena, column->name), *found = expr_column(arena, column);
        name->frame = star->frame;
        name->span = star->span;
        bool has_namesake = !scope_column_in(binder, frame, name);
        if (!(has_namesake && scope->input && plan_provides(scope->input, column)) &&
            !scope_find(binder, scope, name, &found, err))
            return false;
        if (!found)
            return scope_fail_unresolved(arena, scope, name, err);
        PUSH(arena, *items, (SelectItem){ column->name, found });
    }
    return frame;
}

/* Keeps the items whose whole names match a pattern, in any case. */
static bool keep_matching(Arena *arena, const char *pattern, SelectItems *items, Error *err)
{
    const char *whole = arena_printf(arena, "(?i)\\A(?:%s)\\z", pattern);
    Regex *regex = regex_compile(arena, string_bytes(whole), err);
    int kept = 0;
    for (int i = 0; regex && i < items->len; i++) {
        const char *name = items->items[i].name;
        if (regex_next(&(Matches){ regex, { name, strlen(name) } }, err))
            items->items[kept++] = items->items[i];
        else if (err->code)
            return false;
    }
    items->len = kept;
    return regex;
}

bool scope_expand_star(Binder *binder, const Scope *scope, const Expr *star, SelectItems *items,
                       Error *err)
{
    Arena *arena = binder->arena;
    if (star->frame)
        return expand_frame(binder, scope, star, items, err);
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
                        names_quote(arena, star->names));
        expanded = fields_of(binder, value);
    }
    if (star->name && !keep_matching(arena, star->name, &expanded, err))
        return false;
    EACH (name, star->args)
        if (!remove_item(binder, &expanded, *name, 0, err))
            return false;
    PUSH_ALL(arena, *items, expanded);
    return true;
}
