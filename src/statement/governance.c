/* statement/governance.c: users and groups, grants, owners, policies and tags. */
#include "sql/governance.h"

#include "bind/policy.h"
#include "catalog/users.h"
#include "sql/unparse.h"
#include "statement/execution.h"

enum { MOST_TAG_BYTES = 1000 };

static PrincipalKind kind_of(bool is_group)
{
    return is_group ? PRINCIPAL_GROUP : PRINCIPAL_USER;
}

static bool create_principal(Catalog *catalog, const Governance *given, Error *err)
{
    EACH (member, given->members)
        if (!users_require(catalog, kind_of(given->of_groups), *member, err))
            return false;
    return users_create(catalog, kind_of(given->is_group), given->principal, given->password,
                        err) &&
           (!given->members.len ||
            users_set_members(catalog, given->principal, kind_of(given->of_groups), given->members,
                              true, err));
}

static bool change_principal(Execution *run, Error *err)
{
    const Governance *given = run->statement->governance;
    Catalog *catalog = run->session->catalog;
    PrincipalKind kind = kind_of(given->is_group), found;
    bool is_own =
        given->action == GOVERN_SET_PASSWORD && g_str_equal(given->principal, run->session->user);
    if ((!is_own && !access_require_owner(run->session, "manage users and groups", err)) ||
        !users_find(catalog, given->principal, &found, err))
        return false;
    switch (given->action) {
    case GOVERN_CREATE_PRINCIPAL:
        return (found == kind && run->statement->if_exists) ||
               create_principal(catalog, given, err);
    case GOVERN_DROP_PRINCIPAL:
        return (!found && run->statement->if_exists) ||
               users_drop(catalog, kind, given->principal, err);
    case GOVERN_SET_PASSWORD:
        return users_set_password(catalog, given->principal, given->password, err);
    default:
        return users_set_members(catalog, given->principal, kind_of(given->of_groups),
                                 given->members, given->action == GOVERN_ADD_MEMBERS, err);
    }
}

static bool show_principals(Execution *run, Error *err)
{
    const Governance *given = run->statement->governance;
    Catalog *catalog = run->session->catalog;
    Names names;
    if (given->principal ? !users_require(catalog, PRINCIPAL_NONE, given->principal, err) ||
                               !users_groups_of(run->arena, catalog, given->principal, &names, err)
                         : !users_list(run->arena, catalog, kind_of(given->is_group), &names, err))
        return false;
    listing_begin(run, "name STRING");
    EACH (name, names)
        if (show_pattern_matches(run->statement->pattern, *name))
            LIST_ROW(run, *name);
    return true;
}

static const CatalogEntry *governed_entry(Execution *run, Privilege privilege, Error *err)
{
    EntryKind kind = target_kind(run->statement->object);
    if (kind == ENTRY_TABLE && temporary_view_find(run->session, run->statement->name))
        return fail(err, "EXPECT_PERMANENT_VIEW_NOT_TEMP", NOWHERE,
                    "a temporary view is its session's alone");
    Need need = { privilege, kind, target_name(run, kind, err),
                  statement_action(run->arena, run->session, run->statement) };
    return need.name.len ? access_get(run->arena, run->session, need, err) : NULL;
}

static bool change_one(const Execution *run, Fact pattern, const Fact *added, Error *err)
{
    return facts_change(run->session->catalog, (Facts){ &pattern, 1 },
                        (Facts){ (Fact *)added, added != NULL }, err);
}

static bool read_privilege(Arena *arena, const char *written, EntryKind kind, Privilege *privilege,
                           Error *err)
{
    *privilege = name_equal(written, "ALL") ? PRIVILEGE_ALL : privilege_named(written);
    if (*privilege < PRIVILEGE_COUNT && privilege_applies(*privilege, kind))
        return true;
    Names known = { 0 };
    for (Privilege each = 0; each < PRIVILEGE_COUNT; each++)
        if (privilege_applies(each, kind))
            PUSH(arena, known, privilege_name(each));
    fail(err, "INVALID_PRIVILEGE", NOWHERE, "%s is not a privilege on a %s", written,
         catalog_kind_name(kind));
    return error_hint(err, "Those are %s.", names_join(arena, known, ", "));
}

