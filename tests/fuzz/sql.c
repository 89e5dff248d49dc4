/* sql.c: an input is SQL, for both parsers. Its queries are bound and written for DuckDB. */
#include "fuzz.h"

#include "cli/command.h"
#include "exec/emit.h"
#include "exec/prune.h"
#include "sql/parse.h"
#include "sql/postgres.h"
#include "sql/unparse.h"

static void bind_and_emit(Arena *arena, Session *session, const Plan *query, Error *err)
{
    Binder *binder = binder_new(arena, session);
    binder->allow_streams = true;
    Plan *plan = bind_query(binder, query, err);
    error_clear(err);
    if (plan && !plan_is_streaming(plan))
        emit_plan(&(Emitter){ arena, session, arena_string(arena), err },
                  prune_columns(arena, plan, plan->outputs));
}

static void try_statement(Arena *arena, Session *session, const Statement *statement, Error *err)
{
    StatementHooks hooks = command_statement_hooks();
    if (statement->query)
        bind_and_emit(arena, session, statement->query, err);
    error_clear(err);
    if (statement->kind != STATEMENT_QUERY)
        REQUIRE(statement_run(session, statement, &hooks, &fuzz_sink, err) || err->code);
    error_clear(err);
}

static void try_script(Arena *arena, const char *text, Error *err)
{
    Session *session = fuzz_session(arena);
    Script *script = script_open(arena, "input.sql", text);
    Statement *statement;
    script_is_complete(text);
    while (script_next(script, session->conf, &statement, err) && statement)
        try_statement(arena, session, statement, err);
}

static void try_postgres(Arena *arena, const char *text, Error *err)
{
    Names texts = postgres_split(arena, text);
    EACH (one, texts) {
        error_clear(err);
        const PostgresCommand *command = postgres_parse_command(arena, *one, err);
        const Statement *statement =
            command && command->query
                ? postgres_parse_statement(arena, command->query, (Exprs){ 0 }, err)
                : NULL;
        if (statement && statement->query)
            bind_and_emit(arena, fuzz_session(arena), statement->query, err);
    }
}

static void try_fragments(Arena *arena, const char *text, Error *err)
{
    const Type *type = parse_schema(arena, text, err);
    if (type)
        unparse_type(arena, type);
    error_clear(err);
    REQUIRE(parse_expression(arena, text, err) || err->code);
    error_clear(err);
    REQUIRE(parse_schema_hints(arena, text, &(SchemaHints){ 0 }, err) || err->code);
    error_clear(err);
    REQUIRE(parse_columns(arena, text, &(TableDefinition){ 0 }, err) || err->code);
}

/* The first byte picks the way in. Only a script can be other than UTF-8 when it is parsed. */
void fuzz_sql(Arena *arena, Bytes input, Error *err)
{
    char way = fuzz_take_byte(&input);
    const char *text = arena_strndup(arena, input.data, input.length);
    if (way == 'P' && bytes_are_utf8(input))
        try_postgres(arena, text, err);
    else if (way == 'F' && bytes_are_utf8(input))
        try_fragments(arena, text, err);
    else
        try_script(arena, text, err);
}
