/* A txn version is a sequence number, one higher at each commit, above some random bits that tell
 * attempts apart. Every file in a flow's folder starts with the version or the sequence number
 * that it was made for, and that says when it can no longer be committed. */
#include "write/state.h"

#include "base/checksum.h"
#include "base/json.h"
#include "base/remedies.h"
#include "store/remote.h"
#include "write/side.h"
#include "write/table_write.h"

/* Format 2 has side files that are not Parquet. */
enum { STATE_FORMAT = 2, ATTEMPT_BITS = 20, LONGEST_FOLDER_NAME = 100 };

static const char application_prefix[] = "lochan:";

static const char *application_id(Arena *arena, const char *flow)
{
    return arena_printf(arena, "%s%s", application_prefix, flow);
}

/* From the table's folder. A name that had to change gets a hash, so that no two flows share. */
static const char *flow_folder(Arena *arena, const char *flow)
{
    char *safe = arena_strndup(arena, flow, MIN(strlen(flow), LONGEST_FOLDER_NAME));
    g_strcanon(safe, G_CSET_a_2_z G_CSET_DIGITS "_.", '_');
    if (*safe == '.')
        *safe = '_';
    if (*safe && strcmp(safe, flow) == 0)
        return arena_printf(arena, "_lochan/%s", safe);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, flow, -1);
    return arena_printf(arena, "_lochan/%s-%.16s", safe, hash);
}

const char *state_name(Arena *arena, const char *flow, int64_t version)
{
    return arena_printf(arena, "%s/%" G_GINT64_FORMAT, flow_folder(arena, flow), version);
}

static int64_t next_sequence(TableWrite *write, const char *flow)
{
    int64_t version = delta_txn_version(write->change->base, application_id(write->arena, flow));
    return (MAX(version, 0) >> ATTEMPT_BITS) + 1;
}

const char *state_side_prefix(TableWrite *write, const char *flow)
{
    return arena_printf(write->arena, "%s-",
                        state_name(write->arena, flow, next_sequence(write, flow)));
}

const char *state_put_file(TableWrite *write, const char *flow, const char *extension,
                           const void *data, size_t size, Error *err)
{
    const char *suffix = arena_printf(write->arena, ".%s", extension), *name;
    StoreWriter *file = side_create(write, flow, suffix, &name, err);
    bool written = file && store_write_at(file, 0, data, size, err) && store_finish(file, err);
    return written ? name : NULL;
}

static bool parse_state(Arena *arena, const char *path, FlowState *state, Error *err)
{
    size_t size;
    const char *text = store_read_settled(arena, path, &size, err);
    if (!text)
        return false;
    json_object *document = json_parse(arena, text);
    int format = json_integer(document, "format", 0);
    json_object *files = json_member(document, "side_files");
    bool is_whole = checksum_check_member(text, size, "{");
    if (is_whole && format > STATE_FORMAT)
        return fail(err, "FLOW_STATE_TOO_NEW", NOWHERE,
                    "%s has format %d, and this lochan reads up to format %d", path, format,
                    STATE_FORMAT);
    bool valid = is_whole && format >= 1 && json_object_is_type(files, json_type_array);
    state->side_files = json_names(arena, files);
    EACH (file, state->side_files)
        valid = valid && *file;
    state->content = json_member(document, "content");
    return valid || fail(err, "FLOW_STATE_DAMAGED", NOWHERE, "%s is damaged", path);
}

/* The sequence number that a file in a flow's folder was made for, or -1. */
static int64_t made_for(const char *name)
{
    char *end;
    int64_t number = g_ascii_strtoll(name, &end, 10);
    return end == name ? -1 : !*end ? number >> ATTEMPT_BITS : *end == '-' ? number : -1;
}

/* Another engine may let a txn expire. Starting afresh would then load every row again. */
static bool check_never_committed(Arena *arena, const char *folder, Error *err)
{
    Names names = { 0 };
    if (!store_list_names(arena, folder, &names, err))
        return false;
    EACH (name, names)
        if (made_for(*name) > 1)
            return fail(err, "FLOW_STATE_DAMAGED", NOWHERE,
                        "the table's log has lost the txn that names one of the states in %s",
                        folder);
    return true;
}

FlowState *state_load(Arena *arena, const DeltaSnapshot *snapshot, const char *flow, Error *err)
{
    FlowState *state =
        NEW(arena, FlowState, .version = delta_txn_version(snapshot, application_id(arena, flow)));
    const char *path =
        store_join(arena, snapshot->location, state_name(arena, flow, state->version));
    const char *folder = store_parent(arena, path);
    if (state->version < 0 ? check_never_committed(arena, folder, err)
                           : parse_state(arena, path, state, err))
        return state;
    error_prefix(err, "cannot load the state of the flow %s: ", flow);
    if (error_is(err, "IO_ERROR"))
        return NULL;
    return error_hint(err, error_is(err, "FLOW_STATE_TOO_NEW")
                               ? "Use the newer lochan that wrote it."
                               : FILE_REMEDY);
}

