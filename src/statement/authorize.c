/* statement/authorize.c: what a statement needs before it may change anything, and its record in
 * the audit log. What its queries read is the binder's to check. */
#include "statement/execution.h"

#include "base/secrets.h"
#include "bind/policy.h"
#include "sql/governance.h"
#include "sql/row_change.h"
#include "sql/table_change.h"
#include "sql/unparse.h"
#include "sql/upkeep.h"

static const char *on_object(Arena *arena, const char *verb, ObjectKind object)
{
    g_autofree char *kind = g_ascii_strup(
        catalog_kind_name(object == OBJECT_VIEW ? ENTRY_VIEW : target_kind(object)), -1);
    return arena_printf(arena, "%s %s", verb, kind);
}

static const char *governing_action(const Governance *governance)
{
    static const char *const actions[][2] = {
        [GOVERN_CREATE_PRINCIPAL] = { "CREATE USER", "CREATE GROUP" },
        [GOVERN_DROP_PRINCIPAL] = { "DROP USER", "DROP GROUP" },
        [GOVERN_SET_PASSWORD] = { "ALTER USER" },
        [GOVERN_ADD_MEMBERS] = { NULL, "ALTER GROUP" },
        [GOVERN_DROP_MEMBERS] = { NULL, "ALTER GROUP" },
        [GOVERN_GRANT] = { "GRANT" },
        [GOVERN_REVOKE] = { "REVOKE" },
        [GOVERN_SET_OWNER] = { "SET OWNER" },
        [GOVERN_SET_POLICY] = { "SET ROW FILTER", "SET MASK" },
        [GOVERN_DROP_POLICY] = { "DROP ROW FILTER", "DROP MASK" },
        [GOVERN_SET_TAGS] = { "SET TAGS", "SET TAGS" },
        [GOVERN_UNSET_TAGS] = { "UNSET TAGS", "UNSET TAGS" },
        [GOVERN_SHOW_GRANTS] = { NULL },
    };
    return actions[governance->action][governance->is_group || governance->column];
}

static bool drops_temporary(const Session *session, const Statement *statement)
{
    if (statement->object == OBJECT_FUNCTION)
        return statement->temporary || temporary_function_find(session, statement->name);
    return target_kind(statement->object) == ENTRY_TABLE &&
           temporary_view_find(session, statement->name);
}

static bool only_appends(const Statement *statement)
{
    return statement->kind == STATEMENT_COPY ||
           (statement->kind == STATEMENT_INSERT && !statement->overwrite &&
            !statement->row_change->condition);
}

const char *statement_action(Arena *arena, const Session *session, const Statement *statement)
{
    static const char *const row_actions[] = {
        [ROWS_INSERT] = "INSERT OVERWRITE", [ROWS_UPDATE] = "UPDATE", [ROWS_DELETE] = "DELETE",
        [ROWS_TRUNCATE] = "TRUNCATE",       [ROWS_MERGE] = "MERGE",
    };
    const char *create = statement->replace ? "CREATE OR REPLACE" : "CREATE";
    switch (statement->kind) {
    case STATEMENT_QUERY:
    case STATEMENT_USE:
    case STATEMENT_SET:
    case STATEMENT_RESET:
    case STATEMENT_SHOW:
    case STATEMENT_SHOW_CREATE:
    case STATEMENT_SHOW_DROPPED:
    case STATEMENT_DESCRIBE:
    case STATEMENT_DESCRIBE_QUERY:
    case STATEMENT_ADVICE:
        return NULL;
    case STATEMENT_CREATE_CONTAINER:
    case STATEMENT_CREATE_FUNCTION:
        return statement->temporary ? NULL : on_object(arena, create, statement->object);
    case STATEMENT_CREATE_TABLE:
        return on_object(arena, create, OBJECT_TABLE);
    case STATEMENT_CREATE_VIEW:
        return statement->temporary ? NULL : on_object(arena, create, OBJECT_VIEW);
    case STATEMENT_DROP:
        return drops_temporary(session, statement) ? NULL
                                                   : on_object(arena, "DROP", statement->object);
    case STATEMENT_INSERT:
    case STATEMENT_ROW_CHANGE:
        return only_appends(statement) ? "INSERT" : row_actions[statement->row_change->action];
    case STATEMENT_COPY:
        return "COPY INTO";
    case STATEMENT_SAVE:
        return "WRITE";
    case STATEMENT_UPKEEP:
        return upkeep_name(statement->upkeep);
    case STATEMENT_TABLE_CHANGE:
        return statement->table_change->kind == CHANGE_RESTORE
                   ? "RESTORE"
                   : on_object(arena, "ALTER", statement->object);
    case STATEMENT_UNDROP:
        return "UNDROP TABLE";
    case STATEMENT_SET_PIPELINE:
        return "SET PIPELINE";
    case STATEMENT_GOVERN:
        return governing_action(statement->governance);
    case STATEMENT_STREAMING_TABLE:
    case STATEMENT_MATERIALIZED_VIEW:
    case STATEMENT_FLOW:
    case STATEMENT_SINK:
        break;
    }
    return "DEFINE PIPELINE";
}

