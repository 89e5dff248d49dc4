/* Compares a listing with what was loaded before. */
#include "source/loaded.h"

#include "base/json.h"

enum { CHANGED_FILES_NAMED = 10 };

/* The root under which the memory has its files. The same written path leads elsewhere after the
 * lakehouse or the project has been moved or copied, and its files are still the same. */
static const char *remembered_root(json_object *memory, const Listing *listing)
{
    bool same_path = !g_strcmp0(json_string(memory, "shown_root"), listing->shown_root);
    return (same_path ? json_string(memory, "root") : NULL) ?: listing->root;
}

static const char *key_of(GString *key, const char *root, const Listing *listing,
                          const LandingFile *file)
{
    return g_string_append(g_string_assign(key, root), file->path + strlen(listing->root))->str;
}

static bool has_changed(const json_object *entry, const LandingFile *file)
{
    return json_object_get_int64(json_object_array_get_idx(entry, 0)) != file->size ||
           json_object_get_int64(json_object_array_get_idx(entry, 1)) != file->modified;
}

LandingFiles loaded_choose_new(Arena *arena, json_object *memory, const Listing *listing,
                               const ReadOptions *options)
{
    if (!memory)
        return options->listing.include_existing ? VEC_COPY(arena, listing->files)
                                                 : (LandingFiles){ 0 };
    const json_object *loaded = json_member(memory, "files");
    const char *root = remembered_root(memory, listing);
    g_autoptr(GString) key = g_string_new(NULL);
    LandingFiles chosen = { 0 };
    int changed = 0;
    EACH (file, listing->files) {
        const json_object *entry = json_member(loaded, key_of(key, root, listing, file));
        if (entry && !has_changed(entry, file))
            continue;
        if (!entry || options->listing.allow_overwrites)
            PUSH(arena, chosen, *file);
        else if (changed++ < CHANGED_FILES_NAMED)
            notice("%s has changed since it was loaded, and is not read again. A full refresh "
                   "reads it afresh.",
                   file->shown);
    }
    if (changed > CHANGED_FILES_NAMED)
        notice("%d more files have changed since they were loaded.", changed - CHANGED_FILES_NAMED);
    return chosen;
}

void loaded_remember(json_object *updated, json_object *memory, const Listing *listing,
                     const ReadOptions *options)
{
    json_object *before = json_member(memory, "files"), *loaded = json_object_new_object();
    if (before) {
        json_object_object_foreach (before, path, entry)
            json_object_object_add(loaded, path, json_object_get(entry));
    }
    const char *root = remembered_root(memory, listing);
    g_autoptr(GString) key = g_string_new(NULL);
    EACH (file, listing->files) {
        const json_object *known = json_member(loaded, key_of(key, root, listing, file));
        if (known && !(options->listing.allow_overwrites && has_changed(known, file)))
            continue;
        json_object *entry = json_object_new_array_ext(2);
        json_object_array_add(entry, json_object_new_int64(file->size));
        json_object_array_add(entry, json_object_new_int64(file->modified));
        json_object_object_add(loaded, key->str, entry);
    }
    json_set_string(updated, "root", root);
    json_set_string(updated, "shown_root", listing->shown_root);
    json_object_object_add(updated, "files", loaded);
}
