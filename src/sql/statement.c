/* sql/statement.c: tells statements apart, and reads all but CREATE. */
#include "base/secrets.h"
#include "sql/copy.h"
#include "sql/governance.h"
#include "sql/parser.h"
#include "sql/row_change.h"
#include "sql/table_change.h"
#include "sql/upkeep.h"

#define TIME_ZONE_SETTING "spark.sql.session.timeZone"

void sql_statement_query(Parser *p, Statement *statement)
{
    int first = p->at;
    statement->query = sql_query(p);
    statement->query_text = sql_text(p, first);
}

void sql_statement_name(Parser *p, Statement *statement)
{
    int first = p->at;
    statement->name = sql_object_name(p);
    statement->name_span = sql_span(p, first);
}

bool sql_container_kind(Parser *p, Statement *statement)
{
    if (!sql_is_name(p, p->at + 1))
        return false;
    if (sql_take(p, "CATALOG"))
        statement->object = OBJECT_CATALOG;
    else if (sql_take(p, "SCHEMA,DATABASE,NAMESPACE"))
        statement->object = OBJECT_SCHEMA;
    else if (sql_take(p, "VOLUME"))
        statement->object = OBJECT_VOLUME;
    else
        return false;
    return true;
}

/* Refuses a statement by the words up to and with the one at the cursor. */
static void refuse_statement(Parser *p)
{
    sql_advance(p);
    g_autofree char *words = g_ascii_strup(sql_text(p, 0), -1);
    sql_unsupported(p, 0, words);
}

/* WITH may also stand before a statement that changes rows. */
static void query_or_row_change(Parser *p, Statement *statement)
{
    Plan *with = sql_with_clause(p);
    if (sql_row_change(p, statement, with))
        return;
    statement->query = sql_query_after(p, with);
    statement->query_text = sql_text(p, 0);
}

static void drop(Parser *p, Statement *statement)
{
    statement->kind = STATEMENT_DROP;
    if (sql_take(p, "TABLE,STREAMING TABLE,MATERIALIZED VIEW"))
        statement->object = OBJECT_TABLE;
    else if (sql_take(p, "VIEW,TEMPORARY VIEW"))
        statement->object = OBJECT_VIEW;
    else if ((statement->temporary = sql_take(p, "TEMPORARY FUNCTION")) || sql_take(p, "FUNCTION"))
        statement->object = OBJECT_FUNCTION;
    else if (sql_at(p, "TEMPORARY,INDEX"))
        refuse_statement(p);
    else if (!sql_container_kind(p, statement))
        sql_unexpected(p, "TABLE, VIEW, SCHEMA, CATALOG or VOLUME, and a name");
    statement->if_exists = sql_take(p, "IF EXISTS");
    sql_statement_name(p, statement);
    statement->cascade = statement->object <= OBJECT_SCHEMA && sql_at(p, "CASCADE");
    if (statement->object <= OBJECT_SCHEMA)
        sql_take(p, "CASCADE,RESTRICT");
    statement->purge = sql_take(p, "PURGE");
}

static void undrop(Parser *p, Statement *statement)
{
    statement->kind = STATEMENT_UNDROP;
    sql_expect(p, "TABLE,STREAMING TABLE,MATERIALIZED VIEW");
    if (sql_take(p, "WITH ID"))
        statement->key = sql_string(p);
    else
        sql_statement_name(p, statement);
}

static void show_dropped(Parser *p, Statement *statement)
{
    statement->kind = STATEMENT_SHOW_DROPPED;
    if (sql_take(p, "IN,FROM"))
        sql_statement_name(p, statement);
    if (sql_take(p, "LIMIT"))
        statement->value = arena_number(p->arena, sql_integer(p));
}

static void use(Parser *p, Statement *statement)
{
    statement->kind = STATEMENT_USE;
    statement->object = OBJECT_SCHEMA;
    if (!sql_at(p, "VOLUME"))
        sql_container_kind(p, statement);
    if (sql_kind(p, 0) != TOKEN_STRING) {
        sql_statement_name(p, statement);
        return;
    }
    statement->name_span = sql_span_of(p, p->at, p->at);
    statement->name = VEC_OF(p->arena, Names, sql_string(p));
}

static const char *time_zone(Parser *p)
{
    if (sql_take(p, "LOCAL")) {
        g_autoptr(GTimeZone) local = g_time_zone_new_local();
        return arena_strdup(p->arena, g_time_zone_get_identifier(local));
    }
    if (!sql_at(p, "INTERVAL"))
        return sql_string(p);
    const Expr *offset = sql_primary(p);
    if (offset->kind != EXPR_LITERAL || offset->type->kind != T_DAY_TIME) {
        sql_fail(p, "INVALID_INTERVAL_FORMAT", offset->span, NULL,
                 "a time zone's offset is an interval of hours, minutes and seconds");
        return "";
    }
    long seconds = labs((long)(offset->value.integer / G_USEC_PER_SEC));
    const char *text =
        arena_printf(p->arena, "%c%02ld:%02ld", offset->value.integer < 0 ? '-' : '+',
                     seconds / 3600, seconds / 60 % 60);
    return seconds % 60 ? arena_printf(p->arena, "%s:%02ld", text, seconds % 60) : text;
}

