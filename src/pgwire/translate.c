/* pgwire/translate.c: DuckDB reads most of PostgreSQL's grammar. This rewrites the rest: names in
 * pg_catalog, casts to OID types, array literals, collations and functions in FROM. */
#include "pgwire/translate.h"

#include "base/cursor.h"
#include "base/value_text.h"
#include "duck/duck.h"
#include "sql/postgres.h"

enum { MOST_BYTES = 1 << 20, MOST_DEPTH = 100 };

typedef struct Translation {
    Arena *arena;
    const char *text;
    VEC(Token) tokens; /* without comments; the last is TOKEN_END */
    int at, depth;
    Exprs parameters;
    GString *out;
    Definitions needs;
    Names own_tables; /* that WITH may define */
    Error *err;
} Translation;

/* What is known between a pair of brackets. */
typedef struct Group {
    bool in_from, at_table;
    bool from_is_argument; /* as in extract(year FROM t) */
    bool is_cast;
    size_t start, operand; /* in the output: of the group, and of the last operand */
    bool operand_is_column;
} Group;

static Translation begin(Arena *arena, const char *text)
{
    Translation t = { arena, text };
    Token token = { 0 };
    do {
        token = lexer_scan_postgres(text, token.end);
        if (token.kind != TOKEN_COMMENT)
            PUSH(arena, t.tokens, token);
    } while (token.kind != TOKEN_END);
    return t;
}

static Token token_at(const Translation *t, int ahead)
{
    int index = t->at + ahead;
    return index < 0 || index >= t->tokens.len ? LAST(t->tokens) : t->tokens.items[index];
}

/* Whether it is one of the words or symbols, which have spaces between them. */
static bool is(const Translation *t, int ahead, const char *words)
{
    Token token = token_at(t, ahead);
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           is_one_of(t->text + token.start, token.end - token.start, words);
}

static bool is_name(const Translation *t, int ahead)
{
    return token_at(t, ahead).kind == TOKEN_WORD || token_at(t, ahead).kind == TOKEN_QUOTED;
}

static const char *name_at(const Translation *t, int ahead)
{
    return is_name(t, ahead) ? postgres_name(t->arena, t->text, token_at(t, ahead)) : "";
}

static bool is_schema(const Translation *t, int ahead, const char *schema)
{
    return is(t, ahead + 1, ".") && g_str_equal(name_at(t, ahead), schema);
}

static const Definition *standard_definition(const Translation *t, int ahead)
{
    return definition_find(arena_printf(t->arena, STANDARD_SCHEMA "%s", name_at(t, ahead)));
}

/* Only a name where a table stands counts, since a column may well be called pg_type. */
static bool is_at_our_table(const Translation *t)
{
    bool is_qualified = is_schema(t, 0, "pg_catalog");
    const Definition *found = definition_find(name_at(t, is_qualified ? 2 : 0));
    if (is_qualified && found && found->is_relation)
        return true;
    int before = -1;
    while (is(t, before, "("))
        before--;
    if (!is(t, before, "from join") || is(t, before - 1, "distinct") ||
        is(t, before - 3, "extract substring trim"))
        return false;
    if (is_qualified)
        return !is(t, 2, "generate_series unnest");
    return found && g_str_has_prefix(found->name, "pg_") && !is(t, 1, ".");
}

bool is_catalog_query(const char *text)
{
    g_autoptr(Arena) arena = arena_new();
    Translation t = begin(arena, text);
    if (!is(&t, 0, "select with ( values table"))
        return false;
    bool reads_standard = false, reads_other = false, calls_ours = false, has_from = false;
    for (; t.at < t.tokens.len; t.at++) {
        if (!is_name(&t, 0) || is(&t, -1, "."))
            continue;
        if (is_at_our_table(&t))
            return true;
        if (is_schema(&t, 0, "information_schema"))
            *(standard_definition(&t, 2) ? &reads_standard : &reads_other) = true;
        has_from |= is(&t, 0, "from");
        int name = is_schema(&t, 0, "pg_catalog") ? 2 : 0;
        calls_ours |= is(&t, name, "regclass regtype regnamespace") ||
                      (is(&t, name + 1, "(") && definition_find(name_at(&t, name)) &&
                       !is(&t, name,
                           "version current_user session_user user current_schema "
                           "current_catalog current_database now"));
    }
    return (reads_standard && !reads_other) || (calls_ours && !has_from);
}

static void need(Translation *t, const char *name)
{
    const Definition *definition = definition_find(name);
    if (definition)
        PUSH(t->arena, t->needs, definition);
}

static void emit(Translation *t, const char *text)
{
    g_string_append_printf(t->out, " %s", text);
}

