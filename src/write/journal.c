/* Each record is whole in itself, and overwrites one of three files in place, so that a sync has no
 * name or size to write. It never takes the file of the newest record, nor that of the newest
 * durable one. The valid record with the highest sequence counts. docs/sinks.md has the format. */
#include "write/journal.h"

#include "base/json.h"
#include "store/gate.h"
#include "store/store.h"
#include "write/table_write.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { JOURNAL_FORMAT = 1, SLOTS = 3, NO_SLOT = -1, SYNC_INTERVAL = G_USEC_PER_SEC };

struct Journal {
    const char *folder;
    char *id;
    int64_t sequence, batch_id;
    /* As JSON text, since a flow changes the documents that it is given: */
    char *state;  /* {side_files, content}, or NULL */
    char *intent; /* or NULL */
    int newest, durable;
    int64_t cleaned_at;
    GPtrArray *unneeded; /* the paths of side files that no durable record names */
};

static const char *slot_path(Arena *arena, const Journal *journal, int slot)
{
    return arena_printf(arena, "%s/journal.%d", journal->folder, slot);
}

static void set_text(char **text, json_object *document)
{
    g_free(*text);
    *text = document ? g_strdup(json_plain_text(document)) : NULL;
}

/* A line of JSON after its hash; what follows is left from longer records. NULL if it is torn. */
static json_object *parse_record(Arena *arena, char *text)
{
    char *line;
    uint64_t hash = g_ascii_strtoull(text, &line, 16);
    size_t length = strcspn(line, "\n");
    line[length] = '\0';
    return length && XXH3_64bits(line + 1, length - 1) == hash ? json_parse(arena, line) : NULL;
}

static bool adopt(Journal *journal, json_object *record, Error *err)
{
    int format = json_integer(record, "format", 0);
    if (format > JOURNAL_FORMAT)
        return fail(err, "FLOW_STATE_TOO_NEW", NOWHERE,
                    "the journal in %s has format %d, and this lochan reads up to format %d",
                    journal->folder, format, JOURNAL_FORMAT);
    g_set_str(&journal->id, json_string(record, "id"));
    journal->batch_id = json_integer(record, "batch_id", 0);
    set_text(&journal->state, json_member(record, "state"));
    set_text(&journal->intent, json_member(record, "intent"));
    return true;
}

/* A crash tears at most the record that was being written. Only the very first has none before. */
static bool load(Journal *journal, bool afresh, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    int torn = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        char *text = store_read(arena, slot_path(arena, journal, slot), NULL, err);
        if (!text && !error_is(err, "PATH_NOT_FOUND"))
            return false;
        error_clear(err);
        json_object *record = text ? parse_record(arena, text) : NULL;
        torn += text && *text && !record;
        if (json_integer(record, "sequence", 0) <= journal->sequence)
            continue;
        journal->sequence = json_integer(record, "sequence", 0);
        journal->newest = slot;
        if (!afresh && !adopt(journal, record, err))
            return false;
    }
    if (afresh || journal->sequence || !torn)
        return true;
    fail(err, "FLOW_STATE_DAMAGED", NOWHERE, "the journal in %s is damaged", journal->folder);
    return error_hint(err, "Restore it, or start the flow afresh with a full refresh.");
}

static void release_journal(Journal *journal)
{
    g_free(journal->id);
    g_free(journal->state);
    g_free(journal->intent);
    g_ptr_array_unref(journal->unneeded);
}

Journal *journal_open(Arena *arena, const char *folder, bool afresh, Error *err)
{
    Journal *journal =
        NEW(arena, Journal, arena_strdup(arena, folder), g_uuid_string_random(), .newest = NO_SLOT,
            .durable = NO_SLOT, .unneeded = g_ptr_array_new_with_free_func(g_free));
    return load(OWN(arena, journal, release_journal), afresh, err) ? journal
                                                                   : error_blame_input(err);
}

const char *journal_id(const Journal *journal)
{
    return journal->id;
}

int64_t journal_batch_id(const Journal *journal)
{
    return journal->batch_id;
}