/* There is no DENY, which may surprise one who revokes. */
static void warn_if_held(const Execution *run, const Fact *revoked)
{
    g_auto(Error) unread = { 0 };
    const Rights *rights =
        rights_load(run->arena, run->session->catalog, revoked->subject, &unread);
    if (rights && revoked->key &&
        rights_hold(rights, privilege_named(revoked->key), revoked->family, revoked->object))
        notice("`%s` still has %s on %s: by another grant, a group or ownership", revoked->subject,
               revoked->key, unparse_name(run->arena, revoked->object));
}

static bool grant_or_revoke(Execution *run, Error *err)
{
    const Governance *given = run->statement->governance;
    Catalog *catalog = run->session->catalog;
    const CatalogEntry *entry = governed_entry(run, PRIVILEGE_MANAGE, err);
    bool grants = given->action == GOVERN_GRANT;
    Facts facts = { 0 }, none = { 0 };
    if (!entry)
        return false;
    EACH (principal, given->members) {
        if (!users_require(catalog, PRINCIPAL_NONE, *principal, err))
            return false;
        EACH (written, given->privileges) {
            Privilege privilege;
            if (!read_privilege(run->arena, *written, entry->kind, &privilege, err))
                return false;
            const char *key =
                grants || privilege != PRIVILEGE_ALL ? privilege_name(privilege) : NULL;
            PUSH(run->arena, facts,
                 (Fact){ FACT_GRANT, entry->kind, entry->name, *principal, key,
                         run->session->user });
        }
    }
    if (!facts_change(catalog, grants ? none : facts, grants ? facts : none, err))
        return false;
    for (int i = 0; !grants && i < facts.len; i++)
        warn_if_held(run, &facts.items[i]);
    return true;
}

static bool show_grants(Execution *run, Error *err)
{
    Arena *arena = run->arena;
    Catalog *catalog = run->session->catalog;
    const char *principal = run->statement->governance->principal;
    const CatalogEntry *entry = governed_entry(run, PRIVILEGE_TO_SEE, err);
    const Rights *own = entry ? rights_load(arena, catalog, run->session->user, err) : NULL;
    Facts grants;
    Names asked = { 0 };
    if (!own || !rights_grants(arena, catalog, own, entry->kind, entry->name, &grants, err) ||
        (principal && (!users_require(catalog, PRINCIPAL_NONE, principal, err) ||
                       !users_groups_of(arena, catalog, principal, &asked, err))))
        return false;
    listing_begin(run, "Principal STRING, ActionType STRING, ObjectType STRING, ObjectKey STRING");
    EACH (grant, grants) {
        g_autofree char *kind = g_ascii_strup(catalog_kind_name(grant->family), -1);
        if (!principal || g_str_equal(grant->subject, principal) ||
            names_find(asked, grant->subject) >= 0)
            LIST_ROW(run, grant->subject, grant->key, kind, names_join(arena, grant->object, "."));
    }
    return true;
}

static bool set_owner(Execution *run, Error *err)
{
    const char *principal = run->statement->governance->principal;
    const CatalogEntry *entry = governed_entry(run, PRIVILEGE_MANAGE, err);
    if (!entry || !users_require(run->session->catalog, PRINCIPAL_NONE, principal, err))
        return false;
    if (entry->view_text &&
        !authorize_as(run, principal,
                      "a view or a function runs with its owner's rights, so it "
                      "can be handed only to oneself or one's own group",
                      err))
        return false;
    Fact any = { FACT_OWNER, entry->kind, entry->name };
    Fact owner = { FACT_OWNER, entry->kind, entry->name, principal };
    return change_one(run, any, g_str_equal(principal, OWNER_USER) ? NULL : &owner, err);
}

/* A function's name of one part may also be that of one beside the table. */
static bool name_function(Execution *run, Names table, Policy *policy, Error *err)
{
    Names written = policy->function;
    CatalogEntry *found;
    policy->function = session_qualify(run->arena, run->session, written, policy->span, err);
    if (!policy->function.len || !catalog_find(run->arena, run->session->catalog, ENTRY_FUNCTION,
                                               policy->function, &found, err))
        return false;
    if (!found && written.len == 1)
        policy->function =
            VEC_OF(run->arena, Names, table.items[0], table.items[1], LAST(policy->function));
    return true;
}

