/* connect/translate/expression.c: the protocol's expressions. */
#include "connect/translate/translation.h"

#include "connect/types.h"
#include "connect/udf/message.h"
#include "sql/parse.h"

enum { MOST_SUBQUERIES = 10000 };

/* Takes one part of a name, and returns where it ends; NULL if its backticks are out of place. */
static const char *read_name_part(const char *at, GString *part)
{
    if (*at != '`') {
        g_string_append_len(part, at, strcspn(at, ".`"));
        return at[part->len] == '`' ? NULL : at + part->len;
    }
    for (at++; *at && (*at != '`' || at[1] == '`'); at += 1 + (*at == '`'))
        g_string_append_c(part, *at);
    return *at && (!at[1] || at[1] == '.') ? at + 1 : NULL;
}

Expr *translate_name(Arena *arena, const char *text, Error *err)
{
    Expr *name = NEW(arena, Expr, EXPR_NAME);
    g_autoptr(GString) part = g_string_new(NULL);
    for (const char *at = text;; at++) {
        const char *start = at;
        at = read_name_part(at, g_string_truncate(part, 0));
        if (!at || (at == start && *text)) {
            fail(err, "INVALID_ATTRIBUTE_NAME_SYNTAX", NOWHERE, "'%s' is not a column's name",
                 text);
            return error_hint(
                err, "Put backticks around a name with a dot in it, and double any in it.");
        }
        PUSH(arena, name->names, arena_strdup(arena, part->str));
        if (!*at)
            return name;
    }
}

bool translate_names(Request *request, const upb_StringView *texts, size_t count, Exprs *names,
                     Error *err)
{
    for (size_t i = 0; i < count; i++) {
        PUSH(request->arena, *names,
             translate_name(request->arena, request_text(request, texts[i]), err));
        if (!LAST(*names))
            return false;
    }
    return true;
}

