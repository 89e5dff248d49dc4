/* The landing files that a flow reads. Its state has "files": [{path, options, memory}]. */
#include "base/json.h"
#include "catalog/moves.h"
#include "refresh/input/private.h"
#include "source/feed.h"
#include "source/loaded.h"

/* What the stream of that entry had loaded by the end of the attempt that is replayed, or NULL. */
static json_object *replayed_memory(const Inputs *inputs, const json_object *entry)
{
    json_object *entries = json_member(inputs->replayed, "files");
    for (size_t i = 0; entries && i < json_length(inputs->file_entries); i++)
        if (json_object_array_get_idx(inputs->file_entries, i) == entry)
            return json_member(json_object_array_get_idx(entries, i), "memory");
    return NULL;
}

static const char *options_text(Arena *arena, const FileRequest *request)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "%d", request->flavour);
    EACH (option, request->options)
        g_string_append_printf(text, " %s=%s", option->key, option->value ? option->value : "");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return arena_strndup(arena, digest, 16);
}

static FileInput *claimant(const Inputs *inputs, const json_object *entry)
{
    EACH (input, inputs->files)
        if (input->entry == entry)
            return input;
    return NULL;
}

/* Whether the part of `outer` before its first glob is the path `inner` or a folder above it. */
static bool may_hold(const char *outer, const char *inner)
{
    size_t length = strcspn(outer, "*?[{");
    while (outer[length] && length && outer[length] != '/')
        length--;
    return strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/');
}

/* As when a table moves to a project that writes the same folder's path in another way. */
static bool is_respelt(const json_object *entry, const char *resolved)
{
    const char *root = json_string(json_member(entry, "memory"), "root");
    return root && *root && may_hold(root, resolved);
}

/* A stream whose options or glob were edited takes over the entry that it had, so that it loads
 * nothing twice. That is a guess, which is undone if the entry's own stream turns up. */
static json_object *claim_entry(Inputs *inputs, const FileInput *input, const char *resolved)
{
    json_object *related = NULL;
    for (size_t i = 0; i < json_length(inputs->file_entries); i++) {
        json_object *entry = json_object_array_get_idx(inputs->file_entries, i);
        const char *path = json_string(entry, "path");
        FileInput *other = claimant(inputs, entry);
        if (!path)
            continue;
        if (strcmp(path, input->path) == 0 &&
            g_strcmp0(json_string(entry, "options"), input->options) == 0) {
            if (other) {
                *other = inputs->files.items[--inputs->files.len];
                inputs->misassigned = true;
                cache_drop(inputs->flow->cache);
            }
            return entry;
        }
        if (!other && (related ? strcmp(path, input->path) == 0
                               : may_hold(path, input->path) || may_hold(input->path, path) ||
                                     is_respelt(entry, resolved)))
            related = entry;
    }
    if (!related)
        json_object_array_add(inputs->file_entries, related = json_object_new_object());
    return related;
}

/* After a restore, a stream may be edited to name its files' new place. */
static bool follow_moves(Inputs *inputs, const FileInput *input, Error *err)
{
    Catalog *catalog = inputs->flow->session->catalog;
    for (size_t i = 0; i < json_length(inputs->file_entries); i++) {
        json_object *entry = json_object_array_get_idx(inputs->file_entries, i);
        json_object *memory = json_member(entry, "memory");
        const char *path = json_string(entry, "path"), *root = json_string(memory, "shown_root");
        if (!path || !root || g_str_equal(path, input->path))
            continue;
        if (!(path = catalog_moved_path(inputs->arena, catalog, path, err)) ||
            !(root = catalog_moved_path(inputs->arena, catalog, arena_strdup(inputs->arena, root),
                                        err)))
            return false;
        if (!g_str_equal(path, input->path))
            continue;
        json_set_string(entry, "path", input->path);
        json_set_string(memory, "shown_root", root);
    }
    return true;
}

bool inputs_need_rebinding(Inputs *inputs)
{
    bool needed = inputs->misassigned;
    inputs->misassigned = false;
    return needed;
}

static bool skips_existing(Options options)
{
    return !options_flag(options, "includeExistingFiles", true) ||
           !options_flag(options, "cloudFiles.includeExistingFiles", true);
}

static FileFeed *feed_of(const Inputs *inputs, const FileInput *input)
{
    FlowCache *cache = inputs->flow->cache;
    if (!inputs->flow->followed)
        return NULL;
    CacheSlot *slot =
        cache_slot(cache, arena_printf(inputs->arena, "files %d %s %s", input->streaming,
                                       input->options, input->path));
    return slot->value = slot->value ?: feed_new(slot->arena, cache_waker(cache));
}

