/* A step is STEP and its parts, with PART between them: `get` or `put` and a field; `cast` and a
 * type; or a function and its arguments, of which `_` is the value and the others are constants. */
#include "bind/forms.h"

#include "bind/fields.h"
#include "sql/parse.h"

#define STEP "\x1e"
#define PART "\x1f"

static bool is_among(const Expr *call, const char *const *names)
{
    return call->name && g_strv_contains(names, call->name);
}

static bool is_exact(const Type *type)
{
    return type_is_integral(type) || type->kind == T_STRING || type->kind == T_BINARY;
}

static const char *cast_step(Arena *arena, const Expr *call)
{
    const Type *from = call->args.items[0]->type, *to = call->type;
    if (type_is_nested(from) || type_equal(from, to))
        return from->kind == to->kind ? "" : NULL;
    bool keeps =
        to->kind == T_STRING || ((is_exact(from) || (from->kind == T_DECIMAL && !from->scale)) &&
                                 (is_exact(to) || to->kind == T_DECIMAL || to->kind == T_DOUBLE));
    return keeps ? arena_printf(arena, STEP "cast" PART "%s", type_name(arena, to)) : NULL;
}

static const char *function_step(Arena *arena, const Expr *call, int argument)
{
    GString *step = g_string_append(g_string_append(arena_string(arena), STEP), call->name);
    for (int i = 0; i < call->args.len; i++) {
        const Expr *arg = call->args.items[i];
        bool is_constant = arg->kind == EXPR_LITERAL && !arg->value.is_null;
        if (i == argument && !type_is_nested(arg->type))
            g_string_append(step, PART "_");
        else if (is_constant && arg->type->kind == T_INT)
            g_string_append_printf(step, PART "i%d", (int)arg->value.integer);
        else if (is_constant && arg->type->kind == T_STRING &&
                 !strpbrk(arg->value.text, FORM_SEPARATOR STEP PART))
            g_string_append_printf(step, PART "s%s", arg->value.text);
        else
            return NULL;
    }
    return step->str;
}

const char *form_step(Arena *arena, const Expr *call, int argument)
{
    static const char *const choosing[] = { "coalesce", "nvl", "ifnull", NULL };
    static const char *const keeping[] = { "lower",  "lcase",   "upper",     "ucase", "trim",
                                           "btrim",  "ltrim",   "rtrim",     "md5",   "sha",
                                           "sha1",   "sha2",    "xxhash64",  "hex",   "base64",
                                           "concat", "reverse", "concat_ws", NULL };
    if (call->kind != EXPR_CALL || call->window)
        return NULL;
    bool is_result = argument % 2 || argument == call->args.len - 1;
    if (is_among(call, choosing) || (expr_is_call(call, "case") && is_result) ||
        (expr_is_call(call, "if") && argument) || (expr_is_call(call, "nullif") && !argument))
        return "";
    if (expr_is_call(call, "cast"))
        return cast_step(arena, call);
    if (expr_is_call(call, "struct"))
        return arena_printf(arena, STEP "put" PART "%s", call->type->fields.items[argument].name);
    if (field_name(call))
        return argument ? NULL : arena_printf(arena, STEP "get" PART "%s", field_name(call));
    return is_among(call, keeping) ? function_step(arena, call, argument) : NULL;
}

static Expr *compute(Binder *binder, char **parts, Expr *value, Error *err)
{
    Arena *arena = binder->arena;
    Expr *call = expr_call(arena, parts[0], (Exprs){ 0 });
    if (g_str_equal(parts[0], "cast")) {
        const Type *type = parse_type(arena, parts[1], err);
        call = type ? expr_cast(arena, value, type, CAST_TRY) : NULL;
    }
    for (char **part = parts + 1; call && call->kind == EXPR_CALL && *part; part++)
        PUSH(arena, call->args,
             **part == '_' ? value
             : **part == 'i'
                 ? expr_integer(arena, type_of(T_INT), g_ascii_strtoll(*part + 1, NULL, 10))
                 : expr_string(arena, *part + 1));
    call = call ? bind_expression(binder, NULL, call, err) : NULL;
    return call ? bind_constant(binder, call, "a key", err) : NULL;
}

static bool apply_step(Binder *binder, char **parts, PlacedValue *placed)
{
    Names fields = placed->fields;
    if (!parts[0] || !parts[1])
        return false;
    if (g_str_equal(parts[0], "put")) {
        placed->fields = VEC_OF(binder->arena, Names, parts[1]);
        PUSH_ALL(binder->arena, placed->fields, fields);
        return true;
    }
    if (g_str_equal(parts[0], "get")) {
        if (!fields.len || !name_equal(fields.items[0], parts[1]))
            return false;
        placed->fields = (Names){ fields.items + 1, fields.len - 1 };
        return true;
    }
    g_auto(Error) unsuited = { 0 };
    return !fields.len && (placed->value = compute(binder, parts, placed->value, &unsuited)) &&
           !placed->value->value.is_null;
}

bool form_apply(Binder *binder, const char *form, PlacedValue *placed)
{
    char **steps = OWN(binder->arena, g_strsplit(form, STEP, -1), g_strfreev);
    for (char **step = steps + (*steps != NULL); *step; step++)
        if (!apply_step(binder, OWN(binder->arena, g_strsplit(*step, PART, -1), g_strfreev),
                        placed))
            return false;
    return true;
}
