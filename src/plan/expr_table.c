#include "plan/expr_table.h"

/* A search may be made for every node of a tree, so only the first nodes of each are hashed. */
enum { MOST_HASHED_NODES = 64 };

typedef struct Hashing {
    guint hash;
    int nodes;
} Hashing;

/* Stops at a lambda, since equal ones may have different parameters. */
static bool add_node(const Expr *expr, void *data)
{
    Hashing *hashing = data;
    const Value *value = &expr->value;
    guint own = expr->kind == EXPR_COLUMN    ? (guint)expr->attribute->id
                : expr->kind != EXPR_LITERAL ? g_direct_hash(expr->function)
                : value->length              ? g_str_hash(value->text)
                                             : (guint)value->integer + g_double_hash(&value->real);
    hashing->hash = hashing->hash * 1000003 + own;
    return expr->kind == EXPR_LAMBDA || ++hashing->nodes == MOST_HASHED_NODES;
}

static guint hash(const void *expr)
{
    Hashing hashing = { 0 };
    expr_any(expr, add_node, &hashing);
    return hashing.hash;
}

static gboolean equal(const void *a, const void *b)
{
    return expr_equal(a, b);
}

GHashTable *expr_table_new(Arena *arena)
{
    return OWN(arena, g_hash_table_new(hash, equal), g_hash_table_unref);
}