static void emit_token(Translation *t)
{
    Token token = token_at(t, 0), before = token_at(t, -1);
    if (token.kind == TOKEN_QUOTED) {
        GString *name = g_string_append(arena_string(t->arena), name_at(t, 0));
        g_string_replace(name, "\"", "\"\"", 0);
        g_string_append_printf(t->out, " \"%s\"", name->str);
    } else if (token.kind == TOKEN_WORD) {
        emit(t, name_at(t, 0));
    } else {
        if (token.kind != TOKEN_SYMBOL || before.kind != TOKEN_SYMBOL || before.end != token.start)
            g_string_append_c(t->out, ' ');
        g_string_append_len(t->out, t->text + token.start, token.end - token.start);
    }
    t->at++;
}

static void emit_string(Translation *t, const char *text)
{
    Names elements;
    g_auto(Error) is_no_array = { 0 };
    g_string_append_c(t->out, ' ');
    if (*text != '{' || !postgres_array_parse(t->arena, text, &elements, &is_no_array))
        return duck_quote(t->out, text, strlen(text));
    g_string_append_c(t->out, '[');
    EACH (element, elements) {
        g_string_append(t->out, element == elements.items ? "" : ", ");
        if (!*element || (**element && !(*element)[strspn(*element, G_CSET_DIGITS)]))
            g_string_append(t->out, *element ?: "NULL");
        else
            duck_quote(t->out, *element, strlen(*element));
    }
    g_string_append_c(t->out, ']');
}

static bool emit_value(Translation *t, const Expr *value)
{
    if (t->out->len > MOST_BYTES)
        return fail(t->err, "QUERY_TOO_COMPLEX", NOWHERE,
                    "a query of pg_catalog can come to %d bytes", MOST_BYTES);
    if (expr_is_call(value, "array")) {
        emit(t, "[");
        EACH (item, value->args)
            if (!emit_value(t, *item) || !g_string_append_c(t->out, ','))
                return false;
        emit(t, "]");
    } else if (value->kind == EXPR_CAST || expr_is_call(value, POSTGRES_FUNCTIONS "numeric")) {
        return emit_value(t, value->args.items[0]);
    } else if (value->kind != EXPR_LITERAL || value->type->kind == T_BINARY) {
        return fail_unsupported(t->err, NOWHERE, "such a parameter in a query of pg_catalog");
    } else if (value->value.is_null) {
        emit(t, value->type->kind == T_STRING ? "NULL::VARCHAR" : "NULL");
    } else {
        Column *column = NEW_ARRAY(t->arena, Column, 1);
        column_init(t->arena, column, value->type);
        value_append(column, &value->value);
        GString *text = arena_string(t->arena);
        value_format(text, column, 0, NULL);
        if (type_is_integral(value->type) || value->type->kind == T_BOOLEAN)
            g_string_append_printf(t->out, " (%s)", text->str);
        else
            emit_string(t, text->str);
    }
    return true;
}

/* Makes the output from `start` on the argument of a macro. */
static void wrap(Translation *t, size_t start, const char *macro)
{
    need(t, macro);
    g_string_insert(t->out, start, arena_printf(t->arena, " %s(", macro));
    g_string_append_c(t->out, ')');
}

/* A regclass is an OID that shows as a name. Here it is the one or the other: a column is cast so
 * as to be shown, and anything else so as to be compared. Gives the type that it then has. */
static const char *cast_to_oid_type(Translation *t, size_t start, bool is_column)
{
    int next = is_schema(t, 2, "pg_catalog") ? 4 : 2;
    bool cast_again = is(t, 1, "::");
    bool is_shown = cast_again ? is(t, next, "text varchar name character") : is_column;
    wrap(t, start, arena_printf(t->arena, "cast_%s", name_at(t, 0)));
    if (is_shown)
        wrap(t, start, "name_of");
    return is_shown ? "VARCHAR" : "BIGINT";
}

/* The cursor is at `::`, or at the AS of a CAST. */
static void cast(Translation *t, Group *group)
{
    static Option simple[] = {
        { "name", "VARCHAR" },           { "char", "VARCHAR" },           { "regproc", "VARCHAR" },
        { "regprocedure", "VARCHAR" },   { "int2vector", "INT2[]" },      { "oidvector", "INT8[]" },
        { "sql_identifier", "VARCHAR" }, { "character_data", "VARCHAR" }, { "xid", "INT8" },
        { "yes_or_no", "VARCHAR" },      { "cardinal_number", "INT4" },
    };
    bool is_postfix = is(t, 0, "::");
    t->at += is(t, 2, ".") ? 3 : 1;
    const char *type = is(t, 0, "regclass regtype regnamespace regrole")
                           ? cast_to_oid_type(t, is_postfix ? group->operand : group->start,
                                              group->operand_is_column)
                           : options_get((Options){ simple, G_N_ELEMENTS(simple) }, name_at(t, 0));
    emit(t, is_postfix ? "::" : "AS");
    if (type) {
        emit(t, type);
        t->at++;
    } else if (is_name(t, 0)) {
        emit_token(t);
    }
}

