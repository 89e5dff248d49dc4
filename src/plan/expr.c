#include "plan/expr.h"

Attribute *attribute_new(Arena *arena, const char *name, const Type *type)
{
    /* Ids come round again in a process that runs for long, by when their plans are gone. */
    static _Atomic int64_t made;
    return NEW(arena, Attribute, .id = (int)(made++ % INT_MAX) + 1, .name = name, .type = type);
}

Expr *expr_copy(Arena *arena, const Expr *expr)
{
    Expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->args = VEC_COPY(arena, copy->args);
    copy->order = VEC_COPY(arena, copy->order);
    return copy;
}

Expr *expr_column(Arena *arena, Attribute *attribute)
{
    return NEW(arena, Expr, .kind = EXPR_COLUMN, .type = attribute->type, .attribute = attribute);
}

Exprs expr_columns(Arena *arena, Attributes attributes)
{
    Exprs columns = { 0 };
    EACH (attribute, attributes)
        PUSH(arena, columns, expr_column(arena, *attribute));
    return columns;
}

static Expr *literal(Arena *arena, const Type *type, Value value)
{
    return NEW(arena, Expr, .kind = EXPR_LITERAL, .type = type, .value = value);
}

Expr *expr_null(Arena *arena, const Type *type)
{
    return literal(arena, type, (Value){ .is_null = true });
}

Expr *expr_boolean(Arena *arena, bool value)
{
    return expr_integer(arena, type_of(T_BOOLEAN), value);
}

Expr *expr_integer(Arena *arena, const Type *type, Int128 value)
{
    return literal(arena, type, (Value){ .integer = value });
}

Expr *expr_real(Arena *arena, const Type *type, double value)
{
    return literal(arena, type, (Value){ .real = value });
}

Expr *expr_string(Arena *arena, const char *text)
{
    return literal(arena, type_of(T_STRING), (Value){ .text = text, .length = strlen(text) });
}

Expr *expr_value(Arena *arena, const Column *column, int64_t row)
{
    const Type *type = column->type;
    if (column_is_null(column, row))
        return expr_null(arena, type);
    if (type_is_real(type))
        return expr_real(arena, type, column_real(column, row));
    if (!type_is_text(type))
        return expr_integer(arena, type, column_integer(column, row));
    const Text *text = &VALUES(Text, column)[row];
    return literal(arena, type,
                   (Value){ .text = arena_strndup(arena, text_data(text), text->length),
                            .length = text->length });
}

void value_append(Column *column, const Value *value)
{
    if (value->is_null)
        column_append_null(column);
    else if (type_is_real(column->type))
        column_append_real(column, value->real);
    else if (type_is_text(column->type))
        column_append_text(column, value->text, value->length);
    else
        column_append_integer(column, value->integer);
}

Expr *expr_sort(Arena *arena, Expr *key, bool descending)
{
    return NEW(arena, Expr, .kind = EXPR_SORT, .span = key->span, .type = key->type,
               .args = VEC_OF(arena, Exprs, key), .descending = descending,
               .nulls_first = !descending);
}

Expr *expr_name(Arena *arena, const char *name)
{
    return NEW(arena, Expr, .kind = EXPR_NAME, .names = VEC_OF(arena, Names, name));
}

Expr *expr_alias(Arena *arena, Expr *expr, const char *name)
{
    return NEW(arena, Expr, .kind = EXPR_ALIAS, .span = expr->span, .name = name,
               .args = VEC_OF(arena, Exprs, expr));
}

Expr *expr_cast(Arena *arena, Expr *expr, const Type *type, CastMode mode)
{
    return NEW(arena, Expr, .kind = EXPR_CAST, .span = expr->span, .type = type, .cast_mode = mode,
               .args = VEC_OF(arena, Exprs, expr));
}

Expr *expr_call(Arena *arena, const char *name, Exprs args)
{
    return NEW(arena, Expr, .kind = EXPR_CALL, .span = args.len ? args.items[0]->span : NOWHERE,
               .name = name, .args = args);
}

bool expr_is_call(const Expr *expr, const char *name)
{
    return expr->kind == EXPR_CALL && !(expr->flags & CALL_ROUTINE) &&
           strcmp(expr->name, name) == 0;
}

bool expr_is_string(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->type->kind == T_STRING && !expr->value.is_null;
}

/* Where a node keeps its operand number `index`, which may hold NULL; NULL after the last. */
static Expr **operand(const Expr *expr, int index)
{
    static const Window none;
    const Window *window = expr->window ? expr->window : &none;
    const Exprs *lists[] = { &expr->args, &expr->order, &window->partition, &window->order };
    Expr *const *singles[] = { &expr->filter, &window->start.offset, &window->end.offset };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); index -= lists[i++]->len)
        if (index < lists[i]->len)
            return &lists[i]->items[index];
    return index < (int)G_N_ELEMENTS(singles) ? (Expr **)singles[index] : NULL;
}