int64_t state_commit_time(const DeltaSnapshot *snapshot, const char *flow)
{
    g_autoptr(Arena) arena = arena_new();
    const char *wanted = application_id(arena, flow);
    EACH (txn, snapshot->txns)
        if (g_str_equal(txn->app_id, wanted))
            return txn->updated * 1000;
    return 0;
}

Names state_flows(Arena *arena, const DeltaSnapshot *snapshot)
{
    Names flows = { 0 };
    EACH (txn, snapshot->txns)
        if (g_str_has_prefix(txn->app_id, application_prefix))
            PUSH(arena, flows, txn->app_id + strlen(application_prefix));
    return flows;
}

static const char *state_text(Arena *arena, const char *flow, json_object *content,
                              Names side_files)
{
    json_object *document = json_object_new_object();
    int format = 1;
    EACH (file, side_files)
        if (!g_str_has_suffix(*file, ".parquet"))
            format = STATE_FORMAT;
    json_set_integer(document, "format", format);
    json_set_string(document, "flow", flow);
    json_object_object_add(document, "side_files", json_of_names(side_files));
    json_object_object_add(document, "content", json_object_get(content));
    GString *text = arena_string(arena);
    g_string_printf(text, "%s\n", json_plain_text(document));
    json_object_put(document);
    checksum_add_member(text, "{");
    return text->str;
}

bool state_save(TableWrite *write, const char *flow, json_object *content, Names side_files,
                Error *err)
{
    Arena *arena = write->arena;
    const char *text = state_text(arena, flow, content, side_files), *name;
    int64_t version;
    for (;; error_clear(err)) {
        version =
            next_sequence(write, flow) << ATTEMPT_BITS | g_random_int_range(0, 1 << ATTEMPT_BITS);
        name = state_name(arena, flow, version);
        const char *path = store_join(arena, write->change->base->location, name);
        if (store_put_if_absent(path, text, strlen(text), err))
            break;
        if (!error_is(err, "PATH_ALREADY_EXISTS"))
            return false;
    }
    write_claim_path(write, arena, name);
    PUSH(arena, write->change->txns, (DeltaTxn){ application_id(arena, flow), version });
    PUSH(arena, write->states,
         (SavedState){ arena_strdup(arena, flow), version, VEC_COPY(arena, side_files) });
    return true;
}

int64_t state_saved_version(const TableWrite *write, const char *flow)
{
    EACH (state, write->states)
        if (g_str_equal(state->flow, flow))
            return state->version;
    return -1;
}

static void keep_state(Arena *arena, GHashTable *kept, const char *flow, int64_t version,
                       Names side_files)
{
    g_hash_table_add(kept, (char *)state_name(arena, flow, version));
    EACH (file, side_files)
        g_hash_table_add(kept, (char *)*file);
}

bool state_recheck_files(const char *root, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *parent = store_join(arena, root, "_lochan");
    StoreEntries folders = { 0 }, files;
    if (store_is_remote(root) && !store_list(arena, parent, &folders, err))
        return false;
    EACH (folder, folders)
        if (folder->is_folder &&
            !store_list(arena, store_join(arena, parent, folder->name), &files, err))
            return false;
    return true;
}

bool state_delete_others(const char *root, GHashTable *needed, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    StoreEntries folders;
    if (!store_list(arena, store_join(arena, root, "_lochan"), &folders, err))
        return false;
    EACH (entry, folders) {
        const char *folder = store_join(arena, "_lochan", entry->name);
        Names names = { entry->is_folder ? NULL : &entry->name, !entry->is_folder };
        if (entry->is_folder &&
            !store_list_names(arena, store_join(arena, root, folder), &names, err))
            return false;
        bool is_flows = entry->is_folder && !g_str_equal(entry->name, "_queries");
        EACH (each, names) {
            const char *name = entry->is_folder ? store_join(arena, folder, *each) : folder;
            bool is_spare =
                is_flows && made_for(*each) >= 0 && !g_hash_table_contains(needed, name);
            if ((is_spare || g_str_has_suffix(name, ".tmp")) &&
                !store_delete(store_join(arena, root, name), err))
                return false;
        }
    }
    return true;
}

/* The state before stays too, for readers that opened the table just before the commit. */
void state_clean(TableWrite *write, const SavedState *saved)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(Error) err = { 0 };
    const DeltaSnapshot *base = write->change->base;
    const FlowState *before = state_load(arena, base, saved->flow, &err);
    if (before)
        keep_state(arena, kept, saved->flow, before->version, before->side_files);
    keep_state(arena, kept, saved->flow, saved->version, saved->side_files);

    const char *folder = flow_folder(arena, saved->flow);
    Names names = { 0 };
    bool ok = store_list_names(arena, store_join(arena, base->location, folder), &names, &err);
    for (int i = 0; ok && i < names.len; i++) {
        int64_t sequence = made_for(names.items[i]);
        const char *name = store_join(arena, folder, names.items[i]);
        const char *path = store_join(arena, base->location, name);
        bool is_past = sequence >= 0 && sequence <= saved->version >> ATTEMPT_BITS;
        if (is_past ? !g_hash_table_contains(kept, name) : store_is_stale_draft(path))
            ok = store_delete(path, &err);
    }
    if (!ok)
        notice("old state of the flow %s was left behind: %s", saved->flow, err.message);
}