#define FRAME(Message, message)                                                                    \
    frame_of(PB(Expression_##Message##_has_plan_id)(message),                                      \
             PB(Expression_##Message##_plan_id)(message))

static Expr *translate_attribute(Request *request,
                                 const PB(Expression_UnresolvedAttribute) * attribute, Error *err)
{
    upb_StringView text = PB(Expression_UnresolvedAttribute_unparsed_identifier)(attribute);
    Expr *name = translate_name(request->arena, request_text(request, text), err);
    if (name)
        name->frame = FRAME(UnresolvedAttribute, attribute);
    return name;
}

static Expr *translate_star(Request *request, const PB(Expression_UnresolvedStar) * message,
                            Error *err)
{
    const char *target =
        request_text(request, PB(Expression_UnresolvedStar_unparsed_target)(message));
    Expr *star = translate_name(request->arena, target, err);
    if (!star)
        return NULL;
    star->kind = EXPR_STAR;
    star->names.len--;
    star->frame = FRAME(UnresolvedStar, message);
    return star;
}

/* A pattern stands in backticks, maybe after a table's name and a dot. Other text is a name. */
static Expr *translate_regex(Request *request, const PB(Expression_UnresolvedRegex) * regex,
                             Error *err)
{
    Arena *arena = request->arena;
    const char *text = request_text(request, PB(Expression_UnresolvedRegex_col_name)(regex));
    const char *open = strchr(text, '`'), *close = strrchr(text, '`');
    if (open == close || close[1] || (open != text && open[-1] != '.'))
        return translate_name(arena, text, err);
    Expr *star =
        NEW(arena, Expr, EXPR_STAR, .name = arena_strndup(arena, open + 1, close - open - 1));
    if (open != text)
        PUSH(arena, star->names, arena_strndup(arena, text, open - text - 1));
    return star;
}

/* Where the client's arguments differ from those of SQL's function. */
static void adapt_arguments(Expr *call)
{
    Exprs *args = &call->args;
    if (expr_is_call(call, "nth_value") && args->len == 3 && LAST(*args)->kind == EXPR_LITERAL)
        call->flags |= args->items[--args->len]->value.integer ? CALL_IGNORE_NULLS : 0;
}

static Expr *call_named(Request *request, upb_StringView written)
{
    static const Option renamed[] = { { "==", "=" },
                                      { "when", "case" },
                                      { "!", "not" },
                                      { "distributed_sequence_id",
                                        "monotonically_increasing_id" } };
    const char *name = arena_lower(request->arena, request_text(request, written));
    name = options_get((Options){ (Option *)renamed, G_N_ELEMENTS(renamed) }, name) ?: name;
    Expr *call = expr_call(request->arena, name, (Exprs){ 0 });
    call->flags = g_ascii_ispunct(*name) && *name != '_' ? CALL_INFIX : 0;
    return call;
}

static Expr *translate_function(Request *request,
                                const PB(Expression_UnresolvedFunction) * function, Error *err)
{
    Expr *call = call_named(request, PB(Expression_UnresolvedFunction_function_name)(function));
    if (!EXPRESSIONS(request, PB(Expression_UnresolvedFunction_arguments), function, &call->args,
                     err))
        return NULL;
    call->flags |= PB(Expression_UnresolvedFunction_is_distinct)(function) ? CALL_DISTINCT : 0;
    adapt_arguments(call);
    return call;
}

static Expr *translate_call(Request *request, const PB(CallFunction) * function, Error *err)
{
    Expr *call = call_named(request, PB(CallFunction_function_name)(function));
    return EXPRESSIONS(request, PB(CallFunction_arguments), function, &call->args, err) ? call
                                                                                        : NULL;
}

static Expr *translate_text(Request *request, const PB(Expression_ExpressionString) * text,
                            Error *err)
{
    return parse_expression(request->arena,
                            request_text(request, PB(Expression_ExpressionString_expression)(text)),
                            err);
}

/* A node of one operand. */
static Expr *node_around(Request *request, ExprKind kind, const PB(Expression) * operand,
                         Error *err)
{
    Expr *inner = translate_expression(request, operand, err);
    return inner ? NEW(request->arena, Expr, kind, inner->span,
                       .args = VEC_OF(request->arena, Exprs, inner))
                 : NULL;
}

Expr *translate_alias(Request *request, const PB(Expression_Alias) * message, Error *err)
{
    Expr *alias = node_around(request, EXPR_ALIAS, PB(Expression_Alias_expr)(message), err);
    Names names = NAMES_OF(request, PB(Expression_Alias_name), message);
    if (!alias || !names.len)
        return alias ? fail(err, "INVALID_PLAN_INPUT", alias->span, "an alias needs a name") : NULL;
    if (names.len == 1)
        alias->name = names.items[0];
    else
        alias->names = names;
    if (PB(Expression_Alias_has_metadata)(message))
        alias->value.text = request_text(request, PB(Expression_Alias_metadata)(message));
    return alias;
}

static Expr *translate_cast(Request *request, const PB(Expression_Cast) * message, Error *err)
{
    Expr *cast = node_around(request, EXPR_CAST, PB(Expression_Cast_expr)(message), err);
    if (!cast)
        return NULL;
    const Type *type =
        PB(Expression_Cast_has_type)(message)
            ? type_from_message(request, PB(Expression_Cast_type)(message), err)
            : parse_type(request->arena,
                         request_text(request, PB(Expression_Cast_type_str)(message)), err);
    if (!type)
        return NULL;
    int mode = PB(Expression_Cast_eval_mode)(message);
    cast->type = type_nullable(request->arena, type);
    cast->cast_mode = mode == PB(Expression_Cast_EVAL_MODE_TRY)      ? CAST_TRY
                      : mode == PB(Expression_Cast_EVAL_MODE_ANSI)   ? CAST_ANSI
                      : mode == PB(Expression_Cast_EVAL_MODE_LEGACY) ? CAST_LEGACY
                                                                     : CAST_SESSION;
    return cast;
}

static Expr *translate_order(Request *request, const PB(Expression_SortOrder) * order, Error *err)
{
    Expr *sort = node_around(request, EXPR_SORT, PB(Expression_SortOrder_child)(order), err);
    if (!sort)
        return NULL;
    int nulls = PB(Expression_SortOrder_null_ordering)(order);
    sort->descending = PB(Expression_SortOrder_direction)(order) ==
                       PB(Expression_SortOrder_SORT_DIRECTION_DESCENDING);
    sort->nulls_first =
        nulls ? nulls == PB(Expression_SortOrder_SORT_NULLS_FIRST) : !sort->descending;
    while (sort->args.items[0]->kind == EXPR_SORT) /* the outer direction wins */
        sort->args = sort->args.items[0]->args;
    return sort;
}

bool translate_orders(Request *request, const PB(Expression_SortOrder) *const *messages,
                      size_t count, Exprs *order, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        PUSH(request->arena, *order, translate_order(request, messages[i], err));
        if (!LAST(*order))
            return false;
    }
    return true;
}

static Expr *translate_variable(Request *request,
                                const PB(Expression_UnresolvedNamedLambdaVariable) * variable,
                                Error *err)
{
    Names parts =
        NAMES_OF(request, PB(Expression_UnresolvedNamedLambdaVariable_name_parts), variable);
    return parts.len
               ? NEW(request->arena, Expr, EXPR_NAME, .names = parts)
               : fail(err, "INVALID_PLAN_INPUT", NOWHERE, "a lambda's parameter needs a name");
}

static Expr *translate_lambda(Request *request, const PB(Expression_LambdaFunction) * message,
                              Error *err)
{
    Expr *lambda =
        node_around(request, EXPR_LAMBDA, PB(Expression_LambdaFunction_function)(message), err);
    size_t count;
    const PB(Expression_UnresolvedNamedLambdaVariable) *const *parameters =
        PB(Expression_LambdaFunction_arguments)(message, &count);
    for (size_t i = 0; lambda && i < count; i++) {
        const Expr *name = translate_variable(request, parameters[i], err);
        if (!name)
            return NULL;
        PUSH(request->arena, lambda->names, name->names.items[0]);
    }
    return lambda;
}

/* An offset is negative for rows that precede. */
static bool translate_bound(Request *request,
                            const PB(Expression_Window_WindowFrame_FrameBoundary) * message,
                            BoundKind unbounded, FrameBound *bound, Error *err)
{
    bound->kind = unbounded;
    if (!message || PB(Expression_Window_WindowFrame_FrameBoundary_unbounded)(message))
        return true;
    bound->kind = BOUND_CURRENT_ROW;
    const PB(Expression) *value = PB(Expression_Window_WindowFrame_FrameBoundary_value)(message);
    if (!value)
        return true;
    if (!(bound->offset = translate_expression(request, value, err)))
        return false;
    Int128 *offset = &bound->offset->value.integer;
    bound->kind = *offset < 0 ? BOUND_PRECEDING : BOUND_FOLLOWING;
    *offset = ABS(*offset);
    return true;
}

static Expr *translate_window(Request *request, const PB(Expression_Window) * message, Error *err)
{
    Expr *call = translate_expression(request, PB(Expression_Window_window_function)(message), err);
    Window *window = NEW(request->arena, Window, .frame = FRAME_DEFAULT);
    if (!call ||
        !EXPRESSIONS(request, PB(Expression_Window_partition_spec), message, &window->partition,
                     err) ||
        !REPEATED(translate_orders, request, PB(Expression_Window_order_spec), message,
                  &window->order, err))
        return NULL;
    while (call->kind == EXPR_ALIAS)
        call = call->args.items[0];
    if (call->kind != EXPR_CALL || call->window)
        return fail(err, "UNSUPPORTED_EXPR_FOR_WINDOW", call->span,
                    "only an aggregate or a window function can go over a window");
    call->window = window;
    const PB(Expression_Window_WindowFrame) *frame = PB(Expression_Window_frame_spec)(message);
    if (!frame)
        return call;
    window->frame = PB(Expression_Window_WindowFrame_frame_type)(frame) ==
                            PB(Expression_Window_WindowFrame_FRAME_TYPE_ROW)
                        ? FRAME_ROWS
                        : FRAME_RANGE;
    return translate_bound(request, PB(Expression_Window_WindowFrame_lower)(frame),
                           BOUND_UNBOUNDED_PRECEDING, &window->start, err) &&
                   translate_bound(request, PB(Expression_Window_WindowFrame_upper)(frame),
                                   BOUND_UNBOUNDED_FOLLOWING, &window->end, err)
               ? call
               : NULL;
}

static Expr *translate_extraction(Request *request,
                                  const PB(Expression_UnresolvedExtractValue) * message, Error *err)
{
    const PB(Expression) *
        operands[] = { PB(Expression_UnresolvedExtractValue_child)(message),
                       PB(Expression_UnresolvedExtractValue_extraction)(message) };
    Exprs args = { 0 };
    return translate_expressions(request, operands, G_N_ELEMENTS(operands), &args, err)
               ? expr_call(request->arena, "[]", args)
               : NULL;
}

static Expr *translate_update(Request *request, const PB(Expression_UpdateFields) * update,
                              Error *err)
{
    Arena *arena = request->arena;
    const PB(Expression) *value = PB(Expression_UpdateFields_value_expression)(update);
    Expr *call =
        node_around(request, EXPR_CALL, PB(Expression_UpdateFields_struct_expression)(update), err);
    const char *text = request_text(request, PB(Expression_UpdateFields_field_name)(update));
    const Expr *path = call ? translate_name(arena, text, err) : NULL;
    if (!path || (value && !translate_expressions(request, &value, 1, &call->args, err)))
        return NULL;
    call->name = "update_fields";
    call->names = path->names;
    return call;
}

static Expr *translate_named(Request *request, const PB(NamedArgumentExpression) * message,
                             Error *err)
{
    Expr *named = node_around(request, EXPR_NAMED, PB(NamedArgumentExpression_value)(message), err);
    if (named)
        named->name = request_text(request, PB(NamedArgumentExpression_key)(message));
    return named;
}

/* Each use of a reference sees only those before it, so that none can hold itself. */
static Plan *translate_reference(Request *request, int64_t id, Error *err)
{
    Translation *translation = translation_of(request);
    if (++translation->uses > MOST_SUBQUERIES)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE,
                    "spelled out, the DataFrame has more than %d subqueries", MOST_SUBQUERIES);
    typeof(translation->references) all = translation->references;
    for (int i = all.len - 1; i >= 0; i--) {
        if (relation_frame(all.items[i]) != frame_of(true, id))
            continue;
        translation->references.len = translation->references.cap = i;
        Plan *query = translate_relation(request, all.items[i], err);
        translation->references = all;
        return query;
    }
    return fail_unsupported(err, NOWHERE, "a subquery in this method of a DataFrame");
}

static Expr *translate_table_argument(Request *request, const PB(SubqueryExpression) * message,
                                      Error *err)
{
    Expr *table =
        NEW(request->arena, Expr, EXPR_SCALAR_SUBQUERY, .name = "table",
            .query = translate_reference(request, PB(SubqueryExpression_plan_id)(message), err));
    const PB(SubqueryExpression_TableArgOptions) *options =
        PB(SubqueryExpression_table_arg_options)(message);
    bool translated =
        table->query &&
        (!options ||
         (EXPRESSIONS(request, PB(SubqueryExpression_TableArgOptions_partition_spec), options,
                      &table->args, err) &&
          REPEATED(translate_orders, request, PB(SubqueryExpression_TableArgOptions_order_spec),
                   options, &table->order, err)));
    return translated ? table : NULL;
}

static Expr *translate_subquery(Request *request, const PB(SubqueryExpression) * message,
                                Error *err)
{
    int type = PB(SubqueryExpression_subquery_type)(message);
    if (type == PB(SubqueryExpression_SUBQUERY_TYPE_TABLE_ARG))
        return translate_table_argument(request, message, err);
    Expr *subquery =
        NEW(request->arena, Expr,
            type == PB(SubqueryExpression_SUBQUERY_TYPE_EXISTS) ? EXPR_EXISTS
            : type == PB(SubqueryExpression_SUBQUERY_TYPE_IN)   ? EXPR_IN_SUBQUERY
                                                                : EXPR_SCALAR_SUBQUERY,
            .query = translate_reference(request, PB(SubqueryExpression_plan_id)(message), err));
    return subquery->query && EXPRESSIONS(request, PB(SubqueryExpression_in_subquery_values),
                                          message, &subquery->args, err)
               ? subquery
               : NULL;
}

#define EXPRESSION(field, translate)                                                               \
    case PB(Expression_expr_type_##field):                                                         \
        return translate(request, PB(Expression_##field)(expression), err)

static Expr *translate_by_kind(Request *request, const PB(Expression) * expression, Error *err)
{
    switch (PB(Expression_expr_type_case)(expression)) {
        EXPRESSION(literal, translate_literal);
        EXPRESSION(unresolved_attribute, translate_attribute);
        EXPRESSION(unresolved_star, translate_star);
        EXPRESSION(unresolved_regex, translate_regex);
        EXPRESSION(unresolved_function, translate_function);
        EXPRESSION(call_function, translate_call);
        EXPRESSION(expression_string, translate_text);
        EXPRESSION(alias, translate_alias);
        EXPRESSION(cast, translate_cast);
        EXPRESSION(sort_order, translate_order);
        EXPRESSION(lambda_function, translate_lambda);
        EXPRESSION(unresolved_named_lambda_variable, translate_variable);
        EXPRESSION(window, translate_window);
        EXPRESSION(unresolved_extract_value, translate_extraction);
        EXPRESSION(update_fields, translate_update);
        EXPRESSION(named_argument_expression, translate_named);
        EXPRESSION(common_inline_user_defined_function, translate_udf);
        EXPRESSION(subquery_expression, translate_subquery);
    default:
        return request_refuse("Expression", PB(Expression_expr_type_case)(expression), err);
    }
}

static Span origin_of(Request *request, const PB(Expression) * expression)
{
    const PB(ExpressionCommon) *common = PB(Expression_common)(expression);
    const PB(Origin) *origin = common ? PB(ExpressionCommon_origin)(common) : NULL;
    const PB(PythonOrigin) *python = origin ? PB(Origin_python_origin)(origin) : NULL;
    return python ? translate_call_site(request,
                                        request_text(request, PB(PythonOrigin_call_site)(python)))
                  : NOWHERE;
}

Expr *translate_expression(Request *request, const PB(Expression) * expression, Error *err)
{
    if (!expression)
        return fail(err, "INVALID_PLAN_INPUT", NOWHERE, "an expression is missing");
    Span origin = origin_of(request, expression);
    Expr *expr = translate_by_kind(request, expression, err);
    if (!expr)
        return error_locate(err, origin);
    if (origin.source)
        expr->span = origin;
    for (int i = 0; !expr->span.source && i < expr->args.len; i++)
        expr->span = expr->args.items[i]->span;
    return expr;
}

bool translate_expressions(Request *request, const PB(Expression) *const *messages, size_t count,
                           Exprs *exprs, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        PUSH(request->arena, *exprs, translate_expression(request, messages[i], err));
        if (!LAST(*exprs))
            return false;
    }
    return true;
}
