/* sql/grouping.c: GROUP BY, with ROLLUP, CUBE and GROUPING SETS spelled out as lists of keys. */
#include "sql/parser.h"

enum { MAX_CUBE_KEYS = 12, MAX_SETS = 1 << MAX_CUBE_KEYS };

typedef struct Grouping {
    Parser *p;
    Plan *select;
    GHashTable *keys; /* by spelling */
} Grouping;

/* The tokens from `first` on, in a form that ignores spacing and the case of names. */
static char *spelling(const Parser *p, int first)
{
    GString *text = g_string_new(NULL);
    for (const Token *token = &p->tokens[first]; token < &p->tokens[p->at]; token++) {
        for (int i = token->start; i < token->end; i++)
            g_string_append_c(text, token->kind == TOKEN_STRING ? p->text[i]
                                                                : g_ascii_tolower(p->text[i]));
        g_string_append_c(text, ' ');
    }
    return g_string_free(text, false);
}

/* A key that is written again is the same node. */
static Expr *key(Grouping *grouping)
{
    Parser *p = grouping->p;
    int first = p->at;
    Expr *expr = sql_expression(p);
    g_autofree char *text = spelling(p, first);
    Expr *known = g_hash_table_lookup(grouping->keys, text);
    if (known)
        return known;
    g_hash_table_insert(grouping->keys, g_steal_pointer(&text), expr);
    PUSH(p->arena, grouping->select->keys, expr);
    return expr;
}

static Exprs merged(Arena *arena, Exprs set, Exprs more)
{
    set = VEC_COPY(arena, set);
    EACH (candidate, more) {
        bool present = false;
        EACH (member, set)
            present |= *member == *candidate;
        if (!present)
            PUSH(arena, set, *candidate);
    }
    return set;
}

/* a, (a, b) or () */
static Exprs key_set(Grouping *grouping)
{
    Parser *p = grouping->p;
    int close = p->tokens[p->at].partner;
    if (!close || !sql_match(p, close + 1, ",,)") || sql_starts_query(p, p->at + 1))
        return VEC_OF(p->arena, Exprs, key(grouping));
    Exprs set = { 0 };
    if (sql_take(p, "( )"))
        return set;
    sql_advance(p);
    do
        PUSH(p->arena, set, key(grouping));
    while (sql_take(p, ","));
    sql_expect(p, ")");
    return merged(p->arena, (Exprs){ 0 }, set);
}

static bool within_limit(Parser *p, int64_t sets)
{
    if (sets > MAX_SETS)
        sql_fail(p, "GROUPING_SIZE_LIMIT_EXCEEDED", sql_span(p, p->at - 1), NULL,
                 "GROUP BY can have at most %d grouping sets", MAX_SETS);
    return !p->failed;
}

/* Each set of `left` joined with each of `right`. */
static ExprLists product(Parser *p, ExprLists left, ExprLists right)
{
    ExprLists sets = { 0 };
    if (within_limit(p, (int64_t)left.len * right.len))
        EACH (a, left)
            EACH (b, right)
                PUSH(p->arena, sets, merged(p->arena, *a, *b));
    return sets;
}

static ExprLists expand(Parser *p, ExprLists parts, bool cube)
{
    ExprLists sets = VEC_OF(p->arena, ExprLists, { 0 });
    EACH (part, parts) {
        if (cube)
            sets = product(p, sets, VEC_OF(p->arena, ExprLists, *part, { 0 }));
        else if (within_limit(p, sets.len + 1))
            PUSH(p->arena, sets, merged(p->arena, LAST(sets), *part));
    }
    return sets;
}

static bool at_analytics(const Parser *p)
{
    return sql_at(p, "ROLLUP (,CUBE (,GROUPING SETS (");
}

static ExprLists analytics(Grouping *grouping)
{
    Parser *p = grouping->p;
    int outer = sql_descend(p);
    bool listed = sql_at(p, "GROUPING"), cube = sql_at(p, "CUBE");
    sql_expect(p, "ROLLUP (,CUBE (,GROUPING SETS (");
    ExprLists parts = { 0 };
    do {
        ExprLists more = listed && at_analytics(p) ? analytics(grouping)
                                                   : VEC_OF(p->arena, ExprLists, key_set(grouping));
        EACH (part, more)
            PUSH(p->arena, parts, *part);
    } while (within_limit(p, parts.len) && sql_take(p, ","));
    sql_expect(p, ")");
    sql_ascend(p, outer);
    return listed ? parts : expand(p, parts, cube);
}

void sql_grouping(Parser *p, Plan *select)
{
    if (!sql_next_is(p, ",,.,(") && sql_take(p, "ALL")) {
        select->group_by_all = true;
        return;
    }
    if (sql_take(p, "( )")) {
        PUSH(p->arena, select->grouping_sets, (Exprs){ 0 });
        return;
    }
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Grouping grouping = { p, select, keys };
    ExprLists plain = { 0 }, sets = VEC_OF(p->arena, ExprLists, { 0 });
    bool has_sets = false;
    do {
        has_sets |= at_analytics(p);
        if (at_analytics(p))
            sets = product(p, sets, analytics(&grouping));
        else
            PUSH(p->arena, plain, VEC_OF(p->arena, Exprs, key(&grouping)));
    } while (sql_take(p, ","));

    if (has_sets) {
        EACH (part, plain)
            sets = product(p, sets, (ExprLists){ part, 1 });
        select->grouping_sets = sets;
    } else if (sql_take(p, "WITH ROLLUP,WITH CUBE")) {
        select->grouping_sets = expand(p, plain, sql_match(p, p->at - 1, "CUBE"));
    } else if (sql_at(p, "GROUPING SETS (")) {
        select->grouping_sets = analytics(&grouping);
    }
}
