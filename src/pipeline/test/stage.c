/* pipeline/test/stage.c: makes the scratch lakehouse, and puts tables and messages in it. */
#include "pipeline/test/stage.h"

#include "catalog/paths.h"
#include "exec/exec.h"
#include "pipeline/functions.h"
#include "pipeline/test/values.h"
#include "source/kafka_source.h"
#include "sql/parse.h"
#include "statement/save.h"
#include "store/store.h"

#include <stdlib.h>

/* All topics are one table. */
#define MESSAGES(arena) VEC_OF(arena, Names, "lochan_test", "kafka", "messages")
#define MESSAGE_COLUMNS                                                                            \
    "key binary, value binary, topic string, partition int, offset bigint, timestamp timestamp, "  \
    "timestampType int, headers array<struct<key: string, value: binary>>"

static bool ignore_schema([[maybe_unused]] void *data, [[maybe_unused]] const Type *schema,
                          [[maybe_unused]] Error *err)
{
    return true;
}

static bool ignore_rows([[maybe_unused]] void *data, [[maybe_unused]] const Batch *rows,
                        [[maybe_unused]] Error *err)
{
    return true;
}

static bool run_statement(Session *session, const Statement *statement, Error *err)
{
    return statement_run(session, statement, &(StatementHooks){ pipeline_table_functions() },
                         &(ResultSink){ ignore_schema, ignore_rows }, err);
}

bool stage_run_sql(const Stage *stage, const Yaml *text, Error *err)
{
    Session *session = session_fork(stage->arena, stage->session);
    Script *script = script_open(stage->arena, "setup", text->text);
    Statement *statement;
    while (script_next(script, session->conf, &statement, err) && statement) {
        if (statement->kind == STATEMENT_SET_PIPELINE)
            return fail_unsupported(err, text->span, "SET PIPELINE in a test");
        if (!run_statement(session, statement, err))
            break;
    }
    return !err->code || error_locate(err, text->span);
}

bool stage_save(const Stage *stage, TableDefinition target, const TestInput *input,
                const Type *schema, const Batch *rows, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!target.format) {
        target.format = "delta";
        options_set(arena, &target.properties, "delta.enableChangeDataFeed", "true");
    }
    Save save = { input && input->replaces ? SAVE_OVERWRITE : SAVE_APPEND, .single_file = true };
    Statement statement = { STATEMENT_SAVE, .name = target.name, .table = target, .save = &save,
                            .query = plan_rows(arena, schema, rows) };
    Session *session = session_fork(arena, stage->session);
    session->stand_ins = NULL; /* or the write would count as a read */
    return ((!target.name.len ||
             catalog_ensure_schema(stage->session->catalog, target.name, err)) &&
            run_statement(session, &statement, err)) ||
           error_locate(err, input ? input->span : NOWHERE);
}

static const Yaml *text_at(Arena *arena, const char *key, const char *text, Span span)
{
    return NEW(arena, Yaml, YAML_SCALAR, span, text, .key = key, .key_span = span);
}

static const Yaml *header_list(Arena *arena, const Yaml *headers)
{
    Yaml *list = NEW(arena, Yaml, YAML_LIST, headers->span, .key = headers->key);
    EACH (header, headers->children) {
        Yaml *pair = NEW(arena, Yaml, YAML_MAP, (*header)->span);
        PUSH(arena, pair->children, text_at(arena, "key", (*header)->key, pair->span));
        PUSH(arena, pair->children,
             text_at(arena, "value", values_text(arena, *header), pair->span));
        PUSH(arena, list->children, pair);
    }
    return list;
}

