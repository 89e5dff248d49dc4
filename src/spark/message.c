/* spark/message.c: builds the relations that read files and rows, and the command that writes. */
#include "spark/message.h"

#include "delta/schema.h"
#include "spark/text.h"

typedef struct Builder {
    Arena *arena;
    upb_Arena *messages;
} Builder;

static void set_expression(Builder build, PB(Expression) * expression, const char *sql)
{
    PB(Expression_ExpressionString_set_expression)(
        PB(Expression_mutable_expression_string)(expression, build.messages), VIEW(sql));
}

/* Spark takes each path that it is to read for a pattern. */
static const char *as_pattern(Arena *arena, const char *path)
{
    GString *pattern = arena_string(arena);
    for (const char *at = spark_path(arena, path); *at; at++)
        g_string_append_printf(pattern, strchr("\\{}[]*?", *at) ? "\\%c" : "%c", *at);
    return pattern->str;
}

static void set_files(Builder build, PB(Relation) * relation, const SparkInput *input)
{
    upb_Arena *messages = build.messages;
    PB(Project) *project = PB(Relation_mutable_project)(relation, messages);
    EACH (column, input->columns)
        set_expression(build, PB(Project_add_expressions)(project, messages), *column);
    PB(Read) *read =
        PB(Relation_mutable_read)(PB(Project_mutable_input)(project, messages), messages);
    PB(Read_DataSource) *source = PB(Read_mutable_data_source)(read, messages);
    PB(Read_DataSource_set_format)(source, VIEW(input->format));
    PB(Read_DataSource_set_schema)(source, VIEW(delta_schema_to_json(build.arena, input->schema)));
    /* So that key=value folders are no columns. */
    Options options = VEC_OF(build.arena, Options, { "recursiveFileLookup", "true" });
    PUSH_ALL(build.arena, options, input->options);
    EACH (option, options)
        PB(Read_DataSource_options_set)(source, VIEW(option->key), VIEW(option->value), messages);
    EACH (path, input->paths)
        PB(Read_DataSource_add_paths)(source, VIEW(as_pattern(build.arena, *path)), messages);
}

static void set_query(Builder build, PB(Relation) * relation, const SparkQuery *query)
{
    upb_Arena *messages = build.messages;
    PB(WithRelations) *with =
        query->inputs.len ? PB(Relation_mutable_with_relations)(relation, messages) : NULL;
    PB(Relation) *root = with ? PB(WithRelations_mutable_root)(with, messages) : relation;
    PB(SQL_set_query)(PB(Relation_mutable_sql)(root, messages), VIEW(query->sql));
    EACH (input, query->inputs) {
        PB(SubqueryAlias) *alias = PB(Relation_mutable_subquery_alias)(
            PB(WithRelations_add_references)(with, messages), messages);
        PB(SubqueryAlias_set_alias)(alias, VIEW(input->name));
        PB(Relation) *rows = PB(SubqueryAlias_mutable_input)(alias, messages);
        if (input->format)
            set_files(build, rows, input);
        else
            PB(LocalRelation_set_data)(
                PB(Relation_mutable_local_relation)(rows, messages),
                upb_StringView_FromDataAndSize(input->arrow.data, input->arrow.length));
    }
}

/* SQL cannot give a field its metadata, which is where a Parquet field id goes. */
static void set_field(Builder build, PB(Expression) * expression, const char *column,
                      const Field *field)
{
    upb_Arena *messages = build.messages;
    PB(Expression_Alias) *alias = PB(Expression_mutable_alias)(expression, messages);
    PB(Expression_Alias_add_name)(alias, VIEW(field->name), messages);
    PB(Expression_Alias_set_metadata)(alias, VIEW(field->metadata ?: "{}"));
    PB(Expression_Cast) *cast =
        PB(Expression_mutable_cast)(PB(Expression_Alias_mutable_expr)(alias, messages), messages);
    PB(Expression_Cast_set_type)(cast, protocol_type(build.arena, messages, field->type));
    set_expression(build, PB(Expression_Cast_mutable_expr)(cast, messages), column);
}

/* Each of these makes the relation a step over another, and returns that one. */

static PB(Relation) * count_rows(Builder build, PB(Relation) * relation)
{
    upb_Arena *messages = build.messages;
    PB(CollectMetrics) *metrics = PB(Relation_mutable_collect_metrics)(relation, messages);
    PB(CollectMetrics_set_name)(metrics, VIEW(OWN(build.arena, g_uuid_string_random(), g_free)));
    PB(RelationCommon_set_plan_id)(PB(Relation_mutable_common)(relation, messages), g_random_int());
    set_expression(build, PB(CollectMetrics_add_metrics)(metrics, messages), "count(1) AS written");
    return PB(CollectMetrics_mutable_input)(metrics, messages);
}

/* Or else every task would make a file in every partition. */
static PB(Relation) * gather_partitions(Builder build, PB(Relation) * relation, Names columns,
                                        const SparkOutput *output)
{
    if (!output->partition_columns.len)
        return relation;
    PB(Hint) *hint = PB(Relation_mutable_hint)(relation, build.messages);
    PB(Hint_set_name)(hint, VIEW("rebalance"));
    EACH (name, output->partition_columns)
        set_expression(build, PB(Hint_add_parameters)(hint, build.messages),
                       columns.items[type_find_field(output->schema, *name)]);
    return PB(Hint_mutable_input)(hint, build.messages);
}

static void set_write(Builder build, PB(WriteOperation) * write, const SparkQuery *query,
                      Names columns, const SparkOutput *output)
{
    upb_Arena *messages = build.messages;
    PB(Project) *project =
        PB(Relation_mutable_project)(PB(WriteOperation_mutable_input)(write, messages), messages);
    PB(Relation) *counted = count_rows(build, PB(Project_mutable_input)(project, messages));
    set_query(build, gather_partitions(build, counted, columns, output), query);
    const Type *schema = spark_stored_type(build.arena, output->schema, true);
    for (int i = 0; i < columns.len; i++)
        set_field(build, PB(Project_add_expressions)(project, messages), columns.items[i],
                  &schema->fields.items[i]);
    PB(WriteOperation_set_source)(write, VIEW("parquet"));
    PB(WriteOperation_set_path)(write, VIEW(spark_path(build.arena, output->folder)));
    PB(WriteOperation_set_mode)(write, PB(WriteOperation_SAVE_MODE_ERROR_IF_EXISTS));
    EACH (column, output->partition_columns)
        PB(WriteOperation_add_partitioning_columns)(write, VIEW(*column), messages);
    PB(WriteOperation_options_set)(write, VIEW("compression"), VIEW("snappy"), messages);
    EACH (option, output->options)
        PB(WriteOperation_options_set)(write, VIEW(option->key), VIEW(option->value), messages);
}

PB(Plan) * spark_message(Arena *arena, upb_Arena *messages, const SparkQuery *query, Names columns,
                         const SparkOutput *output)
{
    Builder build = { arena, messages };
    PB(Plan) *plan = PB(Plan_new)(messages);
    if (output)
        set_write(
            build,
            PB(Command_mutable_write_operation)(PB(Plan_mutable_command)(plan, messages), messages),
            query, columns, output);
    else
        set_query(build, PB(Plan_mutable_root)(plan, messages), query);
    return plan;
}