/* Tokens up to `=`, with no space between them. */
static const char *setting_key(Parser *p)
{
    if (sql_kind(p, 0) == TOKEN_QUOTED)
        return sql_identifier(p);
    int first = p->at;
    if (sql_kind(p, 0) != TOKEN_WORD)
        sql_unexpected(p, "the name of a setting");
    do
        sql_advance(p);
    while (sql_kind(p, 0) != TOKEN_END && p->text[p->tokens[p->at].start] != '=' &&
           p->tokens[p->at].start == p->tokens[p->at - 1].end);
    return sql_text(p, first);
}

/* The value is the rest of the statement as it stands, quotes and all. */
static void set(Parser *p, Statement *statement)
{
    statement->kind = STATEMENT_SET;
    if (sql_kind(p, 0) == TOKEN_END || sql_take(p, "- V"))
        return;
    if (sql_take(p, "TIME ZONE")) {
        statement->key = TIME_ZONE_SETTING;
        statement->value = time_zone(p);
        return;
    }
    if (sql_at(p, "VAR,VARIABLE,ROLE") && (sql_is_name(p, p->at + 1) || sql_next_is(p, "(")))
        refuse_statement(p);
    statement->key = setting_key(p);
    if (sql_kind(p, 0) == TOKEN_END)
        return;
    if (!sql_take(p, "="))
        sql_fail(p, "INVALID_SET_SYNTAX", sql_span(p, p->at), "Write SET key = value.",
                 "expected '=' after the name of the setting");
    if (sql_kind(p, 0) == TOKEN_QUOTED && sql_kind(p, 1) == TOKEN_END) {
        statement->value = sql_identifier(p);
    } else {
        int first = p->at;
        p->at = p->count - 1;
        statement->value = sql_text(p, first);
    }
}

static void show_listing(Parser *p, Statement *statement)
{
    static const char *const plurals[] = {
        [OBJECT_CATALOG] = "CATALOGS",
        [OBJECT_SCHEMA] = "SCHEMAS,DATABASES,NAMESPACES",
        [OBJECT_VOLUME] = "VOLUMES",
        [OBJECT_TABLE] = "TABLES",
        [OBJECT_VIEW] = "VIEWS",
        [OBJECT_FUNCTION] = "FUNCTIONS,ALL FUNCTIONS,SYSTEM FUNCTIONS,USER FUNCTIONS",
    };
    if (sql_at(p, "SYSTEM FUNCTIONS,USER FUNCTIONS"))
        statement->key = sql_at(p, "USER") ? "user" : "system";
    while (statement->object < G_N_ELEMENTS(plurals) && !sql_take(p, plurals[statement->object]))
        statement->object++;
    if (statement->object == G_N_ELEMENTS(plurals)) {
        if (sql_kind(p, 0) == TOKEN_WORD)
            refuse_statement(p);
        sql_unexpected(p, "what to show, such as TABLES");
    }
    if (statement->object != OBJECT_CATALOG && sql_take(p, "IN,FROM"))
        sql_statement_name(p, statement);
    if (sql_take(p, "LIKE") || sql_kind(p, 0) != TOKEN_END)
        statement->pattern = sql_option_key(p);
}

static void show(Parser *p, Statement *statement)
{
    statement->kind = STATEMENT_SHOW;
    if (sql_take(p, "CREATE TABLE")) {
        statement->kind = STATEMENT_SHOW_CREATE;
        sql_statement_name(p, statement);
    } else if (sql_take(p, "TABLES DROPPED")) {
        show_dropped(p, statement);
    } else if (sql_take(p, "COLUMNS")) {
        statement->object = OBJECT_COLUMN;
        sql_expect(p, "IN,FROM");
        sql_statement_name(p, statement);
        if (statement->name.len == 1 && sql_take(p, "IN,FROM")) {
            const char *table = statement->name.items[0];
            statement->name = sql_object_name(p);
            PUSH(p->arena, statement->name, table);
        }
    } else if (sql_take(p, "TBLPROPERTIES")) {
        statement->object = OBJECT_PROPERTY;
        sql_statement_name(p, statement);
        if (sql_take(p, "(")) {
            statement->key = sql_option_key(p);
            sql_expect(p, ")");
        }
    } else {
        show_listing(p, statement);
    }
}

static void describe(Parser *p, Statement *statement)
{
    bool more = sql_kind(p, 1) != TOKEN_END && !sql_next_is(p, ".");
    if (more && (sql_take(p, "QUERY") || (!sql_at(p, "TABLE") && sql_starts_query(p, p->at)))) {
        statement->kind = STATEMENT_DESCRIBE_QUERY;
        sql_statement_query(p, statement);
        return;
    }
    statement->kind = STATEMENT_DESCRIBE;
    statement->object = OBJECT_TABLE;
    if (more && sql_take(p, "FUNCTION"))
        statement->object = OBJECT_FUNCTION;
    else if (more && !sql_container_kind(p, statement))
        sql_take(p, "TABLE");
    statement->extended = sql_is_name(p, p->at + 1) && sql_take(p, "EXTENDED,FORMATTED");
    sql_statement_name(p, statement);
    sql_refuse(p, "PARTITION,AS JSON");
    if (statement->object == OBJECT_TABLE && sql_is_name(p, p->at))
        sql_unsupported(p, p->at, "DESCRIBE of one column");
}

