/* Functions between JSON or CSV text and values with a schema. Their options are a constant map;
 * a bound call has them after its first argument, as literals: key, value, key, value. */
#include "base/csv_text.h"
#include "bind/coerce.h"
#include "bind/functions/bytes.h"
#include "delta/schema.h"
#include "source/record.h"
#include "sql/parse.h"

/* Replaces all but the first argument by the options in argument `arg`, if there is one. */
static bool spell_out_options(Binder *binder, Expr *call, int arg, Error *err)
{
    const Expr *map = arg < call->args.len ? call->args.items[arg] : NULL;
    call->args.len = 1;
    if (map && !expr_is_call(map, "map"))
        return fail(err, "INVALID_OPTIONS.NON_MAP_FUNCTION", call->span,
                    "the options must be written as map('key', 'value', ...)");
    for (int i = 0; map && i < map->args.len; i++) {
        Expr *text = map->args.items[i];
        if (text->type->kind == T_STRING && !(text = bind_constant(binder, text, "an option", err)))
            return false;
        if (!literal_text(text))
            return fail(err, "INVALID_OPTIONS.NON_STRING_TYPE", call->span,
                        "the options' keys and values must be strings");
        PUSH(binder->arena, call->args, text);
    }
    return true;
}

static Options options_of(Arena *arena, const Expr *call)
{
    Options options = { 0 };
    for (int i = 1; i < call->args.len; i += 2)
        options_set(arena, &options, call->args.items[i]->value.text,
                    call->args.items[i + 1]->value.text);
    return options;
}

static const RecordFormat *format_of(Arena *arena, const Expr *call, GTimeZone *zone, Error *err)
{
    return record_format_new(arena, call->function->variant, call->type, options_of(arena, call),
                             zone, call->span, err);
}

static void start_parser(KernelCall *call)
{
    const RecordFormat *format = format_of(call->arena, call->expr, call->zone, &call->error);
    call->state = format ? record_parser_new(call->arena, format) : NULL;
}

static void tell_dropped(void *call, const char *text, size_t length, const char *reason)
{
    kernel_tell_undecodable(call, (Bytes){ text, length }, reason);
}

/* The parser's own column becomes the result, so that nothing is copied. */
static void parse_batch(KernelCall *call)
{
    Column *values =
        record_parse(call->state, call->args, call->rows, tell_dropped, call, &call->error);
    if (values)
        call->result = values;
    else
        error_prefix(&call->error, "%s: ", call->expr->name);
}

static Expr *resolve_parse(Binder *binder, Expr *call, Error *err)
{
    const char *schema = literal_text(call->args.items[1]);
    if (!schema)
        return fail(err, "INVALID_SCHEMA.NON_STRING_LITERAL", call->span, "the schema is NULL");
    call->type = schema[strspn(schema, " \t\r\n")] == '{'
                     ? delta_schema_from_json(binder->arena, schema, err)
                     : parse_schema(binder->arena, schema, err);
    return call->type && spell_out_options(binder, call, 2, err) &&
                   format_of(binder->arena, call, binder->session->zone, err)
               ? call
               : NULL;
}

static Expr *resolve_schema_of(Binder *binder, Expr *call, Error *err)
{
    const Value *text = &call->args.items[0]->value;
    if (text->is_null)
        return function_mismatch(binder, call, "UNEXPECTED_NULL", err, "the text must not be NULL");
    if (!spell_out_options(binder, call, 1, err))
        return NULL;
    const Type *type =
        record_infer(binder->arena, call->function->variant, text->text, text->length,
                     options_of(binder->arena, call), binder->session->zone, call->span, err);
    return type ? expr_string(binder->arena, type_sql(binder->arena, type)) : NULL;
}

/* A JsonStyle or a CsvStyle. */
static void *style_of(Arena *arena, const Expr *call, GTimeZone *zone, Error *err)
{
    Options options = options_of(arena, call), unknown = { 0 };
    JsonStyle *json = NEW(arena, JsonStyle, .zone = zone);
    void *style = call->function->variant == RECORD_CSV
                      ? csv_style_new(arena, options, zone, &unknown, err)
                  : json_style_read(arena, options, json, &unknown, err) ? (void *)json
                                                                         : NULL;
    if (!style)
        return error_locate(err, call->span);
    return unknown.len ? fail_unsupported(err, call->span,
                                          arena_printf(arena, "the option %s of %s",
                                                       unknown.items->key, call->name))
                       : style;
}

static void start_style(KernelCall *call)
{
    call->state = style_of(call->arena, call->expr, call->zone, &call->error);
}

static void to_json_row(KernelCall *call, int64_t row)
{
    json_append_value(call->buffer, call->args, row, call->state);
    kernel_append_buffer(call);
}

static void to_csv_row(KernelCall *call, int64_t row)
{
    csv_append_row(call->buffer, call->args->children, call->args->type->fields.len, row,
                   call->state);
    kernel_append_buffer(call);
}

static Expr *resolve_to_text(Binder *binder, Expr *call, Error *err)
{
    const Type *type = call->args.items[0]->type;
    if (call->function->variant == RECORD_CSV &&
        (type->kind != T_STRUCT || type_contains(type, T_VARIANT)))
        return function_mismatch(binder, call, "UNSUPPORTED_INPUT_TYPE", err,
                                 "it takes a struct without a VARIANT");
    if (!type_is_nested(type) && type->kind != T_VARIANT && type->kind != T_VOID)
        return function_mismatch(binder, call, "INVALID_JSON_SCHEMA", err,
                                 "it takes a struct, an array, a map or a VARIANT");
    return spell_out_options(binder, call, 1, err) &&
                   style_of(binder->arena, call, binder->session->zone, err)
               ? call
               : NULL;
}

const Function json_functions[] = {
    { "from_json", "string!, const string, map?", NULL, FN_RAISES, resolve_parse,
      .batch = parse_batch, .setup = start_parser, .variant = RECORD_JSON,
      .doc = "A value of a schema, from JSON." },
    { "from_csv", "string!, const string, map?", NULL, FN_RAISES, resolve_parse,
      .batch = parse_batch, .setup = start_parser, .variant = RECORD_CSV,
      .doc = "A struct of a schema, from CSV." },
    { "schema_of_json", "const string!, map?", .resolve = resolve_schema_of, .variant = RECORD_JSON,
      .doc = "The schema of a sample of JSON." },
    { "schema_of_csv", "const string, map?", .resolve = resolve_schema_of, .variant = RECORD_CSV,
      .doc = "The schema of a sample of CSV." },
    { "to_json", "any, map?", "string", .resolve = resolve_to_text, .row = to_json_row,
      .variant = RECORD_JSON, .setup = start_style,
      .doc = "A struct, an array, a map or a VARIANT as JSON." },
    { "to_csv", "any, map?", "string", .resolve = resolve_to_text, .row = to_csv_row,
      .setup = start_style, .variant = RECORD_CSV, .doc = "A struct as a line of CSV." },
    { 0 },
};
