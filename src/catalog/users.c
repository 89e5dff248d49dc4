/* catalog/users.c: users, groups and their members. */
#include "catalog/users.h"

#include "catalog/database.h"

enum { MOST_NAME_BYTES = 255 };

static const char *const kind_names[] = { "user or group", "user", "group" };

/* Those that every lakehouse has, without a row. */
static PrincipalKind built_in_kind(const char *name)
{
    return g_str_equal(name, OWNER_USER) ? PRINCIPAL_USER
           : g_str_equal(name, EVERYONE) ? PRINCIPAL_GROUP
                                         : PRINCIPAL_NONE;
}

static bool select_names(Arena *arena, Catalog *catalog, const char *sql, const char *parameter,
                         Names *names, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog, sql, PARAMETERS(parameter), &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *names, **row);
    names_sort(*names);
    return true;
}

bool users_find(Catalog *catalog, const char *name, PrincipalKind *kind, Error *err)
{
    if ((*kind = built_in_kind(name)))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Names found = { 0 };
    if (!select_names(arena, catalog, "SELECT kind FROM principals WHERE name = ?", name, &found,
                      err))
        return false;
    if (found.len)
        *kind = g_str_equal(*found.items, "user") ? PRINCIPAL_USER : PRINCIPAL_GROUP;
    return true;
}

bool users_require(Catalog *catalog, PrincipalKind kind, const char *name, Error *err)
{
    PrincipalKind found;
    if (!users_find(catalog, name, &found, err))
        return false;
    if (found && (!kind || kind == found))
        return true;
    fail(err, "PRINCIPAL_DOES_NOT_EXIST", NOWHERE, "there is no %s `%s`", kind_names[kind], name);
    return found ? error_hint(err, "That is a %s.", kind_names[found])
                 : error_hint(err, "SHOW USERS and SHOW GROUPS list them.");
}

bool users_list(Arena *arena, Catalog *catalog, PrincipalKind kind, Names *names, Error *err)
{
    *names = VEC_OF(arena, Names, kind == PRINCIPAL_USER ? OWNER_USER : EVERYONE);
    return select_names(arena, catalog, "SELECT name FROM principals WHERE kind = ?",
                        kind_names[kind], names, err);
}

bool users_groups_of(Arena *arena, Catalog *catalog, const char *name, Names *groups, Error *err)
{
    PrincipalKind kind;
    if (!users_find(catalog, name, &kind, err))
        return false;
    *groups = (Names){ 0 };
    for (int i = -1; i < groups->len; i++) {
        Names above = { 0 };
        if (!select_names(arena, catalog, "SELECT group_name FROM members WHERE member = ?",
                          i < 0 ? name : groups->items[i], &above, err))
            return false;
        EACH (group, above)
            if (names_find(*groups, *group) < 0)
                PUSH(arena, *groups, *group);
    }
    if (kind == PRINCIPAL_USER)
        PUSH(arena, *groups, EVERYONE);
    names_sort(*groups);
    return true;
}

static bool check_new_name(Catalog *catalog, const char *name, Error *err)
{
    bool is_valid = *name && strlen(name) <= MOST_NAME_BYTES && g_utf8_validate(name, -1, NULL);
    for (const char *c = name; *c; c++)
        is_valid &= !g_ascii_iscntrl(*c);
    if (!is_valid)
        return fail(err, "INVALID_PRINCIPAL_NAME", NOWHERE,
                    "a user's or group's name has 1 to %d bytes, and no control characters",
                    MOST_NAME_BYTES);
    PrincipalKind taken;
    return users_find(catalog, name, &taken, err) &&
           (!taken || fail(err, "PRINCIPAL_ALREADY_EXISTS", NOWHERE, "the %s `%s` already exists",
                           kind_names[taken], name));
}

