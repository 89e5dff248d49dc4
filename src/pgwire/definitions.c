/* pgwire/definitions.c: cuts the built-in SQL files into definitions, once. */
#include "pgwire/definitions.h"

#include "base/embedded.h"
#include "sql/postgres.h"

extern const EmbeddedFile pg_catalog_files[];

/* With any name that a dot joins to it; moves *token to its last part. */
static const char *dotted_name(Arena *arena, const char *sql, Token *token)
{
    const char *name = postgres_name(arena, sql, *token);
    if (sql[token->end] != '.' || !g_str_has_prefix(sql + token->start, STANDARD_SCHEMA))
        return name;
    *token = lexer_scan_postgres(sql, token->end + 1);
    return arena_printf(arena, "%s.%s", name, postgres_name(arena, sql, *token));
}

/* Each starts CREATE kind name. */
static Definition *read_definition(Arena *arena, const char *sql)
{
    Token kind = lexer_scan_postgres(sql, strlen("CREATE"));
    Token name = lexer_scan_postgres(sql, kind.end);
    return NEW(arena, Definition, dotted_name(arena, sql, &name), sql,
               g_str_has_prefix(sql + kind.start, "VIEW") ||
                   g_str_has_prefix(sql + kind.start, "TABLE"));
}

static void find_needs(Arena *arena, Definition *definition, GHashTable *table)
{
    const char *sql = definition->sql;
    for (Token token = lexer_scan_postgres(sql, 0); token.kind;
         token = lexer_scan_postgres(sql, token.end)) {
        const Definition *needed = token.kind == TOKEN_WORD
                                       ? g_hash_table_lookup(table, dotted_name(arena, sql, &token))
                                       : NULL;
        if (needed && needed != definition && needed->is_relation != (sql[token.end] == '('))
            PUSH(arena, definition->needs, needed);
    }
}

const Definition *definition_find(const char *name)
{
    static GHashTable *by_name;
    static Arena *arena; /* lasts as long as the process */
    if (g_once_init_enter_pointer(&by_name)) {
        arena = arena_new();
        GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
        for (const EmbeddedFile *file = pg_catalog_files; file->path; file++) {
            Names statements = postgres_split(arena, file->text);
            EACH (sql, statements) {
                Definition *definition = read_definition(arena, *sql);
                g_hash_table_insert(table, (void *)definition->name, definition);
            }
        }
        GHashTableIter entries;
        g_hash_table_iter_init(&entries, table);
        for (void *definition; g_hash_table_iter_next(&entries, NULL, &definition);)
            find_needs(arena, definition, table);
        g_once_init_leave_pointer(&by_name, table);
    }
    return g_hash_table_lookup(by_name, name);
}