FlowState *journal_state(Arena *arena, const Journal *journal)
{
    json_object *saved = json_parse(arena, journal->state);
    return NEW(arena, FlowState, saved ? journal->sequence : -1, json_member(saved, "content"),
               json_names(arena, json_member(saved, "side_files")));
}

json_object *journal_intent(Arena *arena, const Journal *journal)
{
    return json_parse(arena, journal->intent);
}

static bool write_record(Journal *journal, bool durable, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!gate_pass(arena, err))
        return false;
    /* The process that wrote the newest record may have been killed before it was synced. */
    if (journal->durable == NO_SLOT && journal->newest != NO_SLOT) {
        if (!store_overwrite(slot_path(arena, journal, journal->newest), "", 0, true, err))
            return false;
        journal->durable = journal->newest;
    }
    int slot = 0;
    while (slot == journal->newest || slot == journal->durable)
        slot++;
    const char *line =
        arena_printf(arena,
                     "{\"format\":%d,\"id\":\"%s\",\"sequence\":%" G_GINT64_FORMAT
                     ",\"batch_id\":%" G_GINT64_FORMAT ",\"state\":%s,\"intent\":%s}",
                     JOURNAL_FORMAT, journal->id, ++journal->sequence, journal->batch_id,
                     journal->state ?: "null", journal->intent ?: "null");
    const char *record = arena_printf(arena, "%016" G_GINT64_MODIFIER "x %s\n",
                                      XXH3_64bits(line, strlen(line)), line);
    if (!store_overwrite(slot_path(arena, journal, slot), record, strlen(record), durable, err))
        return false;
    journal->newest = slot;
    if (durable)
        journal->durable = slot;
    return true;
}

bool journal_establish(Journal *journal, Error *err)
{
    return journal->sequence || write_record(journal, true, err);
}

bool journal_begin(Journal *journal, json_object *intent, Error *err)
{
    set_text(&journal->intent, intent);
    return write_record(journal, true, err);
}

static bool list_unneeded(Journal *journal, TableWrite *write, JournalEnd end, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = store_parent(arena, state_side_prefix(write, end.flow));
    Names names;
    g_ptr_array_set_size(journal->unneeded, 0);
    if (!store_list_names(arena, store_join(arena, journal->folder, folder), &names, err))
        return false;
    EACH (each, names) {
        const char *name = store_join(arena, folder, *each);
        if (names_find(end.side_files, name) < 0)
            g_ptr_array_add(journal->unneeded, g_build_filename(journal->folder, name, NULL));
    }
    return true;
}

/* While more batches follow, each deletes a few, so that none of them waits for all. */
static void clean(Journal *journal, TableWrite *write, JournalEnd end, bool is_durable)
{
    enum { DELETED_AT_ONCE = 8 };
    g_auto(Error) err = { 0 };
    bool ok = !is_durable || list_unneeded(journal, write, end, &err);
    GPtrArray *paths = journal->unneeded;
    for (int count = 0; ok && paths->len && (end.durable || count < DELETED_AT_ONCE); count++) {
        g_autofree char *path = g_ptr_array_steal_index(paths, paths->len - 1);
        ok = store_delete(path, &err);
    }
    if (!ok)
        notice("old state of the flow %s was left behind: %s", end.flow, err.message);
}

bool journal_finish(Journal *journal, TableWrite *write, JournalEnd end, Error *err)
{
    int64_t now = g_get_monotonic_time();
    bool durable = end.durable || !journal->state || now - journal->cleaned_at >= SYNC_INTERVAL;
    json_object *state = json_object_new_object();
    json_object_object_add(state, "side_files", json_of_names(end.side_files));
    json_object_object_add(state, "content", json_object_get(end.content));
    set_text(&journal->state, state);
    json_object_put(state);
    set_text(&journal->intent, NULL);
    journal->batch_id += end.was_batch;
    /* Even if writing fails, the record may be there and name the files. */
    g_ptr_array_set_size(write->created, 0);
    if (!write_record(journal, durable, err))
        return false;
    if (durable)
        journal->cleaned_at = now;
    clean(journal, write, end, durable);
    return true;
}
