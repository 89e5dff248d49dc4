/* web/exchange.h: one request and its reply, as the code behind each path sees them. */
#pragma once
#include "base/json.h"
#include "web/server.h"
#include "web/watchdog.h"

#include <microhttpd.h>
#include <stdatomic.h>

enum { STATUS_CLASSES = 6 };

struct Web {
    WebOptions options;
    int port;
    int64_t query_seconds;
    Watchdog *watchdog;
    struct SignIns *sign_ins;
    struct Histories *histories;
    struct Definitions *definitions;
    int64_t started; /* microseconds since 1970 */
    atomic_int_least64_t replies[STATUS_CLASSES], queries, failed_queries, query_microseconds;
};

typedef struct Exchange {
    Arena *arena;
    Web *web;
    struct MHD_Connection *connection;
    Watch *watch;
    const char *path;
    Session *session;      /* NULL until the user is known */
    json_object *body;     /* of a POST */
    struct Upload *upload; /* of a PUT */

    /* The reply: */
    int status;            /* 0 until something chooses it */
    json_object *document; /* or else: */
    const char *content_type, *content;
    size_t size;
    Options headers;
} Exchange;

/* Fills in the reply, or fails, which replies with the error. */
typedef bool Handler(Exchange *exchange, Error *err);

/* A request's header, or NULL. */
const char *exchange_header(const Exchange *exchange, const char *name);
/* A member of the body, else a parameter in the URL, as text; NULL if there is neither. */
const char *exchange_text(const Exchange *exchange, const char *key);
[[nodiscard]] const char *exchange_require(const Exchange *exchange, const char *key, Error *err);
/* 0 unless it is a positive whole number. */
int64_t exchange_number(const Exchange *exchange, const char *key);
bool exchange_flag(const Exchange *exchange, const char *key, bool fallback);
/* A member of the body that is an array of strings, or an object of them. It may be missing. */
[[nodiscard]] bool exchange_names(const Exchange *exchange, const char *key, Names *names,
                                  Error *err);
[[nodiscard]] bool exchange_options(const Exchange *exchange, const char *key, Options *options,
                                    Error *err);

/* The content must last as long as the exchange. Returns true. */
bool reply_with(Exchange *exchange, const char *content_type, const char *content, size_t size);
bool reply_with_json_text(Exchange *exchange, const char *json);
/* Makes the reply a JSON object, to which the caller adds. */
json_object *reply_object(Exchange *exchange);
void reply_header(Exchange *exchange, const char *name, const char *value);
/* Fails with that HTTP status. */
void *reply_refuse(Exchange *exchange, int status, Error *err, const char *code,
                   const char *message);
/* Sends the reply, or the error if it is set. */
enum MHD_Result reply_send(Exchange *exchange, const Error *err);

/* As milliseconds since 1970, which JavaScript holds exactly; null for 0. */
void json_set_time(json_object *object, const char *key, int64_t microseconds);

/* Loops with `item` as each element of a JSON array, which may be NULL. */
#define EACH_JSON(item, array)                                                                     \
    for (json_object *item = NULL, **at_##item = json_items(array),                                \
                     **end_##item = at_##item ? at_##item + json_object_array_length(array)        \
                                              : NULL;                                              \
         at_##item != end_##item && (item = *at_##item); at_##item++)

static inline json_object **json_items(const json_object *array)
{
    return array ? (json_object **)json_object_get_array(array)->array : NULL;
}
