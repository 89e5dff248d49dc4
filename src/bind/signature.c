#include "bind/signature.h"

#include "base/number.h"
#include "bind/coerce.h"
#include "sql/parse.h"

typedef struct Parameter {
    const char *name;
    Names words; /* the types and families that it takes */
    const char *fallback;
    bool constant, optional, repeated, strict;
} Parameter;
typedef VEC(Parameter) Parameters;

/* Splits at each separator that is outside brackets and quotes. */
static Names split(Arena *arena, const char *text, char separator)
{
    Names parts = { 0 };
    int depth = 0;
    bool quoted = false;
    for (const char *at = text, *start = text; *text; at++) {
        quoted ^= *at == '\'';
        if (!quoted)
            depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (!*at || (*at == separator && !quoted && !depth)) {
            PUSH(arena, parts, g_strstrip(arena_strndup(arena, start, at - start)));
            start = at + 1;
        }
        if (!*at)
            break;
    }
    return parts;
}

static bool cut_suffix(char *text, const char *suffix)
{
    bool found = g_str_has_suffix(text, suffix);
    if (found)
        text[strlen(text) - strlen(suffix)] = '\0';
    return found;
}

static bool cut_const(char **text)
{
    bool found = g_str_has_prefix(*text, "const ");
    *text += found ? strlen("const ") : 0;
    return found;
}

static Parameter read_parameter(Arena *arena, const char *notation)
{
    Names sides = split(arena, notation, '=');
    Parameter parameter = { .fallback = sides.len > 1 ? sides.items[1] : NULL };
    char *text = arena_strdup(arena, sides.items[0]);
    parameter.constant = cut_const(&text);
    size_t name_length = strcspn(text, ":<");
    if (text[name_length] == ':') {
        parameter.name = arena_strndup(arena, text, name_length);
        text += name_length + 1;
        parameter.constant |= cut_const(&text);
    }
    parameter.repeated = cut_suffix(text, "...");
    parameter.optional = cut_suffix(text, "?") || parameter.repeated || parameter.fallback;
    parameter.strict = cut_suffix(text, "!");
    parameter.words = split(arena, text, '|');
    return parameter;
}

static Parameters read_parameters(Arena *arena, const Function *row)
{
    Names notations = split(arena, row->args ? row->args : "any...", ',');
    Parameters parameters = { 0 };
    EACH (notation, notations)
        PUSH(arena, parameters, read_parameter(arena, *notation));
    return parameters;
}

/* The kind of that name, or T_KIND_COUNT. */
static TypeKind kind_named(const char *word)
{
    static const char *const names[T_KIND_COUNT] = {
        "void",          "boolean",   "tinyint",    "smallint", "int",     "bigint",   "decimal",
        "float",         "double",    "string",     "binary",   "variant", "calendar", "date",
        "timestamp_ntz", "timestamp", "year_month", "day_time", "array",   "map",      "struct",
    };
    TypeKind kind = 0;
    while (kind < T_KIND_COUNT && strcmp(names[kind], word) != 0)
        kind++;
    return kind;
}

static const Type *type_named(Arena *arena, const char *word)
{
    TypeKind kind = kind_named(word);
    if (kind != T_KIND_COUNT)
        return type_of(kind);
    g_auto(Error) err = { 0 };
    const Type *type = parse_type(arena, word, &err);
    if (!type)
        g_error("the function table names the type %s: %s", word, err.message);
    return type;
}

