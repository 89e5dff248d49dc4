#include "sql/governance.h"

#include "sql/parser.h"

static const char *name_or_string(Parser *p)
{
    return sql_kind(p, 0) == TOKEN_STRING ? sql_string(p) : sql_identifier(p);
}

static const char *principal(Parser *p)
{
    return arena_lower(p->arena, name_or_string(p));
}

static Names principals(Parser *p)
{
    Names names = { 0 };
    do
        PUSH(p->arena, names, principal(p));
    while (sql_take(p, ","));
    return names;
}

/* Its error quotes no token, since any may be the password. */
static void password_clause(Parser *p, Governance *governance, bool is_needed)
{
    int first = p->at;
    if (sql_take(p, "PASSWORD,WITH PASSWORD,SET PASSWORD") &&
        (sql_kind(p, 0) == TOKEN_STRING || sql_string_marker(p, p->at, 0)))
        governance->password = sql_string(p);
    if (sql_kind(p, 0) != TOKEN_END || (!governance->password && (is_needed || p->at > first)))
        sql_fail(p, "PARSE_SYNTAX_ERROR", sql_span_of(p, first, first),
                 "Put a name that is not one word in backticks.",
                 "expected PASSWORD and a string in quotes after the user's name, and no more");
}

static void member_list(Parser *p, Governance *governance)
{
    governance->of_groups = sql_at(p, "GROUP,GROUPS");
    sql_expect(p, "USER,USERS,GROUP,GROUPS");
    governance->members = principals(p);
}

static void principal_statement(Parser *p, Statement *statement, Governance *governance)
{
    bool creates = sql_at(p, "CREATE"), drops = sql_at(p, "DROP");
    governance->is_group = sql_next_is(p, "GROUP");
    p->at += 2;
    statement->if_exists =
        creates ? sql_take(p, "IF NOT EXISTS") : drops && sql_take(p, "IF EXISTS");
    governance->principal = principal(p);
    if (drops) {
        governance->action = GOVERN_DROP_PRINCIPAL;
    } else if (!governance->is_group) {
        governance->action = creates ? GOVERN_CREATE_PRINCIPAL : GOVERN_SET_PASSWORD;
        password_clause(p, governance, !creates);
    } else if (creates) {
        governance->action = GOVERN_CREATE_PRINCIPAL;
        if (sql_take(p, "WITH"))
            member_list(p, governance);
    } else {
        governance->action = sql_at(p, "ADD") ? GOVERN_ADD_MEMBERS : GOVERN_DROP_MEMBERS;
        sql_expect(p, "ADD,DROP,REMOVE");
        member_list(p, governance);
    }
}

/* Takes the words that tell what kind of thing is named next. */
static bool object_kind(Parser *p, Statement *statement)
{
    statement->object = OBJECT_TABLE;
    if (sql_is_name(p, p->at + 1) && sql_take(p, "FUNCTION"))
        statement->object = OBJECT_FUNCTION;
    else if (!sql_container_kind(p, statement))
        return sql_take(p, "TABLE,VIEW,STREAMING TABLE,MATERIALIZED VIEW");
    return true;
}

static void securable(Parser *p, Statement *statement)
{
    sql_expect(p, "ON");
    if (!sql_next_is(p, "."))
        sql_refuse(p, "METASTORE,ANY FILE,ANONYMOUS FUNCTION,EXTERNAL LOCATION,STORAGE CREDENTIAL");
    object_kind(p, statement);
    sql_statement_name(p, statement);
}

static const char *privilege(Parser *p)
{
    Names words = { 0 };
    do
        PUSH(p->arena, words, sql_identifier(p));
    while (sql_kind(p, 0) == TOKEN_WORD && !sql_at(p, "ON,TO,FROM"));
    if (sql_at(p, "("))
        sql_unsupported(p, p->at, "privileges on columns; use a mask or a view");
    return g_strdelimit(names_join(p->arena, words, " "), "_", ' ');
}

static void grant_or_revoke(Parser *p, Statement *statement, Governance *governance)
{
    bool grants = sql_match(p, p->at++, "GRANT");
    governance->action = grants ? GOVERN_GRANT : GOVERN_REVOKE;
    do
        PUSH(p->arena, governance->privileges, privilege(p));
    while (sql_take(p, ","));
    securable(p, statement);
    sql_expect(p, grants ? "TO" : "FROM");
    governance->members = principals(p);
    sql_refuse(p, "WITH GRANT OPTION");
}

