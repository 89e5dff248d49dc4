/* sql/postgres_command.c: PostgreSQL's commands for transactions, settings, cursors and COPY. */
#include "sql/postgres_forms.h"

Names postgres_split(Arena *arena, const char *text)
{
    Names statements = { 0 };
    int start = -1, end = 0;
    Token token = { 0 };
    do {
        token = lexer_scan_postgres(text, token.end);
        if (token.kind == TOKEN_END || (token.kind == TOKEN_SYMBOL && text[token.start] == ';')) {
            if (start >= 0)
                PUSH(arena, statements, arena_strndup(arena, text + start, end - start));
            start = -1;
        } else if (token.kind != TOKEN_COMMENT) {
            start = start < 0 ? token.start : start;
            end = token.end;
        }
    } while (token.kind != TOKEN_END);
    return statements;
}

static const char *name(Parser *p)
{
    if (sql_is_name(p, p->at))
        return postgres_name(p->arena, p->text, p->tokens[p->at++]);
    return sql_identifier(p);
}

static const char *name_or_all(Parser *p)
{
    return sql_take(p, "ALL") ? NULL : name(p);
}

static const char *rest(Parser *p)
{
    int first = p->at;
    if (sql_kind(p, 0) == TOKEN_END)
        sql_unexpected(p, NULL);
    p->at = p->count - 1;
    return sql_text(p, first);
}

/* Every transaction only reads, whatever it asks for. Gives its isolation level, or NULL. */
static const char *transaction_modes(Parser *p)
{
    static const char *const levels[] = { "read committed", "read uncommitted", "repeatable read",
                                          "serializable" };
    const char *isolation = NULL;
    for (;;) {
        if (sql_take(p, "READ ONLY,READ WRITE,DEFERRABLE,NOT DEFERRABLE,,"))
            continue;
        if (!sql_take(p, "ISOLATION LEVEL"))
            return isolation;
        isolation = NULL;
        for (size_t i = 0; i < G_N_ELEMENTS(levels) && !isolation; i++)
            isolation = sql_take(p, levels[i]) ? levels[i] : NULL;
        if (!isolation)
            sql_unexpected(p, "an isolation level");
    }
}

static void begin(Parser *p, PostgresCommand *command)
{
    sql_take(p, "WORK,TRANSACTION");
    command->isolation = transaction_modes(p);
}

static void end(Parser *p, PostgresCommand *command)
{
    sql_take(p, "WORK,TRANSACTION");
    if (command->kind == COMMAND_ROLLBACK && sql_take(p, "TO SAVEPOINT,TO")) {
        command->kind = COMMAND_ROLLBACK_TO;
        command->name = name(p);
    } else if (!sql_take(p, "AND NO CHAIN")) {
        command->chain = sql_take(p, "AND CHAIN");
    }
}

static void named(Parser *p, PostgresCommand *command)
{
    command->name = name(p);
}

static void named_or_all(Parser *p, PostgresCommand *command)
{
    command->name = name_or_all(p);
}

static const char *setting_name(Parser *p)
{
    if (sql_take(p, "TIME ZONE"))
        return "timezone";
    if (sql_take(p, "TRANSACTION ISOLATION LEVEL"))
        return "transaction_isolation";
    if (sql_take(p, "SESSION AUTHORIZATION"))
        return "session_authorization";
    return names_join(p->arena, sql_dotted_name(p), ".");
}

/* The names of a search path keep their quotes, as it is read again later. */
static const char *setting_value(Parser *p, const char *setting)
{
    if (sql_kind(p, 1) == TOKEN_END && sql_take(p, "DEFAULT"))
        return NULL;
    Names items = { 0 };
    do {
        int first = p->at;
        if (sql_kind(p, 0) == TOKEN_STRING) {
            PUSH(p->arena, items, sql_string(p));
            continue;
        }
        if (sql_kind(p, 0) == TOKEN_END)
            sql_unexpected(p, "a value");
        if (sql_kind(p, 0) == TOKEN_QUOTED && !name_equal(setting, "search_path")) {
            PUSH(p->arena, items, sql_identifier(p));
            continue;
        }
        while (sql_kind(p, 0) != TOKEN_END && !sql_at(p, ","))
            sql_advance(p);
        PUSH(p->arena, items, sql_text(p, first));
    } while (sql_take(p, ","));
    return names_join(p->arena, items, ", ");
}

static void set_transaction(Parser *p, PostgresCommand *command, const char *setting)
{
    command->value = transaction_modes(p);
    command->kind = command->value ? COMMAND_SET : COMMAND_NOTHING;
    command->name = command->value ? setting : "SET";
}

