#include "store/s3/listing.h"

#include "store/remote.h"
#include "store/s3/cache.h"
#include "store/s3/request.h"

#include <errno.h>
#include <stdlib.h>

typedef struct Query {
    const char *path;  /* that the keys begin with */
    const char *after; /* a key, or NULL */
    const char *token; /* for the next page; NULL before the first and after the last */
    const char *limit; /* for a page, or NULL */
    bool is_flat;      /* keys at any depth, in place of folders */
} Query;

static const char *key_in(Arena *arena, const XmlNode *element, const char *name, bool is_encoded)
{
    char *key = arena_strdup(arena, s3_xml_value(arena, element, name) ?: "");
    if (!is_encoded)
        return key;
    return OWN(arena, g_uri_unescape_string(g_strdelimit(key, "+", ' '), NULL), g_free) ?: "";
}

static bool read_item(Arena *arena, const XmlNode *item, bool is_encoded, StoreEntry *entry)
{
    if (g_str_equal(xml_local_name(item), "CommonPrefixes")) {
        /* A folder has no age, and so is never old enough to be cleared away. */
        *entry = (StoreEntry){ key_in(arena, item, "Prefix", is_encoded), true,
                               .modified = g_get_real_time() };
        return true;
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(s3_xml_value(arena, item, "LastModified") ?: "", utc);
    *entry = (StoreEntry){ key_in(arena, item, "Key", is_encoded),
                           .modified = time ? g_date_time_to_unix_usec(time) : 0 };
    return time && g_ascii_string_to_signed(s3_xml_value(arena, item, "Size") ?: "", 10, 0,
                                            INT64_MAX, &entry->size, NULL);
}

static bool fail_listing(const Query *query, Error *err)
{
    fail(err, "IO_ERROR", NOWHERE, "cannot list %s: the store's answer is not a listing",
         query->path);
    return error_blame_input(err);
}

static Options parameters_of(Arena *arena, const Query *query)
{
    Options all = VEC_OF(arena, Options, { "list-type", "2" }, { "encoding-type", "url" },
                         { "prefix", s3_key(query->path) });
    const Option optional[] = { { "delimiter", query->is_flat ? NULL : "/" },
                                { "start-after", query->token ? NULL : query->after },
                                { "continuation-token", query->token },
                                { "max-keys", query->limit } };
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
        if (optional[i].value)
            PUSH(arena, all, optional[i]);
    return all;
}

/* Appends the next page's entries, named by what follows the query's path. A folder's name ends
 * in a slash. */
static bool list_page(Arena *arena, Query *query, StoreEntries *entries, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    S3Reply reply;
    if (!s3_send(scratch,
                 (S3Request){ "GET", query->path, "list", parameters_of(scratch, query),
                              .of_bucket = true, .answers_xml = true },
                 &reply, err))
        return false;
    const char *prefix = s3_key(query->path), *before = query->token;
    bool is_encoded = s3_xml_value(scratch, reply.xml, "EncodingType");
    bool has_more = !g_strcmp0(s3_xml_value(scratch, reply.xml, "IsTruncated"), "true");
    const char *token = s3_xml_value(scratch, reply.xml, "NextContinuationToken");
    query->token = has_more ? arena_strdup(arena, token) : NULL;
    if (!g_str_equal(xml_local_name(reply.xml), "ListBucketResult") ||
        (has_more && (!token || !*token || !g_strcmp0(token, before))))
        return fail_listing(query, err);
    EACH_XML_CHILD(item, reply.xml)
    {
        if (item->kind != XML_ELEMENT || !(g_str_equal(xml_local_name(item), "Contents") ||
                                           g_str_equal(xml_local_name(item), "CommonPrefixes")))
            continue;
        StoreEntry entry;
        if (!read_item(scratch, item, is_encoded, &entry) || !g_str_has_prefix(entry.name, prefix))
            return fail_listing(query, err);
        entry.name = arena_strdup(arena, entry.name + strlen(prefix));
        cache_confirm(arena_printf(scratch, "%s%s", query->path, entry.name),
                      s3_xml_value(scratch, item, "ETag"));
        PUSH(arena, *entries, entry);
    }
    return true;
}

/* Stops after the page that passes `last`, unless that is NULL. */
static bool list_pages(Arena *arena, Query query, const char *last, StoreEntries *entries,
                       Error *err)
{
    do {
        if (!list_page(arena, &query, entries, err))
            return false;
    } while (query.token && !(last && entries->len && strcmp(LAST(*entries).name, last) >= 0));
    return true;
}

/* A listing, as the entries of each folder in it. */
typedef struct Survey {
    const char *folder, *first, *last;
    bool is_deep;
    GHashTable *folders; /* from a path to its sorted StoreEntries */
} Survey;

static _Thread_local GSList *surveys;

static int by_name(const void *left, const void *right)
{
    const StoreEntry *a = left, *b = right;
    return strcmp(a->name, b->name) ?: a->is_folder - b->is_folder;
}

static StoreEntries *entries_of(Arena *arena, const Survey *survey, const char *folder)
{
    StoreEntries *entries = g_hash_table_lookup(survey->folders, folder);
    if (!entries)
        g_hash_table_insert(survey->folders, (char *)folder,
                            entries = NEW_ARRAY(arena, StoreEntries, 1));
    return entries;
}

/* Such a key has no path, as its folder would be another's. */
static bool is_nameless(const char *folder, const char *name)
{
    static int told;
    bool nameless = !*name || g_str_equal(name, ".") || g_str_equal(name, "..");
    if (nameless && g_atomic_int_compare_and_exchange(&told, 0, 1))
        notice("keys that begin with %s/%s/ are passed over: no path names them.", folder, name);
    return nameless;
}

static void add_key(Arena *arena, const Survey *survey, StoreEntry entry)
{
    const char *folder = survey->folder;
    for (const char *slash; (slash = strchr(entry.name, '/')); entry.name = slash + 1) {
        const char *name = arena_strndup(arena, entry.name, slash - entry.name);
        if (is_nameless(folder, name))
            return;
        g_autofree char *inner = g_strconcat(folder, "/", name, NULL);
        void *known;
        if (g_hash_table_lookup_extended(survey->folders, inner, &known, NULL)) {
            folder = known;
            continue;
        }
        StoreEntries *entries = entries_of(arena, survey, folder);
        PUSH(arena, *entries, (StoreEntry){ name, true, .modified = g_get_real_time() });
        entries_of(arena, survey, folder = arena_strdup(arena, inner));
    }
    StoreEntries *entries = entries_of(arena, survey, folder);
    if (*entry.name && !is_nameless(folder, entry.name))
        PUSH(arena, *entries, entry);
}

static bool take_survey(Arena *arena, Survey *survey, Error *err)
{
    Query query = { store_join(arena, survey->folder, ""), .is_flat = survey->is_deep };
    survey->folder = arena_strndup(arena, query.path, strlen(query.path) - 1);
    /* Its beginning sorts just before it. */
    if (survey->first)
        query.after = arena_printf(arena, "%s%.*s", s3_key(query.path),
                                   (int)strlen(survey->first) - 1, survey->first);
    StoreEntries keys = { 0 };
    if (!list_pages(arena, query, survey->last, &keys, err))
        return false;
    survey->folders = arena_string_table(arena);
    entries_of(arena, survey, survey->folder);
    EACH (key, keys)
        add_key(arena, survey, *key);
    GHashTableIter each;
    g_hash_table_iter_init(&each, survey->folders);
    for (StoreEntries *entries; g_hash_table_iter_next(&each, NULL, (void **)&entries);)
        if (entries->len)
            qsort(entries->items, entries->len, sizeof(StoreEntry), by_name);
    return true;
}

/* What a survey of this thread has for the folder, if one covers those bounds; else NULL. */
static const StoreEntries *find_surveyed(const char *folder, const char *first, const char *last)
{
    static const StoreEntries none;
    for (const GSList *link = surveys; link; link = link->next) {
        const Survey *survey = link->data;
        if (!g_str_has_prefix(folder, survey->folder))
            continue;
        const char *rest = folder + strlen(survey->folder);
        if ((!*rest || (survey->is_deep && *rest == '/')) &&
            (!survey->first || (first && strcmp(first, survey->first) >= 0)) &&
            (!survey->last || (last && strcmp(last, survey->last) <= 0)))
            return g_hash_table_lookup(survey->folders, folder) ?: &none;
    }
    return NULL;
}

static void end_survey(void *survey)
{
    surveys = g_slist_remove(surveys, survey);
}

static bool begin_survey(Arena *arena, Survey wanted, Error *err)
{
    Survey *survey = arena_copy(arena, &wanted, sizeof wanted);
    if (!take_survey(arena, survey, err))
        return false;
    surveys = g_slist_prepend(surveys, arena_own(arena, survey, end_survey));
    return true;
}

bool store_survey(Arena *arena, const char *folder, const char *first, const char *last,
                  Names *names, Error *err)
{
    if (!store_is_remote(folder))
        return !names || store_list_names(arena, folder, names, err);
    Survey wanted = { folder, arena_strdup(arena, first), arena_strdup(arena, last) };
    if (!find_surveyed(folder, first, last) && !begin_survey(arena, wanted, err))
        return false;
    const StoreEntries *entries = find_surveyed(folder, first, last);
    if (names)
        EACH (entry, *entries)
            PUSH(arena, *names, entry->name);
    return true;
}

bool store_survey_tree(Arena *arena, const char *folder, Error *err)
{
    /* Only a deep survey can tell of what is in a folder that nobody has named. */
    return !store_is_remote(folder) ||
           find_surveyed(store_join(arena, folder, "any"), NULL, NULL) ||
           begin_survey(arena, (Survey){ folder, .is_deep = true }, err);
}

bool s3_list(Arena *arena, const char *folder, StoreEntries *entries, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const StoreEntries *found = find_surveyed(folder, NULL, NULL);
    Survey survey = { folder };
    *entries = (StoreEntries){ 0 };
    if (!found && !take_survey(scratch, &survey, err))
        return false;
    found = found ?: entries_of(scratch, &survey, survey.folder);
    *entries = VEC_COPY(arena, *found);
    EACH (entry, *entries)
        entry->name = arena_strdup(arena, entry->name);
    return true;
}

static const StoreEntries *find_neighbours(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    g_autofree char *folder = g_strndup(path, name - 1 - path);
    return find_surveyed(folder, name, name);
}

bool s3_is_surveyed(const char *path)
{
    return find_neighbours(path);
}

/* One page from the key itself on shows the object or the folder, unless many other keys begin
 * the same way. *found is left NULL if there is neither. */
static bool find_by_listing(Arena *arena, const char *path, const StoreEntry **found, Error *err)
{
    bool is_bucket = !*s3_key(path);
    Query query = { path, .limit = "8" };
    StoreEntries entries = { 0 };
    if (!is_bucket && !list_page(arena, &query, &entries, err))
        return false;
    EACH (entry, entries)
        if (!*found && (!*entry->name || g_str_equal(entry->name, "/")))
            *found = entry;
    if (*found || !(query.token || is_bucket))
        return true;
    query = (Query){ store_join(arena, path, ""), .limit = "2" };
    entries.len = 0;
    if (!list_page(arena, &query, &entries, err))
        return false;
    if (entries.len || query.token || is_bucket)
        *found = NEW(arena, StoreEntry, .is_folder = true, .modified = g_get_real_time());
    return true;
}

bool s3_stat(const char *path, StoreEntry *entry, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *name = strrchr(path, '/') + 1;
    const StoreEntries *neighbours = find_neighbours(path);
    const StoreEntry *found = NULL;
    for (int kind = 0; neighbours && neighbours->len && !found && kind < 2; kind++)
        found = bsearch(&(StoreEntry){ name, kind }, neighbours->items, neighbours->len,
                        sizeof *found, by_name);
    if (!neighbours && !find_by_listing(arena, path, &found, err))
        return false;
    if (!found) {
        errno = ENOENT;
        return fail_errno(err, "read", path);
    }
    *entry = *found;
    entry->name = name;
    return true;
}

bool s3_list_below(Arena *arena, const char *folder, bool all, Names *paths, Error *err)
{
    Query query = { store_join(arena, folder, ""), .is_flat = true };
    StoreEntries entries = { 0 };
    if (!list_pages(arena, query, all ? NULL : "", &entries, err))
        return false;
    EACH (entry, entries)
        PUSH(arena, *paths, arena_printf(arena, "%s%s", query.path, entry->name));
    return true;
}
