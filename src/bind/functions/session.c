/* Functions whose values come from the session. */
#include "bind/clauses.h"
#include "bind/function.h"
#include "catalog/users.h"

static Expr *resolve_typeof(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    return expr_string(binder->arena, type_name(binder->arena, call->args.items[0]->type));
}

enum { FACT_USER, FACT_CATALOG, FACT_SCHEMA };

static Expr *resolve_fact(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    const char *facts[] = { binder->session->user, binder->session->current_catalog,
                            binder->session->current_schema };
    if (call->function->variant == FACT_USER)
        PUSH(binder->arena, binder->view_texts, binder->session->user);
    return expr_string(binder->arena, arena_strdup(binder->arena, facts[call->function->variant]));
}

/* The groups are part of what a query means, so a materialized view follows a change of them. */
static Expr *resolve_membership(Binder *binder, Expr *call, Error *err)
{
    Arena *arena = binder->arena;
    Names groups;
    if (!users_groups_of(arena, binder->session->catalog, binder->session->user, &groups, err))
        return NULL;
    const Expr *name = call->args.items[0];
    if (name->kind == EXPR_LITERAL && !name->value.is_null) {
        bool is_member = names_find(groups, arena_lower(arena, name->value.text)) >= 0;
        if (is_member)
            PUSH(arena, binder->view_texts, name->value.text);
        return expr_boolean(arena, is_member);
    }
    PUSH_ALL(arena, binder->view_texts, groups);
    Exprs operands = VEC_OF(arena, Exprs, FUNCTION(binder, err, "lower", call->args.items[0]));
    EACH (group, groups)
        PUSH(arena, operands, expr_string(arena, *group));
    return groups.len ? function_call(binder, "in", operands, err) : expr_boolean(arena, false);
}

static Expr *resolve_input_file(Binder *binder, Expr *call, Error *err)
{
    static const Function as_uri = {
        "file_uri",
        .sql = "CASE WHEN prefix($1, 'file:') THEN 'file://' || $1[6:] WHEN prefix($1, '/') "
               "AND NOT prefix($1, '/Volumes/') THEN 'file://' || $1 ELSE $1 END"
    };
    Expr *path = NEW(binder->arena, Expr, .kind = EXPR_NAME, .span = call->span,
                     .names = VEC_OF(binder->arena, Names, "_metadata", "file_path"));
    if (!scope_find(binder, binder->scope, path, &path, err))
        return NULL;
    if (path)
        return APPLY(binder->arena, &as_uri, path->type, path);
    fail_unsupported(err, call->span, "input_file_name() away from the files that it names");
    return error_hint(err, "Call it in the SELECT that reads them.");
}

const Function session_functions[] = {
    { "is_member is_account_group_member", "string", "boolean", .resolve = resolve_membership,
      .doc = "Whether the user is in a group." },
    { "input_file_name", "", .resolve = resolve_input_file,
      .doc = "_metadata.file_path, with file:// before a path outside the volumes." },
    { "spark_partition_id", "", "int", .sql = "0", .doc = "0, as all rows are one partition." },
    { "typeof", "any", .resolve = resolve_typeof, .doc = "The name of the value's type." },
    { "current_user user session_user", "", .resolve = resolve_fact, .variant = FACT_USER,
      .doc = "The name of the session's user." },
    { "current_catalog", "", .resolve = resolve_fact, .variant = FACT_CATALOG,
      .doc = "The catalog in use." },
    { "current_schema current_database", "", .resolve = resolve_fact, .variant = FACT_SCHEMA,
      .doc = "The schema in use." },
    { "version", "", "string", .sql = "'4.1.2 lochan'",
      .doc = "The version of Spark that lochan follows." },
    { "collation", "string!", "string", .sql = "'SYSTEM.BUILTIN.UTF8_BINARY'",
      .doc = "The string's collation, of which there is one." },
    { 0 },
};
