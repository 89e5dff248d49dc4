#include "source/listing_cache.h"

struct ListingCache {
    GMutex lock; /* over the rest */
    Arena *arena;
    GHashTable *listings; /* by request_key */
};

ListingCache *listing_cache_new(Arena *arena)
{
    ListingCache *cache = NEW(arena, ListingCache, .arena = arena_child(arena));
    cache->listings = arena_string_table(arena);
    g_mutex_init(&cache->lock);
    OWN(arena, &cache->lock, g_mutex_clear);
    return cache;
}

static char *request_key(Arena *arena, const FileRequest *request)
{
    GString *key = arena_string(arena);
    g_string_printf(key, "%d\n%s\n%s\n%s", request->flavour, request->path, request->shown_path,
                    g_time_zone_get_identifier(request->zone));
    EACH (option, request->options)
        g_string_append_printf(key, "\n%s=%s", option->key, option->value ?: "");
    return key->str;
}

bool listing_cache_read(Arena *arena, const FileRequest *request, const ReadOptions *options,
                        Listing *listing, Error *err)
{
    ListingCache *cache = request->listings;
    G_MUTEX_AUTO_LOCK(&cache->lock, locked);
    char *key = request_key(cache->arena, request);
    Listing *kept = g_hash_table_lookup(cache->listings, key);
    if (!kept) {
        kept = NEW_ARRAY(cache->arena, Listing, 1);
        if (!listing_read(cache->arena, request, options, kept, err))
            return false;
        g_hash_table_insert(cache->listings, key, kept);
    }
    *listing = (Listing){ kept->root, kept->shown_root, VEC_COPY(arena, kept->files) };
    return true;
}