/* The type in which a parameter of that word takes a value of `type`, or NULL if it does not. */
static const Type *taken_as(Binder *binder, const char *word, const Type *type)
{
    Arena *arena = binder->arena;
    TypeKind kind = kind_named(word);
    bool is_void = type->kind == T_VOID, is_loose = is_void || type->kind == T_STRING;
    if (kind == type->kind || strcmp(word, "any") == 0 || strcmp(word, "T") == 0)
        return type;
    if (strcmp(word, "lambda") == 0 || kind == T_STRUCT)
        return NULL;
    if (strcmp(word, "numeric") == 0)
        return type_is_numeric(type) ? type : is_loose ? type_of(T_DOUBLE) : NULL;
    if (strcmp(word, "integral") == 0)
        return type_is_integral(type) ? type : is_loose ? type_of(is_void ? T_INT : T_LONG) : NULL;
    if (kind == T_DECIMAL)
        return type_is_numeric(type) || is_loose ? coerce_decimal_for(arena, type) : NULL;
    if (kind == T_ARRAY)
        return is_void ? type_array(arena, type) : NULL;
    if (kind == T_MAP)
        return is_void ? type_map(arena, type, type) : NULL;
    const Type *wanted = type_named(arena, word);
    return coerce_is_implicit(binder, type, wanted) ? wanted : NULL;
}

static bool needs_no_conversion(const Type *from, const Type *to)
{
    if (from->kind == T_VOID)
        return !type_is_nested(to);
    return from->kind == to->kind ||
           (type_is_integral(from) && type_is_integral(to) && from->kind < to->kind);
}

/* Also sets *target, unless the argument is a lambda. */
static Fit fit_argument(Binder *binder, const Parameter *parameter, const Expr *arg,
                        const Type **target)
{
    *target = NULL;
    if (arg->kind == EXPR_LAMBDA)
        return names_find(parameter->words, "lambda") >= 0 ? FIT_EXACT : FIT_WRONG_TYPES;
    EACH (word, parameter->words) {
        const Type *type = taken_as(binder, *word, arg->type);
        if (type && parameter->strict && !needs_no_conversion(arg->type, type))
            continue;
        bool is_exact = type && type_equal(type, arg->type);
        if (is_exact || !*target)
            *target = type;
        if (is_exact)
            return FIT_EXACT;
    }
    return *target ? FIT_COERCED : FIT_WRONG_TYPES;
}

static const Parameter *parameter_at(Parameters parameters, int index)
{
    return &parameters.items[MIN(index, parameters.len - 1)];
}

static Expr *default_value(Arena *arena, const char *text)
{
    int64_t integer;
    double real;
    if (*text == '\'')
        return expr_string(arena, arena_strndup(arena, text + 1, strlen(text) - 2));
    if (number_parse_long(text, strlen(text), &integer))
        return expr_integer(arena, type_of(integer == (int32_t)integer ? T_INT : T_LONG), integer);
    if (number_parse_double(text, strlen(text), &real))
        return expr_real(arena, type_of(T_DOUBLE), real);
    return name_equal(text, "null") ? expr_null(arena, type_of(T_VOID))
                                    : expr_boolean(arena, name_equal(text, "true"));
}

static bool wrong_count(const Expr *call, Parameters parameters, Error *err)
{
    int least = 0;
    EACH (parameter, parameters)
        least += !parameter->optional;
    g_autoptr(GString) wanted = g_string_new(NULL);
    g_string_printf(wanted, "%d", least);
    if (parameters.len && LAST(parameters).repeated)
        g_string_append(wanted, " or more");
    else if (parameters.len > least)
        g_string_append_printf(wanted, " to %d", parameters.len);
    return fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", call->span,
                "`%s` takes %s argument%s, not %d", call->name, wanted->str,
                strcmp(wanted->str, "1") == 0 ? "" : "s", call->args.len);
}

static int find_parameter(Parameters parameters, const char *name)
{
    for (int i = 0; i < parameters.len; i++)
        if (parameters.items[i].name && name_equal(parameters.items[i].name, name))
            return i;
    return -1;
}