static EntryKind kind_named_by(const Statement *statement)
{
    bool says = statement->kind == STATEMENT_CREATE_CONTAINER ||
                statement->kind == STATEMENT_DROP || statement->kind == STATEMENT_TABLE_CHANGE ||
                statement->kind == STATEMENT_GOVERN || statement->kind == STATEMENT_CREATE_FUNCTION;
    return says ? target_kind(statement->object) : ENTRY_TABLE;
}

static bool require_creation(const Execution *run, Need need, Error *err)
{
    static const Privilege privileges[] = {
        [ENTRY_SCHEMA] = PRIVILEGE_CREATE_SCHEMA,
        [ENTRY_FUNCTION] = PRIVILEGE_CREATE_FUNCTION,
        [ENTRY_VOLUME] = PRIVILEGE_CREATE_VOLUME,
        [ENTRY_TABLE] = PRIVILEGE_CREATE_TABLE,
    };
    if (need.kind == ENTRY_CATALOG)
        return access_require_owner(run->session, "create a catalog", err);
    Need within = { privileges[need.kind], need.kind == ENTRY_SCHEMA ? ENTRY_CATALOG : ENTRY_SCHEMA,
                    name_start(need.name, need.name.len - 1), need.action };
    return access_require(run->session, within, err);
}

bool authorize_as(const Execution *run, const char *principal, const char *rule, Error *err)
{
    const Session *session = run->session;
    const Rights *rights = rights_load(run->arena, session->catalog, session->user, err);
    return rights && (rights_include(rights, principal) ||
                      access_deny(session, statement_action(run->arena, session, run->statement),
                                  unparse_name(run->arena, run->statement->name), err, "%s", rule));
}

/* Whoever defines a function that a policy names decides what its table shows. */
static bool require_policies(const Execution *run, Need need, Error *err)
{
    Facts facts;
    if (!facts_find(run->arena, run->session->catalog, (Fact){ FACT_POLICY }, &facts, err))
        return false;
    EACH (fact, facts) {
        Names function = policy_of_fact(run->arena, fact).function;
        if (g_str_equal(names_join(run->arena, function, "."),
                        names_join(run->arena, need.name, ".")) &&
            !access_require(run->session,
                            (Need){ PRIVILEGE_MANAGE, ENTRY_TABLE, fact->object, need.action },
                            err))
            return false;
    }
    return true;
}

/* A view or a function runs with its owner's rights, so no one else may write it. */
static bool authorize_create(const Execution *run, Need need, Error *err)
{
    const Session *session = run->session;
    CatalogEntry *existing;
    if (!catalog_find(run->arena, session->catalog, need.kind, need.name, &existing, err))
        return false;
    if (!existing || !run->statement->replace)
        return require_creation(run, need, err) &&
               (existing || need.kind != ENTRY_FUNCTION || require_policies(run, need, err));
    need.privilege = PRIVILEGE_MANAGE;
    const char *owner = rights_owner(run->arena, session->catalog, need.kind, need.name, err);
    return owner && access_require(session, need, err) &&
           (!existing->view_text ||
            authorize_as(run, owner, "only its owner may replace a view or a function", err));
}

/* One that is missing is left to a statement with IF EXISTS. */
static bool require_on_entry(const Execution *run, Need need, Privilege privilege, Error *err)
{
    need.privilege = privilege;
    if (access_get(run->arena, run->session, need, err))
        return true;
    if (error_is(err, DENIED) || !run->statement->if_exists ||
        run->statement->kind != STATEMENT_DROP)
        return false;
    error_clear(err);
    return true;
}