static void analyze(Parser *p, Statement *statement)
{
    if (sql_take(p, "TABLES")) {
        if (sql_take(p, "IN,FROM"))
            sql_object_name(p);
    } else {
        sql_expect(p, "TABLE");
        sql_statement_name(p, statement);
    }
    sql_expect(p, "COMPUTE STATISTICS,COMPUTE DELTA STATISTICS");
    if (!sql_take(p, "NOSCAN,FOR ALL COLUMNS") && sql_take(p, "FOR COLUMNS"))
        sql_column_paths(p);
}

/* With a query, it is a temporary view of that query. */
static void cache(Parser *p, Statement *statement)
{
    statement->caching = CACHING_ADD;
    sql_statement_name(p, statement);
    if (sql_take(p, "OPTIONS"))
        sql_options(p, &(Options){ 0 });
    if (!sql_take(p, "AS") && !sql_starts_query(p, p->at))
        return;
    statement->kind = STATEMENT_CREATE_VIEW;
    statement->temporary = true;
    sql_statement_query(p, statement);
}

/* Statements that tend Spark's caches and statistics. Says whether the parser was at one. */
static bool advice(Parser *p, Statement *statement)
{
    if (!sql_at(p, "ANALYZE,CACHE,UNCACHE,CLEAR CACHE,REFRESH"))
        return false;
    statement->kind = STATEMENT_ADVICE;
    sql_refuse(p,
               "REFRESH MATERIALIZED VIEW,REFRESH STREAMING TABLE,REFRESH FUNCTION,CACHE SELECT");
    if (sql_take(p, "ANALYZE")) {
        analyze(p, statement);
    } else if (sql_take(p, "CACHE TABLE,CACHE LAZY TABLE")) {
        cache(p, statement);
    } else if (sql_take(p, "UNCACHE TABLE")) {
        statement->caching = CACHING_REMOVE;
        statement->if_exists = sql_take(p, "IF EXISTS");
        sql_statement_name(p, statement);
    } else if (sql_take(p, "CLEAR CACHE")) {
        statement->caching = CACHING_REMOVE;
    } else if (sql_take(p, "REFRESH TABLE")) {
        sql_statement_name(p, statement);
    } else {
        sql_expect(p, "REFRESH");
        sql_string(p);
    }
    return true;
}

static void any_statement(Parser *p, Statement *statement)
{
    if (sql_governance(p, statement) || sql_table_change(p, statement) ||
        sql_upkeep(p, statement) || advice(p, statement))
        return;
    sql_refuse(p, "DENY,EXPLAIN,"
                  "DECLARE,EXECUTE IMMEDIATE,BEGIN,START TRANSACTION,COMMIT,ROLLBACK,CALL,MSCK,"
                  "REPAIR,FSCK,CONVERT TO DELTA,LOAD DATA,LIST,ADD");
    if (sql_at(p, "SELECT,WITH,VALUES,FROM,TABLE,(,INSERT,MERGE,UPDATE,DELETE,TRUNCATE")) {
        query_or_row_change(p, statement);
    } else if (sql_take(p, "CREATE") || sql_at(p, "REPLACE TABLE")) {
        sql_create(p, statement);
    } else if (sql_at(p, "APPLY CHANGES,AUTO CDC")) {
        statement->kind = STATEMENT_FLOW;
        sql_flow(p, statement, (Names){ 0 });
    } else if (sql_take(p, "COPY INTO")) {
        sql_copy(p, statement);
    } else if (sql_take(p, "DROP")) {
        drop(p, statement);
    } else if (sql_take(p, "UNDROP")) {
        undrop(p, statement);
    } else if (sql_take(p, "ALTER")) {
        refuse_statement(p);
    } else if (sql_take(p, "USE") ||
               (sql_next_is(p, "CATALOG") && sql_is_name(p, p->at + 2) && sql_take(p, "SET"))) {
        use(p, statement);
    } else if (sql_take(p, "SET")) {
        set(p, statement);
    } else if (sql_take(p, "RESET")) {
        statement->kind = STATEMENT_RESET;
        statement->key = sql_kind(p, 0) == TOKEN_END ? NULL : setting_key(p);
    } else if (sql_take(p, "SHOW")) {
        show(p, statement);
    } else if (sql_take(p, "DESCRIBE,DESC")) {
        describe(p, statement);
    } else {
        sql_unexpected(p, "a statement, such as SELECT or CREATE");
    }
}

Statement *sql_statement(Parser *p)
{
    Statement *statement = NEW(p->arena, Statement, .kind = STATEMENT_QUERY);
    any_statement(p, statement);
    statement->span = sql_span(p, 0);
    statement->text = sql_text(p, 0);
    if (statement->governance && statement->governance->password)
        statement->text = arena_own(p->arena, secrets_hide(statement->text), g_free);
    return statement;
}
