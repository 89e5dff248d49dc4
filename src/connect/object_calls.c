/* connect/object_calls.c: the answers to python/lochan/objects.py. Paths are resolved already. */
#include "base/json.h"
#include "connect/calls.h"
#include "store/remote.h"

static const char *path_in(Request *request, json_object *arguments, const char *key)
{
    return store_canonical(request->arena, json_string(arguments, key) ?: "");
}

static void describe(json_object *object, const StoreEntry *entry)
{
    json_set_string(object, "name", entry->name);
    json_set_boolean(object, "is_folder", entry->is_folder);
    json_set_integer(object, "size", entry->size);
    json_set_integer(object, "modified", entry->is_folder ? 0 : entry->modified / 1000);
}

/* An empty answer for a path that leads nowhere. */
static bool find(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    StoreEntry entry;
    *answer = json_object_new_object();
    if (store_stat(path_in(request, arguments, "path"), &entry, err))
        describe(*answer, &entry);
    else if (error_is(err, "PATH_NOT_FOUND"))
        error_clear(err);
    return !err->code;
}

static bool list(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    StoreEntries entries;
    if (!store_list(request->arena, path_in(request, arguments, "path"), &entries, err))
        return false;
    *answer = json_object_new_array();
    EACH (entry, entries) {
        json_object *item = json_object_new_object();
        describe(item, entry);
        json_object_array_add(*answer, item);
    }
    return true;
}

static bool head(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    const char *path = path_in(request, arguments, "path");
    int64_t size, most = json_integer(arguments, "size", 0);
    if (!store_size(path, &size, err))
        return false;
    size = CLAMP(most, 0, size);
    guchar *bytes = (guchar *)arena_bytes(request->arena, size);
    if (!store_read_at(path, 0, bytes, size, err))
        return false;
    g_autofree char *text = g_base64_encode(bytes, size);
    return (*answer = json_object_new_string(text));
}

static bool put(Request *request, json_object *arguments, [[maybe_unused]] json_object **answer,
                Error *err)
{
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(json_string(arguments, "bytes") ?: "", &size);
    return store_replace(path_in(request, arguments, "path"), bytes, size, err);
}

static bool make_folder(Request *request, json_object *arguments,
                        [[maybe_unused]] json_object **answer, Error *err)
{
    return store_make_folder(path_in(request, arguments, "path"), err);
}

static bool copy(Request *request, json_object *arguments, [[maybe_unused]] json_object **answer,
                 Error *err)
{
    return store_copy(path_in(request, arguments, "source"), path_in(request, arguments, "target"),
                      err);
}

static bool delete_tree(Request *request, json_object *arguments,
                        [[maybe_unused]] json_object **answer, Error *err)
{
    const char *path = path_in(request, arguments, "path");
    return store_is_remote(path) ? store_delete_tree(path, err)
                                 : (bool)fail(err, "INVALID_PATH", NOWHERE, "%s is local", path);
}

const Call object_calls[] = {
    { "objects.find", find },
    { "objects.list", list },
    { "objects.head", head },
    { "objects.put", put },
    { "objects.make_folder", make_folder },
    { "objects.copy", copy },
    { "objects.delete_tree", delete_tree },
    { 0 },
};