static bool translate_group(Translation *t, Group group);

static bool brackets(Translation *t, Group inner)
{
    if (t->depth++ == MOST_DEPTH)
        return fail(t->err, "QUERY_TOO_COMPLEX", NOWHERE,
                    "a query of pg_catalog can nest %d levels deep", MOST_DEPTH);
    emit_token(t);
    if (!translate_group(t, inner))
        return false;
    if (token_at(t, 0).kind == TOKEN_END)
        return fail(t->err, "PARSE_SYNTAX_ERROR", NOWHERE, "a bracket is never closed");
    emit_token(t);
    t->depth--;
    return true;
}

#define AFTER_TABLES "where group order having limit offset fetch window union except intersect"

/* In PostgreSQL the alias of a function in FROM names its one column too. */
static void alias_function(Translation *t, const char *name)
{
    if (is(t, 0, "with")) {
        emit_token(t);
        emit_token(t);
    }
    t->at += is(t, 0, "as");
    emit(t, "AS");
    if (!is_name(t, 0) || is(t, 0, AFTER_TABLES " join left right full inner cross on using")) {
        g_string_append_printf(t->out, " %s(%s)", name, name);
        return;
    }
    size_t start = t->out->len;
    emit_token(t);
    if (!is(t, 0, "("))
        g_string_append_printf(t->out, "(%s)", arena_strdup(t->arena, t->out->str + start));
}

/* A function that gives one value is a table of one row. */
static bool function_as_table(Translation *t, const char *name)
{
    emit(t, "(SELECT");
    emit_token(t);
    if (!brackets(t, (Group){ 0 }))
        return false;
    emit(t, ")");
    alias_function(t, name);
    return true;
}

static bool table(Translation *t)
{
    t->at += is_schema(t, 2, "pg_catalog") || is_schema(t, 2, "information_schema") ? 2 : 0;
    bool is_standard = is_schema(t, 0, "information_schema");
    t->at += is_standard || is_schema(t, 0, "pg_catalog") ? 2 : 0;
    const char *name = name_at(t, 0);
    const Definition *found = is_standard ? standard_definition(t, 0) : definition_find(name);
    bool is_call = is(t, 1, "("), is_series = is(t, 0, "unnest generate_series");
    if (is_call && is(t, 0, "string_to_array"))
        return function_as_table(t, name);
    if (is(t, 1, ".") || !(found || (is_call ? is_series : names_find(t->own_tables, name) >= 0))) {
        fail(t->err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE, "pg_catalog has no `%s` here", name);
        return error_hint(t->err, "A query of pg_catalog cannot also read the lakehouse's tables. "
                                  "One of catalog.information_schema can.");
    }
    if (found) {
        need(t, found->name);
        emit(t, found->name);
        t->at++;
    } else {
        emit_token(t);
    }
    if (is_call && !brackets(t, (Group){ 0 }))
        return false;
    if (is_call && is_series)
        alias_function(t, name);
    return true;
}

static bool name_or_call(Translation *t, Group *group)
{
    if (!is(t, -1, "."))
        group->operand = t->out->len;
    if (is_schema(t, 0, "pg_catalog") || is_schema(t, 0, "information_schema"))
        t->at += 2;
    bool is_call = is(t, 1, "(") &&
                   !is(t, 0, "select where and or not on when then else by having distinct as");
    Group inner = { .from_is_argument = is(t, 0, "extract substring trim overlay"),
                    .is_cast = is(t, 0, "cast") };
    const Definition *found = definition_find(name_at(t, 0));
    if (found && !found->is_relation)
        need(t, found->name);
    if (is(t, 0, "json_build_object jsonb_build_object")) { /* a macro cannot take any number */
        emit(t, "json_object");
        t->at++;
    } else if (token_at(t, 0).kind != TOKEN_END) {
        emit_token(t);
    }
    group->operand_is_column = !is_call;
    return !is_call || brackets(t, inner);
}

