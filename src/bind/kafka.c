/* Binding Kafka checks its options, and contacts no broker. */
#include "bind/kafka.h"

#include "bind/access.h"
#include "bind/clauses.h"
#include "bind/stand_ins.h"
#include "catalog/paths.h"
#include "source/kafka_source.h"

bool bind_kafka_options(Arena *arena, const Session *session, Options *options, Error *err)
{
    if (!access_require_owner(session, "reach Kafka", err))
        return false;
    *options = VEC_COPY(arena, *options);
    EACH (option, *options) {
        if (name_equal(option->key, "bootstrapServers"))
            option->key = KAFKA_SERVERS;
        if (option->value && g_str_has_suffix(arena_lower(arena, option->key), "store.location") &&
            !(option->value =
                  catalog_resolve_path(arena, session->catalog, session->conf, option->value, err)))
            return false;
    }
    return true;
}

bool bind_kafka_function(Binder *binder, const Plan *call, Plan **found, Error *err)
{
    if (strcmp(call->name, "read_kafka") != 0)
        return true;
    Arena *arena = binder->arena;
    Options options = { 0 };
    if (!bind_named_options(binder, call, "subscribe => 'payments'", &options, err))
        return false;
    KafkaSource *source = bind_kafka_options(arena, binder->session, &options, err)
                              ? kafka_source_new(arena, options, call->streaming, call->span, err)
                              : NULL;
    const StandIns *stand_ins = binder->session->stand_ins;
    if (!source || (stand_ins && !stand_ins->kafka(stand_ins->data, binder, source, found, err)))
        return false;
    if (*found)
        return true;
    const char *name = arena_printf(arena, "Kafka's %s", source->options->subscription);
    *found =
        plan_scan(arena, source->schema,
                  NEW(arena, Scan, .name = name, .streaming = call->streaming, .kafka = source));
    access_mark_read(arena, *found, name);
    (*found)->span = call->span;
    return true;
}