static void set(Parser *p, PostgresCommand *command)
{
    if (sql_take(p, "SESSION CHARACTERISTICS AS TRANSACTION"))
        return set_transaction(p, command, "default_transaction_isolation");
    command->local = sql_take(p, "LOCAL");
    if (!sql_at(p, "SESSION AUTHORIZATION"))
        sql_take(p, "SESSION");
    sql_refuse(p, "ROLE,SESSION AUTHORIZATION,TRANSACTION SNAPSHOT");
    if (sql_take(p, "TRANSACTION"))
        return set_transaction(p, command, "transaction_isolation");
    bool is_zone = sql_at(p, "TIME ZONE"), is_phrase = is_zone || sql_at(p, "SCHEMA,NAMES");
    command->name = sql_take(p, "SCHEMA")  ? "search_path"
                    : sql_take(p, "NAMES") ? "client_encoding"
                                           : setting_name(p);
    if (!is_phrase && sql_kind(p, 0) == TOKEN_END) { /* as in Spark, this shows it */
        command->kind = COMMAND_SHOW;
        return;
    }
    if (!is_phrase)
        sql_expect(p, "TO,=");
    if (is_zone && sql_take(p, "INTERVAL")) {
        command->value = sql_string(p);
        sql_take(p, "HOUR TO MINUTE");
    } else if (!is_zone || !sql_take(p, "LOCAL")) {
        command->value = setting_value(p, command->name);
    }
}

static void reset(Parser *p, PostgresCommand *command)
{
    command->name = sql_kind(p, 0) == TOKEN_END || sql_take(p, "ALL") ? NULL : setting_name(p);
}

static void show(Parser *p, PostgresCommand *command)
{
    command->name = sql_take(p, "ALL") ? NULL : setting_name(p);
    command->query = p->text;
    if (sql_kind(p, 0) != TOKEN_END) {
        command->kind = COMMAND_STATEMENT;
        rest(p);
    }
}

static void nothing(Parser *p, PostgresCommand *command)
{
    bool listens = sql_match(p, 0, "UNLISTEN");
    command->name = listens ? "UNLISTEN" : "DISCARD";
    if (listens)
        rest(p);
}

static void prepare(Parser *p, PostgresCommand *command)
{
    command->name = name(p);
    if (sql_take(p, "(")) {
        do {
            const Expr *cast = postgres_cast(p, expr_name(p->arena, "value"), CAST_SESSION, true);
            PUSH(p->arena, command->types, cast->type);
        } while (sql_take(p, ","));
        sql_expect(p, ")");
    }
    sql_expect(p, "AS");
    command->query = rest(p);
}

static void execute(Parser *p, PostgresCommand *command)
{
    command->name = name(p);
    if (!sql_take(p, "("))
        return;
    command->arguments = sql_expressions(p);
    sql_expect(p, ")");
}

static void declare(Parser *p, PostgresCommand *command)
{
    command->name = name(p);
    command->binary = sql_take(p, "BINARY");
    sql_take(p, "INSENSITIVE,ASENSITIVE");
    sql_take(p, "NO SCROLL,SCROLL"); /* it is moving back that is refused */
    sql_expect(p, "CURSOR");
    command->hold = !sql_take(p, "WITHOUT HOLD") && sql_take(p, "WITH HOLD");
    sql_expect(p, "FOR");
    command->query = rest(p);
}

static void fetch(Parser *p, PostgresCommand *command)
{
    if (sql_at(p, "PRIOR,FIRST,LAST,ABSOLUTE,RELATIVE,BACKWARD,-,FORWARD -") &&
        sql_kind(p, 1) != TOKEN_END)
        sql_fail(p, "CURSOR_ONLY_MOVES_FORWARD", sql_span_of(p, p->at, p->at), NULL,
                 "a cursor can only move forward, by a number of rows");
    sql_take(p, "NEXT,FORWARD");
    command->count = sql_take(p, "ALL")               ? INT64_MAX
                     : sql_kind(p, 0) == TOKEN_NUMBER ? sql_integer(p)
                                                      : 1;
    sql_take(p, "FROM,IN");
    command->name = name(p);
}