bool users_create(Catalog *catalog, PrincipalKind kind, const char *name, const char *password,
                  Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *secret = NULL;
    return (!password || (secret = password_secret(arena, password, err))) &&
           database_begin(catalog, err) &&
           database_end(catalog,
                        check_new_name(catalog, name, err) &&
                            database_run(NULL, catalog, "INSERT INTO principals VALUES (?, ?, ?)",
                                         PARAMETERS(name, kind_names[kind], secret), NULL, err),
                        err);
}

static bool check_changeable(Catalog *catalog, PrincipalKind kind, const char *name, Error *err)
{
    if (!built_in_kind(name))
        return users_require(catalog, kind, name, err);
    fail(err, "BUILT_IN_PRINCIPAL", NOWHERE, "`%s` is built in and cannot be changed", name);
    return built_in_kind(name) == PRINCIPAL_USER &&
           error_hint(err, "Its password is $LOCHAN_TOKEN, or else the lakehouse's file `token`.");
}

bool users_set_password(Catalog *catalog, const char *user, const char *password, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *secret = password_secret(arena, password, err);
    return secret && database_begin(catalog, err) &&
           database_end(catalog,
                        check_changeable(catalog, PRINCIPAL_USER, user, err) &&
                            database_run(NULL, catalog,
                                         "UPDATE principals SET secret = ? WHERE name = ?",
                                         PARAMETERS(secret, user), NULL, err),
                        err);
}

static bool remove_principal(Catalog *catalog, const char *name, Error *err)
{
    static const char *const deletions[] = {
        "DELETE FROM facts WHERE kind = 'grant' AND subject = ?",
        "DELETE FROM dropped_facts WHERE kind IN ('grant', 'owner') AND subject = ?",
        "DELETE FROM members WHERE ? IN (member, group_name)",
        "DELETE FROM principals WHERE name = ?",
        NULL,
    };
    g_autoptr(Arena) arena = arena_new();
    Names owned = { 0 };
    if (!select_names(arena, catalog,
                      "SELECT replace(object, '/', '.') FROM facts "
                      "WHERE kind = 'owner' AND subject = ? LIMIT 10",
                      name, &owned, err))
        return false;
    if (owned.len) {
        fail(err, "PRINCIPAL_OWNS_OBJECTS", NOWHERE, "`%s` still owns %s", name,
             names_join(arena, owned, ", "));
        return error_hint(err, "Drop what it owns, or hand that on with ALTER ... OWNER TO.");
    }
    return database_run_all(catalog, deletions, PARAMETERS(name), err);
}

bool users_drop(Catalog *catalog, PrincipalKind kind, const char *name, Error *err)
{
    return database_begin(catalog, err) &&
           database_end(catalog,
                        check_changeable(catalog, kind, name, err) &&
                            remove_principal(catalog, name, err),
                        err);
}

static bool add_member(Catalog *catalog, const char *group, const char *member, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names above;
    if (!users_groups_of(arena, catalog, group, &above, err))
        return false;
    if (g_str_equal(member, group) || g_str_equal(member, EVERYONE) ||
        names_find(above, member) >= 0)
        return fail(err, "INVALID_GROUP_MEMBER", NOWHERE, "`%s` cannot be a member of `%s`", member,
                    group);
    return database_run(NULL, catalog, "REPLACE INTO members VALUES (?, ?)",
                        PARAMETERS(member, group), NULL, err);
}

bool users_set_members(Catalog *catalog, const char *group, PrincipalKind kind, Names members,
                       bool are_members, Error *err)
{
    if (!database_begin(catalog, err))
        return false;
    bool done = check_changeable(catalog, PRINCIPAL_GROUP, group, err);
    EACH (member, members)
        done =
            done && users_require(catalog, kind, *member, err) &&
            (are_members ? add_member(catalog, group, *member, err)
                         : database_run(NULL, catalog,
                                        "DELETE FROM members WHERE member = ? AND group_name = ?",
                                        PARAMETERS(*member, group), NULL, err));
    return database_end(catalog, done, err);
}
