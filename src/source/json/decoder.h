/* source/json/decoder.h: one JSON value into columns, or into the shape being inferred.
 * The functions return the place after the value, or NULL if its syntax is broken. */
#pragma once
#include "source/json/lexer.h"
#include "source/rows.h"

typedef struct JsonDecoder JsonDecoder;

/* Decodes into rows->root. Strings may point into the lexer's text. */
JsonDecoder *json_decoder_new(Arena *arena, Rows *rows, JsonLexer *lexer);

/* Appends a row for the object at `at`. */
const char *json_decode_record(JsonDecoder *decoder, const char *at);
/* Appends a row whose first column is the value at `at`. */
const char *json_decode_column(JsonDecoder *decoder, const char *at);
/* Call it when lexer->multi_line changes. */
void json_decoder_forget(JsonDecoder *decoder);

/* Adds the value at `at` to the shape, unless it is broken. `arrival` dates new fields. */
const char *json_describe(JsonLexer *lexer, const ReadOptions *options, const char *at,
                          Shape *shape, int64_t arrival);
/* The type that inference gives a scalar. */
Guess json_guess(const ReadOptions *options, const JsonScalar *scalar);