/* A message as a row of MESSAGE_COLUMNS. */
static const Yaml *message_row(Stage *stage, const char *topic, const Yaml *message, Error *err)
{
    Arena *arena = stage->arena;
    if (!yaml_expect_keys(message, "key value timestamp partition headers", err))
        return NULL;
    Span span = message->span;
    Yaml *row = NEW(arena, Yaml, YAML_MAP, span);
    EACH (each, message->children) {
        const Yaml *part = *each;
        if (part->kind == YAML_MAP && g_str_equal(part->key, "headers"))
            part = header_list(arena, part);
        else if (part->kind > YAML_SCALAR && !g_str_equal(part->key, "headers"))
            part = text_at(arena, part->key, values_text(arena, part), part->span);
        if (part->kind != YAML_NULL)
            PUSH(arena, row->children, part);
    }
    g_autoptr(GDateTime) now =
        g_date_time_new_from_unix_utc_usec(stage->stand_ins.now ?: g_get_real_time());
    Option usual[] = { { "topic", topic },
                       { "partition", "0" },
                       { "offset", arena_number(arena, stage->next_offset++) },
                       { "timestamp", OWN(arena, g_date_time_format_iso8601(now), g_free) },
                       { "timestampType", "0" } };
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (!yaml_get(row, usual[i].key))
            PUSH(arena, row->children, text_at(arena, usual[i].key, usual[i].value, span));
    return row;
}

/* Without a delivery, it only makes the table. */
static bool send_messages(Stage *stage, const Delivery *delivery, Error *err)
{
    Arena *arena = stage->arena;
    Yaml rows = { YAML_LIST };
    if (delivery)
        EACH (message, delivery->input->rows->children) {
            PUSH(arena, rows.children, message_row(stage, delivery->name, *message, err));
            if (!LAST(rows.children))
                return false;
        }
    const Type *schema = parse_schema(arena, MESSAGE_COLUMNS, err);
    const Batch *batch = values_batch(arena, &rows, schema, "a message", stage->session->zone, err);
    stage->has_messages = true;
    return batch &&
           stage_save(stage, (TableDefinition){ MESSAGES(arena) }, NULL, schema, batch, err);
}

static bool is_subscribed(const KafkaOptions *options, const char *topic)
{
    EACH (assigned, options->assigned)
        if (g_str_equal(assigned->topic, topic))
            return true;
    return kafka_subscribes_to(options, topic, 0);
}

static bool read_messages(void *data, Binder *binder, KafkaSource *source, Plan **rows, Error *err)
{
    Stage *stage = data;
    Arena *arena = binder->arena;
    G_REC_MUTEX_AUTO_LOCK(&stage->lock, locked);
    if (!stage->has_messages && !send_messages(stage, NULL, err))
        return false;
    EACH (topic, source->options->topics)
        PUSH(stage->arena, stage->asked, arena_strdup(stage->arena, *topic));
    Exprs topics = VEC_OF(arena, Exprs, expr_name(arena, "topic"), expr_string(arena, ""));
    EACH (delivery, stage->deliveries)
        if (delivery->input->kind == INPUT_TOPIC &&
            is_subscribed(source->options, delivery->name)) {
            delivery->is_read = true;
            PUSH(arena, topics, expr_string(arena, delivery->name));
        }
    Span span = source->options->span;
    Plan *table = NEW(arena, Plan, PLAN_TABLE, span, .names = MESSAGES(arena),
                      .streaming = source->options->streaming);
    Plan *select = NEW(arena, Plan, PLAN_SELECT, span, VEC_OF(arena, Plans, table),
                       .condition = expr_call(arena, "in", topics));
    EACH (field, source->schema->fields)
        PUSH(arena, select->exprs, expr_name(arena, field->name));
    return (*rows = bind_query(binder, select, err));
}

static bool note_table_read(void *data, [[maybe_unused]] Arena *arena, Scan *scan,
                            [[maybe_unused]] Error *err)
{
    Stage *stage = data;
    G_REC_MUTEX_AUTO_LOCK(&stage->lock, locked);
    EACH (delivery, stage->deliveries)
        if (delivery->input->kind == INPUT_TABLE && g_str_equal(delivery->name, scan->name))
            delivery->is_read = true;
    return true;
}