static void copy_option(Parser *p, CopyFormat *format)
{
    int first = p->at;
    if (sql_take(p, "HEADER")) {
        format->header = !sql_take(p, "FALSE,OFF");
        sql_take(p, "TRUE,ON");
    } else if (sql_take(p, "NULL AS,NULL")) {
        format->null = sql_string(p);
    } else if (sql_take(p, "DELIMITER AS,DELIMITER")) {
        const char *delimiter = sql_string(p);
        format->delimiter = *delimiter;
        if (strlen(delimiter) != 1 || g_ascii_isalnum(*delimiter) || strchr("\r\n\\\"", *delimiter))
            sql_unsupported(p, first, "this delimiter");
    } else {
        sql_take(p, "FORMAT");
        const char *word = sql_kind(p, 0) == TOKEN_STRING ? sql_string(p) : name(p);
        int kind = names_find(VEC_OF(p->arena, Names, "text", "csv", "binary"), word);
        if (kind < 0)
            sql_unsupported(p, first, arena_printf(p->arena, "`%s` in COPY", word));
        format->kind = MAX(kind, 0);
    }
}

static const char *copied_query(Parser *p)
{
    int first = p->at, close = p->tokens[first].partner;
    if (close) {
        p->at = close;
        const char *query = sql_text(p, first + 1);
        sql_advance(p);
        return query;
    }
    sql_dotted_name(p);
    const char *table = sql_text(p, first), *columns = "*";
    if (sql_take(p, "(")) {
        first = p->at;
        sql_identifiers(p);
        columns = sql_text(p, first);
        sql_expect(p, ")");
    }
    return arena_printf(p->arena, "SELECT %s FROM %s", columns, table);
}

static void copy(Parser *p, PostgresCommand *command)
{
    command->query = copied_query(p);
    if (!sql_take(p, "TO STDOUT"))
        sql_fail(p, "READ_ONLY_SESSION", sql_span_of(p, p->at, p->at), "Use COPY ... TO STDOUT.",
                 "this endpoint is read-only, and copies only to its client");
    CopyFormat *format = &command->copy;
    sql_take(p, "WITH");
    bool bracketed = sql_take(p, "(");
    while (sql_kind(p, 0) != TOKEN_END && !sql_at(p, ")")) {
        copy_option(p, format);
        sql_take(p, ",");
    }
    if (bracketed)
        sql_expect(p, ")");
    format->delimiter = format->delimiter ?: format->kind == COPY_CSV ? ',' : '\t';
    format->null = format->null ?: format->kind == COPY_CSV ? "" : "\\N";
}

PostgresCommand *postgres_parse_command(Arena *arena, const char *text, Error *err)
{
    static const struct {
        const char *pattern;
        CommandKind kind;
        void (*read)(Parser *p, PostgresCommand *command);
    } forms[] = {
        { "SET CATALOG,COPY INTO,EXECUTE IMMEDIATE", COMMAND_STATEMENT },
        { "BEGIN,START TRANSACTION", COMMAND_BEGIN, begin },
        { "COMMIT,END", COMMAND_COMMIT, end },
        { "ROLLBACK,ABORT", COMMAND_ROLLBACK, end },
        { "SAVEPOINT", COMMAND_SAVEPOINT, named },
        { "RELEASE SAVEPOINT,RELEASE", COMMAND_RELEASE, named },
        { "SET", COMMAND_SET, set },
        { "RESET", COMMAND_RESET, reset },
        { "SHOW", COMMAND_SHOW, show },
        { "DISCARD ALL", COMMAND_DISCARD },
        { "DISCARD PLANS,DISCARD SEQUENCES,DISCARD TEMP,DISCARD TEMPORARY,UNLISTEN",
          COMMAND_NOTHING, nothing },
        { "PREPARE", COMMAND_PREPARE, prepare },
        { "EXECUTE", COMMAND_EXECUTE, execute },
        { "DEALLOCATE PREPARE,DEALLOCATE", COMMAND_DEALLOCATE, named_or_all },
        { "DECLARE", COMMAND_DECLARE, declare },
        { "FETCH", COMMAND_FETCH, fetch },
        { "MOVE", COMMAND_MOVE, fetch },
        { "CLOSE", COMMAND_CLOSE, named_or_all },
        { "COPY", COMMAND_COPY, copy },
    };
    Parser p = postgres_begin(arena, text, (Exprs){ 0 }, err);
    PostgresCommand *command = NEW(arena, PostgresCommand, p.count > 1 ? COMMAND_STATEMENT : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (sql_take(&p, forms[i].pattern)) {
            command->kind = forms[i].kind;
            if (forms[i].read)
                forms[i].read(&p, command);
            break;
        }
    if (command->kind == COMMAND_STATEMENT) {
        command->query = text;
        p.at = p.count - 1;
    }
    return sql_finish(&p) ? command : NULL;
}
