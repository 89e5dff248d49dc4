/* web/exchange.c: reads a request's values, and sends a reply with the headers that all have. */
#include "web/exchange.h"

static const Option USUAL_HEADERS[] = {
    { "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "
      "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'" },
    { "X-Content-Type-Options", "nosniff" },
    { "X-Frame-Options", "DENY" },
    { "Referrer-Policy", "same-origin" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Cross-Origin-Opener-Policy", "same-origin" },
    { "Cache-Control", "no-store" },
};

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_text(const Exchange *exchange, const char *key)
{
    return json_string(exchange->body, key)
               ?: MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, key);
}

const char *exchange_require(const Exchange *exchange, const char *key, Error *err)
{
    return exchange_text(exchange, key)
               ?: fail(err, "BAD_REQUEST", NOWHERE, "the request has no `%s`", key);
}

int64_t exchange_number(const Exchange *exchange, const char *key)
{
    gint64 number = 0;
    g_ascii_string_to_signed(exchange_text(exchange, key) ?: "", 10, 1, INT64_MAX, &number, NULL);
    return number;
}

bool exchange_flag(const Exchange *exchange, const char *key, bool fallback)
{
    const char *text = exchange_text(exchange, key);
    return text ? name_equal(text, "true") : fallback;
}

bool exchange_names(const Exchange *exchange, const char *key, Names *names, Error *err)
{
    json_object *array = json_member(exchange->body, key);
    if (array && !json_object_is_type(array, json_type_array))
        return fail(err, "BAD_REQUEST", NOWHERE, "`%s` must be an array of strings", key);
    for (size_t i = 0; array && i < json_object_array_length(array); i++)
        PUSH(exchange->arena, *names,
             json_object_get_string(json_object_array_get_idx(array, i)) ?: "");
    return true;
}

bool exchange_options(const Exchange *exchange, const char *key, Options *options, Error *err)
{
    enum { MOST_OPTIONS = 10000 };
    json_object *object = json_member(exchange->body, key);
    if (!object)
        return true;
    if (!json_object_is_type(object, json_type_object) ||
        json_object_object_length(object) > MOST_OPTIONS)
        return fail(err, "BAD_REQUEST", NOWHERE, "`%s` must be an object of at most %d strings",
                    key, MOST_OPTIONS);
    json_object_object_foreach (object, name, value)
        PUSH(exchange->arena, *options, (Option){ name, json_object_get_string(value) ?: "" });
    return true;
}

bool reply_with(Exchange *exchange, const char *content_type, const char *content, size_t size)
{
    exchange->document = NULL;
    exchange->content_type = content_type;
    exchange->content = content;
    exchange->size = size;
    return true;
}

/* Files' names and programs' output need not be UTF-8. */
bool reply_with_json_text(Exchange *exchange, const char *json)
{
    if (!g_utf8_validate(json, -1, NULL))
        json = arena_utf8(exchange->arena, json);
    return reply_with(exchange, "application/json", json, strlen(json));
}

json_object *reply_object(Exchange *exchange)
{
    return exchange->document = OWN(exchange->arena, json_object_new_object(), json_object_put);
}

void reply_header(Exchange *exchange, const char *name, const char *value)
{
    options_set(exchange->arena, &exchange->headers, name, value);
}

void *reply_refuse(Exchange *exchange, int status, Error *err, const char *code,
                   const char *message)
{
    exchange->status = status;
    return fail(err, code, NOWHERE, "%s", message);
}

static int status_of(const Error *err)
{
    static const struct {
        const char *part_of_code;
        int status;
    } known[] = {
        { "PERMISSION", MHD_HTTP_FORBIDDEN },
        { "NOT_FOUND", MHD_HTTP_NOT_FOUND },
        { "ALREADY_", MHD_HTTP_CONFLICT },
        { "INTERNAL_ERROR", MHD_HTTP_INTERNAL_SERVER_ERROR },
        { "CATALOG_ERROR", MHD_HTTP_INTERNAL_SERVER_ERROR },
        { "IO_ERROR", MHD_HTTP_INTERNAL_SERVER_ERROR },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strstr(err->code, known[i].part_of_code))
            return known[i].status;
    return MHD_HTTP_BAD_REQUEST;
}

static void reply_with_error(Exchange *exchange, const Error *err)
{
    json_object *error = json_add_object(reply_object(exchange), "error");
    json_set_string(error, "code", err->code);
    json_set_string(error, "message", err->message);
    json_set_string(error, "place", err->place);
    json_set_string(error, "hint", err->hint);
    exchange->status = exchange->status ?: status_of(err);
}

enum MHD_Result reply_send(Exchange *exchange, const Error *err)
{
    if (err->code)
        reply_with_error(exchange, err);
    if (exchange->document)
        reply_with_json_text(exchange, json_plain_text(exchange->document));
    struct MHD_Response *response =
        MHD_create_response_from_buffer_static(exchange->size, exchange->content);
    if (!response)
        return MHD_NO;
    if (exchange->content_type)
        reply_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type);
    for (size_t i = 0; i < G_N_ELEMENTS(USUAL_HEADERS); i++)
        if (!options_get(exchange->headers, USUAL_HEADERS[i].key))
            reply_header(exchange, USUAL_HEADERS[i].key, USUAL_HEADERS[i].value);
    EACH (header, exchange->headers)
        MHD_add_response_header(response, header->key, header->value);
    int status = exchange->status ?: MHD_HTTP_OK;
    exchange->web->replies[status / 100]++;
    watch_transfer(exchange->watch, (int64_t)exchange->size);
    enum MHD_Result queued = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

void json_set_time(json_object *object, const char *key, int64_t microseconds)
{
    json_object_object_add(object, key,
                           microseconds ? json_object_new_int64(microseconds / 1000) : NULL);
}
