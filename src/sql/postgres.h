/* sql/postgres.h: the SQL of the PostgreSQL endpoint. Its queries are Spark's, with PostgreSQL's
 * quotes, parameters, type names and a few of its forms; around them stand commands of its own. */
#pragma once
#include "sql/lexer.h"
#include "sql/statement.h"

/* Functions that differ from Spark's of the same name have this before it. */
#define POSTGRES_FUNCTIONS "pg_catalog."
#define POSTGRES_VERSION "14.0"
#define POSTGRES_VERSION_TEXT "PostgreSQL " POSTGRES_VERSION " (lochan)"

typedef enum CommandKind {
    COMMAND_EMPTY,
    COMMAND_STATEMENT, /* query: a statement of Spark's */
    COMMAND_BEGIN,     /* isolation */
    COMMAND_COMMIT,    /* chain */
    COMMAND_ROLLBACK,  /* chain */
    COMMAND_SAVEPOINT, /* name, as have the next two */
    COMMAND_RELEASE,
    COMMAND_ROLLBACK_TO,
    COMMAND_SET,        /* name, value (NULL for the default), local */
    COMMAND_RESET,      /* name, or NULL for all */
    COMMAND_SHOW,       /* name, or NULL for all; and query, in case it is Spark's SHOW */
    COMMAND_DISCARD,    /* of all */
    COMMAND_NOTHING,    /* name: the tag of a command that has nothing to act on here */
    COMMAND_PREPARE,    /* name, types, query */
    COMMAND_EXECUTE,    /* name, arguments */
    COMMAND_DEALLOCATE, /* name, or NULL for all */
    COMMAND_DECLARE,    /* name, query, hold, binary */
    COMMAND_FETCH,      /* name, count, as has the next */
    COMMAND_MOVE,
    COMMAND_CLOSE, /* name, or NULL for all */
    COMMAND_COPY,  /* query, copy */
} CommandKind;

typedef struct CopyFormat {
    enum { COPY_TEXT, COPY_CSV, COPY_BINARY } kind;
    char delimiter;
    const char *null;
    bool header;
} CopyFormat;

typedef struct PostgresCommand {
    CommandKind kind;
    const char *name, *value, *query;
    const char *isolation; /* such as "read committed"; NULL if it is not said */
    Types types;
    Exprs arguments;
    int64_t count; /* INT64_MAX for all */
    CopyFormat copy;
    bool local, chain, hold, binary;
} PostgresCommand;

/* The texts of the statements that semicolons separate, without the empty ones. */
Names postgres_split(Arena *arena, const char *text);
/* Leaves a query inside it unread. The text must last as long as the arena. */
[[nodiscard]] PostgresCommand *postgres_parse_command(Arena *arena, const char *text, Error *err);
/* A copy of one of the parameters stands for each of $1, $2 and so on, and has its span. */
[[nodiscard]] Statement *postgres_parse_statement(Arena *arena, const char *text, Exprs parameters,
                                                  Error *err);

/* postgres_text.c: values as PostgreSQL writes them. */

/* The n of a token $n, else 0. */
int postgres_parameter_number(const char *text, Token token);
/* What a TOKEN_WORD, which is folded to lower case, or a TOKEN_QUOTED names. */
char *postgres_name(Arena *arena, const char *text, Token token);
/* {a,"b c",NULL}, of one dimension. A NULL element is a NULL pointer. */
[[nodiscard]] bool postgres_array_parse(Arena *arena, const char *text, Names *elements,
                                        Error *err);
/* The literal for \x0aff, or for bytes with escapes in octal. */
[[nodiscard]] Expr *postgres_bytes_parse(Arena *arena, const char *text, Error *err);
/* "1 day 02:30:00", "5m" or "1.5 hours ago" in the words of interval_parse_units. What it does not
 * know it leaves for that to refuse. */
const char *postgres_interval_units(Arena *arena, const char *text);
[[nodiscard]] Expr *postgres_interval_parse(Arena *arena, const char *text, Error *err);