bool expr_any(const Expr *expr, bool (*test)(const Expr *, void *data), void *data)
{
    if (!expr)
        return false;
    if (test(expr, data))
        return true;
    EACH (arg, expr->args)
        if (expr_any(*arg, test, data))
            return true;
    if (!expr->window && !expr->order.len)
        return expr_any(expr->filter, test, data);
    Expr **slot;
    for (int i = expr->args.len; (slot = operand(expr, i)); i++)
        if (expr_any(*slot, test, data))
            return true;
    return false;
}

bool expr_is_window_call(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->window;
}

bool expr_reads_other_rows(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->window || expr->query;
}

bool expr_is_attribute(const Expr *expr, void *attribute)
{
    return expr->kind == EXPR_COLUMN && expr->attribute->id == ((Attribute *)attribute)->id;
}

bool expr_is_column(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind == EXPR_COLUMN;
}

bool expr_is_subquery(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->query;
}

bool expr_has_flag(const Expr *expr, void *flags)
{
    return expr->flags & *(unsigned *)flags;
}

bool expr_has(const Expr *expr, unsigned flags)
{
    return expr_any(expr, expr_has_flag, &flags);
}

Expr *expr_map(Arena *arena, const Expr *expr, ExprRewrite *map, void *data)
{
    Expr *copy = expr_copy(arena, expr), **slot;
    if (expr->window) {
        Window *window = arena_copy(arena, expr->window, sizeof *window);
        window->partition = VEC_COPY(arena, window->partition);
        window->order = VEC_COPY(arena, window->order);
        copy->window = window;
    }
    for (int i = 0; (slot = operand(copy, i)); i++)
        if (*slot && !(*slot = map(*slot, data)))
            return NULL;
    return copy;
}

typedef struct Rewriter {
    Arena *arena;
    ExprRewrite *rewrite;
    void *data;
} Rewriter;

static Expr *rewrite_node(Expr *expr, void *data)
{
    Rewriter *rewriter = data;
    Expr *replacement = rewriter->rewrite(expr, rewriter->data);
    return replacement ? replacement : expr_map(rewriter->arena, expr, rewrite_node, rewriter);
}

Expr *expr_rewrite(Arena *arena, Expr *expr, ExprRewrite *rewrite, void *data)
{
    return rewrite_node(expr, &(Rewriter){ arena, rewrite, data });
}

static uint64_t bits_of(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* Reals go by their bits, since 0 and -0 give different results. */
static bool values_equal(const Value *a, const Value *b)
{
    return a->is_null == b->is_null && a->integer == b->integer &&
           bits_of(a->real) == bits_of(b->real) && a->length == b->length &&
           (!a->length || memcmp(a->text, b->text, a->length) == 0);
}

static bool windows_alike(const Window *a, const Window *b)
{
    if (!a || !b)
        return a == b;
    return a->frame == b->frame && a->start.kind == b->start.kind && a->end.kind == b->end.kind &&
           a->partition.len == b->partition.len && a->order.len == b->order.len;
}

/* The lambdas that enclose two expressions under comparison, innermost first. */
typedef struct LambdaPair {
    const Expr *a, *b;
    const struct LambdaPair *outer;
} LambdaPair;

static bool same_column(const Attribute *a, const Attribute *b, const LambdaPair *lambdas)
{
    for (; lambdas; lambdas = lambdas->outer)
        for (int i = 0; i < lambdas->a->parameters.len; i++)
            if (lambdas->a->parameters.items[i]->id == a->id)
                return lambdas->b->parameters.items[i]->id == b->id;
    return a->id == b->id;
}

static bool equal_within(const Expr *a, const Expr *b, const LambdaPair *lambdas)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->kind != b->kind || !type_equal(a->type, b->type))
        return false;
    if (a->kind == EXPR_COLUMN)
        return same_column(a->attribute, b->attribute, lambdas);
    if (a->function != b->function || ((a->flags ^ b->flags) & ~CALL_INFIX) ||
        a->query != b->query || a->args.len != b->args.len || a->order.len != b->order.len ||
        a->parameters.len != b->parameters.len || a->cast_mode != b->cast_mode ||
        a->zone != b->zone || a->descending != b->descending || a->nulls_first != b->nulls_first ||
        !values_equal(&a->value, &b->value) || !windows_alike(a->window, b->window))
        return false;
    LambdaPair pair = { a, b, lambdas };
    Expr **slot;
    for (int i = 0; (slot = operand(a, i)); i++)
        if (!equal_within(*slot, *operand(b, i), a->kind == EXPR_LAMBDA ? &pair : lambdas))
            return false;
    return true;
}

bool expr_equal(const Expr *a, const Expr *b)
{
    return equal_within(a, b, NULL);
}

int exprs_find(Exprs exprs, const Expr *expr)
{
    for (int i = 0; i < exprs.len; i++)
        if (expr_equal(exprs.items[i], expr))
            return i;
    return -1;
}

int expr_intern(Arena *arena, Exprs *exprs, Expr *expr)
{
    int position = exprs_find(*exprs, expr);
    if (position >= 0)
        return position;
    PUSH(arena, *exprs, expr);
    return exprs->len - 1;
}