static bool word(Translation *t, Group *group)
{
    if (is(t, 0, "pivot unpivot pivot_wider pivot_longer summarize describe") ||
        (is(t, 0, "show desc table") && is(t, -1, "(")))
        return fail_unsupported(t->err, NOWHERE, "this clause in a query of pg_catalog");
    if (is(t, 0, "collate")) {
        t->at += is(t, 2, ".") ? 4 : 2;
    } else if (is(t, 0, "operator") && is_schema(t, 2, "pg_catalog") && is(t, 5, ")")) {
        t->tokens.items[t->at + 5] = token_at(t, 4);
        t->at += 5;
    } else if (is(t, 0, "as") && group->is_cast) {
        cast(t, group);
    } else if (is(t, 0, "join") || (is(t, 0, "from") && !group->from_is_argument &&
                                    !(is(t, -1, "distinct") && is(t, -2, "is not")))) {
        group->in_from = group->at_table = true;
        emit_token(t);
    } else {
        if (is(t, 0, "select values with " AFTER_TABLES) && !is(t, -1, ". as"))
            group->in_from = group->from_is_argument = false;
        return name_or_call(t, group);
    }
    return true;
}

static bool constant(Translation *t, Group *group)
{
    Token token = token_at(t, 0);
    int number = postgres_parameter_number(t->text, token);
    group->operand = t->out->len;
    group->operand_is_column = false;
    if (token.kind == TOKEN_NUMBER) {
        emit_token(t);
        return true;
    }
    t->at++;
    if (number && number <= t->parameters.len)
        return emit_value(t, t->parameters.items[number - 1]);
    if (token.kind != TOKEN_STRING)
        return fail(t->err, "UNBOUND_SQL_PARAMETER", NOWHERE, "there is no parameter $%d", number);
    GString *value = arena_string(t->arena);
    lexer_unescape_postgres(value, t->text, token);
    emit_string(t, value->str);
    return true;
}

static bool is_at_search_of_column(const Translation *t, const Group *group)
{
    return is(t, 0, "=") && is(t, 1, "any") && is(t, 2, "(") && is_name(t, 3) &&
           !is(t, 3, "select with values array") && group->operand_is_column &&
           !strchr("+-*/%|", t->out->str[group->operand - 1]);
}

/* DuckDB makes a subquery of `= ANY (array)`, which it cannot have in an outer join. */
static bool search_column(Translation *t, const Group *group)
{
    t->at += 2;
    emit(t, ",");
    if (!brackets(t, (Group){ 0 }))
        return false;
    wrap(t, group->operand, "equals_any");
    return true;
}

static bool step(Translation *t, Group *group)
{
    Token token = token_at(t, 0);
    bool at_table = group->at_table && !is(t, 0, "select values with");
    group->at_table = at_table && is(t, 0, "lateral only");
    if (group->at_table) {
        emit_token(t);
    } else if (is(t, 0, "( [")) {
        if (is(t, 0, "(")) {
            group->operand = t->out->len;
            group->operand_is_column = false;
        }
        return brackets(t, (Group){ at_table, at_table });
    } else if (at_table) {
        return table(t);
    } else if (is_name(t, 0)) {
        return word(t, group);
    } else if (token.kind != TOKEN_SYMBOL || t->text[token.start] == '$') {
        return constant(t, group);
    } else if (is(t, 0, "::")) {
        cast(t, group);
    } else if (is_at_search_of_column(t, group)) {
        return search_column(t, group);
    } else {
        group->at_table = group->in_from && is(t, 0, ",");
        if (is(t, 0, "~ !~"))
            need(t, "regexp_full_match");
        else if (is(t, 0, "~* !~*"))
            need(t, arena_strndup(t->arena, t->text + token.start, token.end - token.start));
        emit_token(t);
    }
    return true;
}

static bool translate_group(Translation *t, Group group)
{
    group.start = group.operand = t->out->len;
    while (token_at(t, 0).kind != TOKEN_END && !is(t, 0, ") ]"))
        if (!step(t, &group))
            return false;
    return true;
}

bool translate_catalog_query(Arena *arena, const char *text, Exprs parameters,
                             Translated *translated, Error *err)
{
    if (strlen(text) > MOST_BYTES / 16)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE, "a query of pg_catalog can have %d bytes",
                    MOST_BYTES / 16);
    Translation t = begin(arena, text);
    t.parameters = parameters;
    t.out = arena_string(arena);
    t.err = err;
    bool freezes_time = false;
    for (; t.at < t.tokens.len; t.at++) {
        const char *name = name_at(&t, 0);
        if (is(&t, -1, "with recursive ,") && is(&t, 1, "as ("))
            PUSH(arena, t.own_tables, name);
        freezes_time |=
            is_one_of(name, strlen(name),
                      "age localtime localtimestamp current_localtime current_localtimestamp");
    }
    t.at = 0;
    if (!translate_group(&t, (Group){ 0 }))
        return false;
    *translated = (Translated){ t.out->str, t.needs, freezes_time };
    return token_at(&t, 0).kind == TOKEN_END ||
           fail(err, "PARSE_SYNTAX_ERROR", NOWHERE, "a bracket closes that was never opened");
}