bool policy_prepare(Execution *run, Names table, const Type *schema, Policy policy, Facts *facts,
                    Error *err)
{
    if (temporary_function_find(run->session, policy.function))
        return fail(err, "INVALID_TEMP_OBJ_REFERENCE", policy.span,
                    "a mask or a row filter cannot be a temporary function");
    if (!name_function(run, table, &policy, err) ||
        !access_get(run->arena, run->session,
                    (Need){ PRIVILEGE_EXECUTE, ENTRY_FUNCTION, policy.function }, err))
        return error_locate(err, policy.span);
    PUSH(run->arena, *facts, policy_fact(run->arena, table, &policy));
    return policy_check(run->binder, &policy, schema, err);
}

static bool set_policy(Execution *run, Error *err)
{
    const Target *target =
        governed_entry(run, PRIVILEGE_MANAGE, err) ? target_open(run, err) : NULL;
    if (target && !target->table) {
        fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", NOWHERE, "%s is a view", target->label);
        return error_hint(err, "Put the policy on its table, or call the function in its query.");
    }
    Facts facts = { 0 };
    return target &&
           policy_prepare(run, target->name, target->schema, *run->statement->governance->policy,
                          &facts, err) &&
           facts_change(run->session->catalog, (Facts){ 0 }, facts, err);
}

static bool check_column(Execution *run, const char *column, Error *err)
{
    const Target *target = target_open(run, err);
    return target && (type_find_field(target->schema, column) >= 0 ||
                      fail(err, "UNRESOLVED_COLUMN", NOWHERE, "%s has no column `%s`",
                           target->label, column));
}

/* The mask of a column that is gone can be dropped too. */
static bool drop_policy(Execution *run, Error *err)
{
    const char *column = run->statement->governance->column;
    const CatalogEntry *entry = governed_entry(run, PRIVILEGE_MANAGE, err);
    Policies policies;
    if (!entry || !policies_of(run->arena, run->session->catalog, entry->name, &policies, err))
        return false;
    const Policy *policy = policies_find(policies, column);
    if (!policy)
        return !column || check_column(run, column, err);
    if (policy->is_declared)
        notice("the pipeline %s declares that policy, and its next run sets it again",
               entry->owner.name);
    return change_one(run, policy_fact(run->arena, entry->name, policy), NULL, err);
}

static bool change_tags(Execution *run, Error *err)
{
    const Governance *given = run->statement->governance;
    const CatalogEntry *entry = governed_entry(run, PRIVILEGE_APPLY_TAG, err);
    if (!entry || (given->column && !check_column(run, given->column, err)))
        return false;
    Facts tags = { 0 };
    EACH (tag, given->tags) {
        if (!*tag->key || MAX(strlen(tag->key), strlen(tag->value)) > MOST_TAG_BYTES)
            return fail(err, "INVALID_TAG", NOWHERE,
                        "a tag has a name, and that and its value have up to %d bytes",
                        MOST_TAG_BYTES);
        PUSH(run->arena, tags,
             (Fact){ FACT_TAG, entry->kind, entry->name,
                     arena_lower(run->arena, given->column ?: ""), tag->key, tag->value });
    }
    return facts_change(run->session->catalog, tags,
                        given->action == GOVERN_SET_TAGS ? tags : (Facts){ 0 }, err);
}

bool run_governance(Execution *run, Error *err)
{
    static StatementRunner *const runners[] = {
        [GOVERN_CREATE_PRINCIPAL] = change_principal,
        [GOVERN_DROP_PRINCIPAL] = change_principal,
        [GOVERN_SET_PASSWORD] = change_principal,
        [GOVERN_ADD_MEMBERS] = change_principal,
        [GOVERN_DROP_MEMBERS] = change_principal,
        [GOVERN_GRANT] = grant_or_revoke,
        [GOVERN_REVOKE] = grant_or_revoke,
        [GOVERN_SET_OWNER] = set_owner,
        [GOVERN_SET_POLICY] = set_policy,
        [GOVERN_DROP_POLICY] = drop_policy,
        [GOVERN_SET_TAGS] = change_tags,
        [GOVERN_UNSET_TAGS] = change_tags,
        [GOVERN_SHOW_PRINCIPALS] = show_principals,
        [GOVERN_SHOW_GRANTS] = show_grants,
    };
    return runners[run->statement->governance->action](run, err);
}