/* Sets *ordered to the arguments in the order of the parameters, with the defaults. */
static bool arrange(Arena *arena, Parameters parameters, const Expr *call, Exprs *ordered,
                    Error *err)
{
    if (call->args.len > parameters.len && !(parameters.len && LAST(parameters).repeated))
        return wrong_count(call, parameters, err);
    int room = MAX(call->args.len, parameters.len), count = 0;
    Expr **slots = NEW_ARRAY(arena, Expr *, room);
    for (int i = 0; i < call->args.len; i++) {
        Expr *arg = call->args.items[i];
        int slot = arg->kind == EXPR_NAMED ? find_parameter(parameters, arg->name) : i;
        if (slot < 0)
            return fail(err, "UNRECOGNIZED_PARAMETER_NAME", arg->span,
                        "`%s` has no parameter named `%s`", call->name, arg->name);
        if (slots[slot])
            return fail(err, "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", arg->span,
                        "a parameter of `%s` is given twice", call->name);
        slots[slot] = arg->kind == EXPR_NAMED ? arg->args.items[0] : arg;
    }
    for (int i = 0; i < room; i++) {
        const Parameter *parameter = parameter_at(parameters, i);
        if (!slots[i] && parameter->fallback)
            slots[i] = default_value(arena, parameter->fallback);
        if (slots[i] ? count++ < i : !parameter->optional)
            return wrong_count(call, parameters, err);
    }
    *ordered = (Exprs){ slots, count, count };
    return true;
}

Fit signature_fit(Binder *binder, const Function *row, const Expr *call)
{
    Parameters parameters = read_parameters(binder->arena, row);
    g_auto(Error) ignored = { 0 };
    Exprs args = { 0 };
    if (!arrange(binder->arena, parameters, call, &args, &ignored))
        return FIT_WRONG_COUNT;
    Fit worst = FIT_EXACT;
    for (int i = 0; i < args.len; i++) {
        const Type *target;
        Fit fit = fit_argument(binder, parameter_at(parameters, i), args.items[i], &target);
        worst = MIN(worst, fit);
    }
    return worst;
}

static bool coerce_argument(Binder *binder, Expr *call, int index, const Parameter *parameter,
                            Error *err)
{
    Arena *arena = binder->arena;
    Expr **arg = &call->args.items[index];
    const Type *target;
    if (fit_argument(binder, parameter, *arg, &target) == FIT_WRONG_TYPES)
        return function_mismatch(
            binder, call, "UNEXPECTED_INPUT_TYPE", err, "argument %d must be %s, not %s", index + 1,
            names_join(arena, parameter->words, " or "),
            (*arg)->kind == EXPR_LAMBDA ? "a lambda" : type_name(arena, (*arg)->type));
    if (target && !type_equal(target, (*arg)->type))
        *arg = cast_to(binder, *arg, target, CAST_SESSION, err);
    if (*arg && parameter->constant && (*arg)->kind != EXPR_LITERAL)
        *arg = bind_constant(
            binder, *arg, arena_printf(arena, "argument %d of `%s`", index + 1, call->name), err);
    return *arg;
}

bool function_coerce_arg(Binder *binder, Expr *call, int index, const char *parameter, Error *err)
{
    Parameter read = read_parameter(binder->arena, parameter);
    return coerce_argument(binder, call, index, &read, err);
}

static bool is_generic(const Parameter *parameter)
{
    return strcmp(parameter->words.items[0], "T") == 0;
}

/* Returns the type that T stands for. */
static const Type *coerce_generic(Binder *binder, Parameters parameters, Expr *call, Error *err)
{
    Exprs generic = { 0 };
    for (int i = 0; i < call->args.len; i++)
        if (is_generic(parameter_at(parameters, i)))
            PUSH(binder->arena, generic, call->args.items[i]);
    const Type *type = coerce_all(binder, generic, call->name, err);
    for (int i = 0, next = 0; next < generic.len; i++)
        if (is_generic(parameter_at(parameters, i)))
            call->args.items[i] = generic.items[next++];
    return type;
}

bool signature_apply(Binder *binder, const Function *row, Expr *call, Error *err)
{
    Parameters parameters = read_parameters(binder->arena, row);
    if (!arrange(binder->arena, parameters, call, &call->args, err))
        return false;
    for (int i = 0; i < call->args.len; i++)
        if (!coerce_argument(binder, call, i, parameter_at(parameters, i), err))
            return false;
    const Type *generic = coerce_generic(binder, parameters, call, err);
    if (generic && row->result)
        call->type = row->result[0] == '$'           ? call->args.items[row->result[1] - '1']->type
                     : strcmp(row->result, "T") == 0 ? generic
                                                     : type_named(binder->arena, row->result);
    return generic;
}
