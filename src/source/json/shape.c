/* Infers the types of JSON values as Spark does. */
#include "source/json/decoder.h"

typedef struct Describer {
    JsonLexer *lexer;
    const ReadOptions *options;
    int64_t arrival;
} Describer;

static Guess guess_string(const ReadOptions *options, const JsonScalar *scalar)
{
    double real;
    if (!scalar->length)
        return (Guess){ T_VOID };
    if (options->json.prefer_decimal && number_parse_double(scalar->text, scalar->length, &real)) {
        Guess decimal = scalar_guess_decimal(scalar->text, scalar->length);
        if (decimal.kind == T_DECIMAL)
            return decimal;
    }
    return options->json.infer_timestamp
               ? scalar_guess_timestamp(options, scalar->text, scalar->length)
               : (Guess){ T_STRING };
}

Guess json_guess(const ReadOptions *options, const JsonScalar *scalar)
{
    int64_t integer;
    if (scalar->kind == JSON_NULL)
        return (Guess){ T_VOID };
    if (scalar->kind == JSON_STRING)
        return guess_string(options, scalar);
    if (options->json.primitives_as_string)
        return (Guess){ T_STRING };
    if (scalar->kind == JSON_BOOLEAN)
        return (Guess){ T_BOOLEAN };
    if (scalar->kind == JSON_INTEGER && number_parse_long(scalar->text, scalar->length, &integer))
        return (Guess){ T_LONG };
    if (scalar->kind == JSON_INTEGER ||
        (scalar->kind == JSON_FRACTION && options->json.prefer_decimal))
        return scalar_guess_decimal(scalar->text, scalar->length);
    return (Guess){ T_DOUBLE };
}

/* The value is known to be well formed. */
static const char *describe(const Describer *describer, const char *at, Shape *shape)
{
    JsonLexer *lexer = describer->lexer;
    if (!shape || shape->guess.kind == T_STRING)
        return json_skip(lexer, at, 0);
    if (*at != '{' && *at != '[') {
        JsonScalar scalar;
        at = json_scalar(lexer, at, &scalar);
        shape_add(shape, json_guess(describer->options, &scalar));
        return at;
    }
    bool object = *at == '{', more;
    shape_add(shape, (Guess){ object ? T_STRUCT : T_ARRAY });
    for (bool first = true;
         (at = json_next_item(lexer, at, object ? '}' : ']', first, &more)) && more;
         first = false) {
        if (object)
            at = json_key(lexer, at);
        Shape *item =
            object ? shape_field(shape, lexer->key->str, describer->arrival) : shape_element(shape);
        if (item && !describer->options->infer_types)
            shape_add(item, (Guess){ T_STRING });
        at = describe(describer, at, item);
    }
    return at;
}

const char *json_describe(JsonLexer *lexer, const ReadOptions *options, const char *at,
                          Shape *shape, int64_t arrival)
{
    return json_skip(lexer, at, 0) ? describe(&(Describer){ lexer, options, arrival }, at, shape)
                                   : NULL;
}
