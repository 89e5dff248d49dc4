#include "bind/functions/bytes.h"

enum { PATTERNS_KEPT = 256 };

typedef struct Compiled {
    Bytes text;
    void *pattern;
} Compiled;

typedef struct PatternCache {
    Arena *arena;
    GHashTable *entries;
    const Compiled *last;
} PatternCache;

bool kernel_check_length(KernelCall *call, UInt128 length)
{
    if (length > BYTES_MAX)
        kernel_fail(call, "EXCEED_LIMIT_LENGTH", "the result of %s would be over 2 GiB long",
                    call->expr->name);
    return length <= BYTES_MAX;
}

static guint hash_compiled(const void *entry)
{
    return g_str_hash(((const Compiled *)entry)->text.data);
}

static gboolean same_compiled(const void *a, const void *b)
{
    return bytes_equal(((const Compiled *)a)->text, ((const Compiled *)b)->text);
}

static const Compiled *find_or_compile(PatternCache *cache, Bytes text, PatternCompiler *compile,
                                       Error *err)
{
    const Compiled *found = g_hash_table_lookup(cache->entries, &(Compiled){ text });
    if (found)
        return found;
    if (g_hash_table_size(cache->entries) == PATTERNS_KEPT) {
        g_hash_table_remove_all(cache->entries);
        arena_reset(cache->arena);
    }
    Compiled *entry =
        NEW(cache->arena, Compiled,
            .text = { arena_strndup(cache->arena, text.data, text.length), text.length });
    if (!(entry->pattern = compile(cache->arena, entry->text, err)))
        return NULL;
    g_hash_table_add(cache->entries, entry);
    return entry;
}

void *kernel_compiled(KernelCall *call, int arg, int64_t row, PatternCompiler *compile)
{
    if (!call->state) {
        GHashTable *entries = g_hash_table_new(hash_compiled, same_compiled);
        call->state = NEW(call->arena, PatternCache, .arena = arena_child(call->arena),
                          .entries = OWN(call->arena, entries, g_hash_table_unref));
    }
    PatternCache *cache = call->state;
    Bytes text = kernel_bytes(call, arg, row);
    if (!cache->last || !bytes_equal(cache->last->text, text)) {
        text.data = arena_strndup(call->scratch, text.data, text.length);
        cache->last = find_or_compile(cache, text, compile, &call->error);
    }
    return cache->last ? cache->last->pattern : NULL;
}

Expr *function_check_pattern(Expr *call, int arg, PatternCompiler *compile, Error *err)
{
    const Expr *pattern = call->args.items[arg];
    if (!literal_text(pattern))
        return call;
    g_autoptr(Arena) arena = arena_new();
    if (compile(arena, (Bytes){ pattern->value.text, pattern->value.length }, err))
        return call;
    return error_locate(err, pattern->span.source ? pattern->span : call->span);
}