static void show_grants(Parser *p, Statement *statement, Governance *governance)
{
    governance->action = GOVERN_SHOW_GRANTS;
    if (!sql_at(p, "ON"))
        governance->principal = principal(p);
    securable(p, statement);
}

static void show_principals(Parser *p, Statement *statement, Governance *governance)
{
    governance->action = GOVERN_SHOW_PRINCIPALS;
    governance->is_group = sql_next_is(p, "GROUPS");
    p->at += 2;
    if (governance->is_group && sql_take(p, "WITH USER,WITH GROUP"))
        governance->principal = principal(p);
    if (sql_take(p, "LIKE") || sql_kind(p, 0) != TOKEN_END)
        statement->pattern = sql_option_key(p);
}

static void tag(Parser *p, Governance *governance)
{
    const char *key = name_or_string(p);
    bool has_value = governance->action == GOVERN_SET_TAGS && sql_take(p, "=");
    PUSH(p->arena, governance->tags, (Option){ key, has_value ? name_or_string(p) : "" });
}

/* SET TAG ON kind name key [= value], and UNSET TAG. */
static void tag_on(Parser *p, Statement *statement, Governance *governance)
{
    governance->action = sql_at(p, "SET") ? GOVERN_SET_TAGS : GOVERN_UNSET_TAGS;
    p->at += 3;
    bool is_column = sql_take(p, "COLUMN");
    if (!object_kind(p, statement) && !is_column)
        sql_unexpected(p, "CATALOG, SCHEMA, TABLE, VIEW, COLUMN, VOLUME or FUNCTION");
    sql_statement_name(p, statement);
    if (is_column && statement->name.len < 2)
        sql_unexpected(p, "a dot and the name of a column");
    else if (is_column)
        governance->column = statement->name.items[--statement->name.len];
    tag(p, governance);
}

/* What follows ALTER, a name and maybe a column. */
static bool alteration(Parser *p, const Statement *statement, Governance *governance)
{
    const char *column = governance->column;
    bool is_table = statement->object == OBJECT_TABLE;
    if (sql_at(p, "SET TAGS,UNSET TAGS")) {
        governance->action = sql_at(p, "SET") ? GOVERN_SET_TAGS : GOVERN_UNSET_TAGS;
        p->at += 2;
        sql_expect(p, "(");
        do
            tag(p, governance);
        while (sql_take(p, ","));
        sql_expect(p, ")");
    } else if (is_table && sql_take(p, column ? "SET MASK" : "SET ROW FILTER")) {
        governance->action = GOVERN_SET_POLICY;
        governance->policy = sql_policy(p, column);
    } else if (is_table && sql_take(p, column ? "DROP MASK" : "DROP ROW FILTER")) {
        governance->action = GOVERN_DROP_POLICY;
    } else if (!column && sql_take(p, "OWNER TO,SET OWNER TO")) {
        governance->action = GOVERN_SET_OWNER;
        governance->principal = principal(p);
    } else {
        return false;
    }
    return true;
}

/* Leaves the cursor where it was if this is another ALTER. */
static bool alter(Parser *p, Statement *statement, Governance *governance)
{
    int first = p->at++, positional_read = p->positional_read;
    if (object_kind(p, statement)) {
        sql_statement_name(p, statement);
        if (statement->object == OBJECT_TABLE &&
            sql_take(p, "ALTER COLUMN,CHANGE COLUMN,ALTER,CHANGE") && sql_is_name(p, p->at))
            governance->column = sql_identifier(p);
        if (p->failed || alteration(p, statement, governance))
            return true;
    }
    p->at = first;
    p->positional_read = positional_read;
    return false;
}

bool sql_governance(Parser *p, Statement *statement)
{
    Governance governance = { 0 };
    if (sql_at(p, "CREATE USER,CREATE GROUP,ALTER USER,ALTER GROUP,DROP USER,DROP GROUP"))
        principal_statement(p, statement, &governance);
    else if (sql_at(p, "GRANT,REVOKE"))
        grant_or_revoke(p, statement, &governance);
    else if (sql_take(p, "SHOW GRANTS,SHOW GRANT"))
        show_grants(p, statement, &governance);
    else if (sql_at(p, "SHOW USERS,SHOW GROUPS"))
        show_principals(p, statement, &governance);
    else if (sql_at(p, "SET TAG ON,UNSET TAG ON"))
        tag_on(p, statement, &governance);
    else if (!sql_at(p, "ALTER") || !alter(p, statement, &governance))
        return false;
    statement->kind = STATEMENT_GOVERN;
    statement->governance = arena_copy(p->arena, &governance, sizeof governance);
    return true;
}