FileSource *inputs_open_files(Inputs *inputs, const FileRequest *request, Error *err)
{
    Arena *arena = inputs->arena;
    char *path = arena_strdup(arena, request->shown_path);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    FileInput input = { path, options_text(arena, request), request->streaming,
                        request->streaming && skips_existing(request->options) };
    EACH (open, inputs->files)
        if (open->streaming == input.streaming && strcmp(open->path, input.path) == 0 &&
            strcmp(open->options, input.options) == 0)
            return open->source;
    if (input.streaming && !follow_moves(inputs, &input, err))
        return NULL;
    if (input.streaming)
        input.entry = claim_entry(inputs, &input, request->path);
    FileRequest own = *request;
    own.replayed = replayed_memory(inputs, input.entry);
    own.asides = inputs->flow->asides;
    if (inputs->replayed || inputs->flow->rereads)
        own.listings = NULL;
    else
        own.feed = feed_of(inputs, &input);
    own.table_root = inputs->flow->location;
    input.source = file_source_resume(arena, &own, json_member(input.entry, "memory"), err);
    if (!input.source || (inputs->infers_fully && !file_source_infer_fully(input.source, err)))
        return NULL;
    PUSH(arena, inputs->files, input);
    return input.source;
}

FileSources inputs_file_sources(const Inputs *inputs)
{
    FileSources sources = { 0 };
    EACH (input, inputs->files)
        PUSH(inputs->arena, sources, input->source);
    return sources;
}

bool inputs_infer_fully(Inputs *inputs, bool *changed, Error *err)
{
    *changed = false;
    inputs->infers_fully = true;
    EACH (input, inputs->files) {
        const Type *guess = file_source_schema(input->source);
        if (!file_source_infer_fully(input->source, err))
            return false;
        *changed |= !type_equal(guess, file_source_schema(input->source));
    }
    return true;
}

bool inputs_reinfer(Inputs *inputs, Error *err)
{
    EACH (input, inputs->files)
        if (!file_source_reinfer(input->source, err))
            return false;
    return true;
}

bool inputs_stop_to_evolve(const Inputs *inputs, Error *err)
{
    EACH (input, inputs->files)
        if (inputs->flow->is_query &&
            !file_source_stop_to_evolve(input->source, inputs->flow->location, err))
            return false;
    return true;
}

void inputs_note_files(const Inputs *inputs, json_object *state)
{
    json_object_object_add(state, "files", json_object_get(inputs->file_entries));
}

void inputs_note_batch_files(const Inputs *inputs, json_object *state)
{
    json_object *memories = json_add_array(state, "read_once");
    EACH (input, inputs->files)
        if (!input->streaming && !file_source_request(input->source)->more_paths.len)
            json_object_array_add(memories, file_source_memory(input->source));
}

void inputs_report(const Inputs *inputs, FlowProgress *progress)
{
    int64_t read = 0, total = 0;
    EACH (input, inputs->files) {
        read += file_source_bytes_read(input->source);
        total += file_source_bytes(input->source);
    }
    progress->bytes_read = read;
    progress->bytes_total = total;
}

bool inputs_finish(Inputs *inputs, Error *err)
{
    if (inputs->reject_error.code) {
        error_move(err, &inputs->reject_error);
        return false;
    }
    EACH (input, inputs->files)
        if (input->entry) {
            json_set_string(input->entry, "path", input->path);
            json_set_string(input->entry, "options", input->options);
            json_object_object_add(input->entry, "memory", file_source_memory(input->source));
        }
    return true;
}

typedef struct RunTarget {
    TableWrite *write;
    const char *flow;
} RunTarget;

static const char *write_run(void *data, const void *bytes, size_t size, Error *err)
{
    const RunTarget *target = data;
    g_autoptr(Arena) arena = arena_new();
    return state_put_file(target->write, target->flow, loaded_run_extension(arena, bytes, size),
                          bytes, size, err);
}

bool inputs_save(Inputs *inputs, TableWrite *write, Names *side_files, Error *err)
{
    RunTarget target = { write, inputs->flow->name };
    for (size_t i = 0; i < json_length(inputs->file_entries); i++) {
        json_object *entry = json_object_array_get_idx(inputs->file_entries, i);
        json_object *memory = json_member(entry, "memory");
        if (!loaded_spill(memory, inputs->flow->location, write_run, &target, err))
            return false;
        PUSH_ALL(inputs->arena, *side_files, loaded_runs(inputs->arena, memory));
    }
    return true;
}