/* All but an append goes by the stored rows, which a policy may hide, and can quote them. */
static bool authorize_modify(const Execution *run, Need need, Error *err)
{
    Policies withheld;
    if (!require_on_entry(run, need, PRIVILEGE_MODIFY, err))
        return false;
    if (only_appends(run->statement))
        return true;
    if (!require_on_entry(run, need, PRIVILEGE_SELECT, err) ||
        !policies_withholding(run->arena, run->session, need.name, &withheld, err))
        return false;
    const char *name = unparse_name(run->arena, need.name);
    return !withheld.len || access_deny(run->session, need.action, name, err,
                                        "%s has a row filter or a mask, so `%s` needs MANAGE on it "
                                        "to do more than add rows",
                                        name, run->session->user);
}

static bool authorize_change(const Execution *run, Need need, Error *err)
{
    const TableChange *change = run->statement->table_change;
    if (change->kind == CHANGE_NAME) {
        Need renamed = need;
        renamed.name = target_new_name(run, need.name, err);
        return renamed.name.len && require_on_entry(run, need, PRIVILEGE_MANAGE, err) &&
               require_creation(run, renamed, err);
    }
    need.privilege = PRIVILEGE_TO_SEE;
    const CatalogEntry *entry = access_get(run->arena, run->session, need, err);
    if (!entry)
        return false;
    return need.kind == ENTRY_TABLE && entry->kind != ENTRY_VIEW
               ? authorize_modify(run, need, err)
               : require_on_entry(run, need, PRIVILEGE_MANAGE, err);
}

static bool authorize_named(const Execution *run, const char *action, Error *err)
{
    const char *path;
    Need need = { .kind = kind_named_by(run->statement), .action = action };
    if (!target_path(run, &path, err) || !(need.name = target_name(run, need.kind, err)).len)
        return false;
    switch (run->statement->kind) {
    case STATEMENT_CREATE_CONTAINER:
    case STATEMENT_CREATE_TABLE:
    case STATEMENT_CREATE_VIEW:
    case STATEMENT_CREATE_FUNCTION:
        return authorize_create(run, need, err);
    case STATEMENT_DROP:
        return require_on_entry(run, need, PRIVILEGE_MANAGE, err);
    case STATEMENT_INSERT:
    case STATEMENT_COPY:
    case STATEMENT_ROW_CHANGE:
    case STATEMENT_UPKEEP:
        return authorize_modify(run, need, err);
    case STATEMENT_TABLE_CHANGE:
        return authorize_change(run, need, err);
    default:
        return access_require_owner(run->session, "define or change a pipeline", err);
    }
}

bool authorize(const Execution *run, const char *action, Error *err)
{
    if (run->session->read_only) {
        fail(err, READ_ONLY, run->statement->span, "cannot run %s: this session is read-only",
             action);
        return error_hint(err, "Make changes with `lochan sql`.");
    }
    /* A DataFrame's write comes to other statements, and governing and UNDROP check for themselves.
     */
    StatementKind kind = run->statement->kind;
    return access_is_unlimited(run->session) || kind == STATEMENT_SAVE ||
           kind == STATEMENT_GOVERN || kind == STATEMENT_UNDROP ||
           authorize_named(run, action, err);
}

static const char *audited_object(const Execution *run)
{
    const Statement *statement = run->statement;
    g_auto(Error) invalid = { 0 };
    if (statement->kind == STATEMENT_UNDROP && statement->key)
        return statement->key;
    if (!statement->name.len)
        return statement->governance ? statement->governance->principal : statement->table.location;
    if (strchr(LAST(statement->name), '/'))
        return LAST(statement->name);
    Names name = target_name(run, kind_named_by(statement), &invalid);
    return names_join(run->arena, name.len ? name : statement->name, ".");
}

/* The text of other statements is left out: it may hold a password, or the data of a person who
 * is later to be erased. */
void audit_statement(const Execution *run, const char *action, const Error *failure)
{
    const Statement *statement = run->statement;
    const Session *session = run->session;
    if (failure && error_is(failure, DENIED))
        return;
    if (statement->kind == STATEMENT_SAVE && statement->name.len)
        return;
    const Governance *governance = statement->governance;
    g_autofree char *hidden =
        strcasestr(statement->text ?: "", "s3") ? secrets_hide(statement->text) : NULL;
    Option text = { "statement", hidden ?: statement->text };
    bool is_quoted = statement->kind == STATEMENT_DROP || (governance && !governance->password);
    audit_note(session->catalog, (AuditEvent){ session->user,
                                               session->way_in,
                                               action,
                                               audited_object(run),
                                               { &text, is_quoted },
                                               failure });
}