Stage *stage_open(Arena *arena, Error *err)
{
    char *home = store_join(arena, g_get_tmp_dir(), "lochan-test-XXXXXX");
    if (!mkdtemp(home))
        return fail_errno(err, "make the folder", home);
    /* Python's processes find the lakehouse there too. */
    g_setenv("LOCHAN_HOME", store_delete_later(arena, home), true);
    Session *session = session_open(arena, exec_collect, err);
    if (!session)
        return NULL;
    catalog_confine(session->catalog);
    Stage *stage = NEW(arena, Stage, arena_child(arena), session, .opened = g_get_real_time());
    g_rec_mutex_init(&stage->lock);
    OWN(arena, &stage->lock, g_rec_mutex_clear);
    stage->stand_ins = (StandIns){ stage, stage_open_files, read_messages, note_table_read };
    session->stand_ins = &stage->stand_ins;
    return stage;
}

const char *stage_expand(Arena *arena, const Session *session, const char *name, Span span,
                         Error *err)
{
    GString *out = arena_string(arena);
    for (const char *start, *end; (start = strstr(name, "${")) && (end = strchr(start, '}'));
         name = end + 1) {
        const char *key = arena_strndup(arena, start + 2, end - start - 2);
        const char *value = options_get(session->conf, key);
        if (!value)
            return fail(err, TEST_INVALID, span, "the configuration has no key `%s`", key);
        g_string_append(g_string_append_len(out, name, start - name), value);
    }
    return g_string_append(out, name)->str;
}

bool stage_add(Stage *stage, const Session *session, const TestInput *input, int run, Error *err)
{
    Arena *arena = stage->arena;
    const char *shown = stage_expand(arena, session, input->name, input->span, err), *name = shown;
    if (shown && input->kind == INPUT_FILES)
        name = catalog_resolve_path(arena, session->catalog, session->conf, shown, err);
    if (shown && input->kind == INPUT_TABLE) {
        Names parts = parse_name(arena, shown, err);
        if (!parts.len) {
            fail(err, TEST_INVALID, input->span, "`%s` is not the name of a table", shown);
            return error_hint(err, "A path belongs under `files`.");
        }
        parts = session_qualify(arena, session, pipeline_plain_name(parts), input->span, err);
        name = parts.len && catalog_check_name(parts, err) ? names_join(arena, parts, ".") : NULL;
    }
    PUSH(arena, stage->deliveries, (Delivery){ input, name, shown, run });
    return name || error_locate(err, input->span);
}

static bool is_first_of_name(const Stage *stage, const Delivery *delivery)
{
    const Delivery *first = stage->deliveries.items;
    while (first->input->kind != delivery->input->kind || !g_str_equal(first->name, delivery->name))
        first++;
    return first == delivery;
}

static bool deliver_table(Stage *stage, const Delivery *delivery, int run, Error *err)
{
    Arena *arena = stage->arena;
    bool is_due = delivery->run == run;
    if (!is_due && (run || !is_first_of_name(stage, delivery)))
        return true;
    const Batch *rows = values_batch(arena, is_due ? delivery->input->rows : &(Yaml){ YAML_LIST },
                                     delivery->schema, delivery->shown, stage->session->zone, err);
    return rows && stage_save(stage, (TableDefinition){ name_split(arena, delivery->name) },
                              delivery->input, delivery->schema, rows, err);
}

static bool deliver(Stage *stage, Delivery *delivery, int run, Error *err)
{
    const TestInput *input = delivery->input;
    if (input->kind == INPUT_TABLE)
        return deliver_table(stage, delivery, run, err);
    if (delivery->run != run)
        return true;
    if (input->kind == INPUT_TOPIC)
        return send_messages(stage, delivery, err);
    delivery->is_pending = true;
    return !input->text || !stage_is_file(delivery->shown) ||
           stage_write_text(stage, delivery, delivery->name, input->text, err);
}

bool stage_deliver(Stage *stage, int run, Error *err)
{
    EACH (delivery, stage->deliveries)
        if (!deliver(stage, delivery, run, err))
            return false;
    return true;
}
