#include "exec/narrowing.h"

#include "bind/function.h"

Expr *key_hash(Arena *arena, Exprs keys)
{
    static const Function hash = { "key_hash", .sql = "hash($*) >> 1" };
    return function_apply(arena, &hash, type_of(T_LONG), keys);
}

Plan *plan_with_files(Arena *arena, const Plan *plan, DeltaFiles files)
{
    Plan *copy = plan_copy(arena, plan);
    if (plan->scan) {
        copy->scan = arena_copy(arena, plan->scan, sizeof *plan->scan);
        copy->scan->files = arena_copy(arena, &files, sizeof files);
    } else {
        copy->inputs.items[0] = plan_with_files(arena, plan->inputs.items[0], files);
    }
    return copy;
}
