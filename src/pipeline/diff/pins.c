/* pipeline/diff/pins.c: tables by their version, files by the flow's memory, Kafka by offset. */
#include "pipeline/diff/pins.h"

#include "base/json.h"
#include "delta/history.h"
#include "source/kafka_source.h"
#include "source/loaded.h"

#include <sys/stat.h>

void intake_note(Arena *arena, const Intake *intake, const char *text)
{
    if (names_find(*intake->notes, text) < 0)
        PUSH(arena, *intake->notes, arena_strdup(arena, text));
}

static void note(Pins *pins, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void note(Pins *pins, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    intake_note(pins->arena, pins->current, text);
}

/* What a view's state has of that input, under a key that starts with the scan's position. */
static json_object *version_read(const Intake *intake, const char *name)
{
    json_object *inputs = json_member(intake->state, "inputs");
    if (!json_object_is_type(inputs, json_type_object))
        return NULL;
    json_object_object_foreach (inputs, key, version)
        if (strchr(key, ' ') && g_str_equal(strchr(key, ' ') + 1, name))
            return version;
    return NULL;
}

/* -1 if the table was made later, or its log no longer tells. */
static int64_t version_by(const DeltaSnapshot *table, int64_t micros)
{
    g_auto(Error) too_early = { 0 };
    return micros / 1000 >= table->timestamp ? table->version
                                             : delta_version_at(table, micros, &too_early);
}

/* A stream's state does not have the tables that it is joined with, so those go by time. */
static int64_t last_version(Pins *pins, const Scan *scan)
{
    const Intake *intake = pins->current;
    const DeltaSnapshot *table = scan->snapshot;
    json_object *streamed = json_member(intake->state, "tables");
    json_object *read = json_member(streamed, scan->name) ?: version_read(intake, scan->name);
    if (read && g_strcmp0(json_string(read, "id"), table->metadata.id) == 0)
        return CLAMP(json_integer(read, "version", 0), 0, table->version);
    if (read)
        note(pins, "%s has been replaced since it was read, and is read as it is now", scan->name);
    int64_t version = !read && streamed && !scan->streaming ? version_by(table, intake->time) : -1;
    return version < 0 ? table->version : version;
}

static bool only_gained_columns(const Type *before, const Type *after)
{
    Type start = { T_STRUCT, .fields = { after->fields.items, before->fields.len } };
    return before->fields.len <= after->fields.len && type_equal(before, &start);
}

static bool pin_table(void *data, Arena *arena, Scan *scan, Error *err)
{
    Pins *pins = data;
    DeltaSnapshot *table = scan->snapshot;
    if (!pins->current || !table->metadata.id || g_str_has_prefix(table->location, pins->aside) ||
        options_get(scan->options, "versionAsOf") || options_get(scan->options, "timestampAsOf"))
        return true;
    int64_t last = last_version(pins, scan);
    g_auto(Error) gone = { 0 };
    if (last < table->version &&
        !(table = delta_open_version(arena, table->duck, table->location, last, &gone))) {
        note(pins, "%s no longer has the version that was read, and is read as it is now",
             scan->name);
        table = scan->snapshot;
    }
    scan->snapshot = table;
    int64_t then = pins->until ? version_by(table, pins->until) : table->version;
    if (then == table->version || (then < 0 && !scan->streaming))
        return true;
    if (then < 0)
        return fail(err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE, "%s was made later", scan->name);
    if (!(scan->snapshot = delta_open_version(arena, table->duck, table->location, then, err)))
        return false;
    /* The query may name a column that came later. */
    if (only_gained_columns(scan->snapshot->metadata.schema, table->metadata.schema))
        scan->snapshot->metadata = table->metadata;
    return true;
}

/* The files of one path that a flow has read. */
typedef struct FileSet {
    const Pins *pins;
    GHashTable *arrivals; /* path to microseconds; NULL for all files */
} FileSet;

static bool admits(const void *data, const char *path)
{
    const FileSet *set = data;
    const int64_t *arrival = g_hash_table_lookup(set->arrivals, path);
    return arrival && (!set->pins->until || *arrival / 1000 <= set->pins->until / 1000);
}

/* A file that is moved or copied into a folder may keep its time of modification. */
static int64_t arrival_of(const LandingFile *file)
{
    struct stat status;
    if (stat(file->path, &status) != 0)
        return file->modified;
    return status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000;
}

/* Cuts the files to the first so many, if those have the fingerprint. */
static bool keep_fingerprinted(LandingFiles *files, const char *fingerprint)
{
    g_autoptr(GChecksum) running = g_checksum_new(G_CHECKSUM_SHA256);
    for (int count = 0; count <= files->len; count++) {
        g_autoptr(GChecksum) so_far = g_checksum_copy(running);
        if (g_str_equal(g_checksum_get_string(so_far), fingerprint)) {
            files->len = count;
            return true;
        }
        if (count < files->len)
            landing_file_digest(running, &files->items[count]);
    }
    return false;
}

/* A view remembers only a fingerprint of its files. */
static void keep_viewed(Pins *pins, const Intake *intake, const char *path, LandingFiles *files)
{
    const char *fingerprint = json_string(version_read(intake, path), "files");
    if (keep_fingerprinted(files, fingerprint))
        return;
    LandingFiles older = { 0 };
    EACH (file, *files)
        if (arrival_of(file) / 1000 <= intake->time / 1000)
            PUSH(pins->arena, older, *file);
    if (keep_fingerprinted(&older, fingerprint))
        *files = older;
    else
        note(pins,
             "the files in %s have changed since they were read, and are read as they are now",
             path);
}

static json_object *memory_of(const Intake *intake, const char *path)
{
    json_object *entries = json_member(intake->state, "files");
    for (size_t i = 0; entries && i < json_object_array_length(entries); i++) {
        json_object *entry = json_object_array_get_idx(entries, i);
        const char *read = json_string(entry, "path");
        if (read && g_str_has_prefix(path, read) &&
            !path[strlen(read) + strspn(path + strlen(read), "/")])
            return json_member(entry, "memory");
    }
    return NULL;
}

static bool has_read(const Intake *intake, const char *path)
{
    return memory_of(intake, path) || json_string(version_read(intake, path), "files");
}

static bool list_read_files(Pins *pins, const Intake *reader, const FileRequest *request,
                            FileSet *set, Error *err)
{
    Arena *arena = pins->arena;
    const char *path = request->shown_path;
    const ReadOptions *options = read_options_new(arena, request, err);
    json_object *memory = memory_of(reader, path);
    Listing listing;
    int64_t altered = 0;
    if (!options || !listing_read(arena, request, options, &listing, err) ||
        (memory && !loaded_keep_all_known(reader->location, memory, &listing, &altered, err)))
        return false;
    if (!memory)
        keep_viewed(pins, reader, path, &listing.files);
    if (altered)
        note(pins,
             "%" G_GINT64_FORMAT " of the files that were read from %s are gone or have changed",
             altered, path);
    set->arrivals = arena_string_table(arena);
    EACH (file, listing.files)
        g_hash_table_insert(set->arrivals, arena_strdup(arena, file->path),
                            NEW(arena, int64_t, arrival_of(file)));
    return true;
}

static const FileSet *find_file_set(Pins *pins, const FileRequest *request, Error *err)
{
    const char *path = request->shown_path;
    g_autofree char *key = g_strdup_printf(
        "%p %s %s", (void *)pins->current, path,
        json_plain_text(OWN(pins->arena, json_of_options(request->options), json_object_put)));
    FileSet *set = g_hash_table_lookup(pins->file_sets, key);
    if (set)
        return set;
    set = NEW(pins->arena, FileSet, pins);
    const Intake *reader = has_read(pins->current, path) ? pins->current : NULL;
    EACH (other, pins->intakes)
        reader = reader ?: has_read(*other, path) ? *other : NULL;
    if (!reader)
        note(pins, "no live table records which files it has read from %s, so all are read", path);
    else if (!list_read_files(pins, reader, request, set, err))
        return NULL;
    g_hash_table_insert(pins->file_sets, arena_strdup(pins->arena, key), set);
    return set;
}

static bool pin_files(void *data, Arena *arena, FileRequest *request, Error *err)
{
    Pins *pins = data;
    if (!pins->current || name_equal(options_get(request->options, "format") ?: "", "delta"))
        return true;
    const char *keys[] = { "includeExistingFiles", "cloudFiles.includeExistingFiles" };
    request->options = VEC_COPY(arena, request->options);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!options_flag(request->options, keys[i], true)) {
            options_set(arena, &request->options, keys[i], "true");
            note(pins, "the files that %s held when the stream started are read too",
                 request->shown_path);
        }
    const FileSet *set = find_file_set(pins, request, err);
    request->listings = NULL;
    request->admits = set && set->arrivals ? admits : NULL;
    request->admits_data = set;
    return set;
}

static json_object *offsets_of(const Intake *intake, const KafkaOptions *options)
{
    json_object *entries = json_member(intake->state, "kafka");
    for (size_t i = 0; entries && i < json_object_array_length(entries); i++) {
        json_object *entry = json_object_array_get_idx(entries, i);
        if (g_strcmp0(json_string(entry, "subscription"), options->subscription) == 0)
            return json_member(entry, "offsets");
    }
    return NULL;
}

static bool pin_messages(void *data, Binder *binder, KafkaSource *source,
                         [[maybe_unused]] Plan **rows, Error *err)
{
    Pins *pins = data;
    if (!pins->current)
        return true;
    KafkaOptions *options = kafka_options_copy(binder->arena, source->options, err);
    if (!options)
        return false;
    source->options = options;
    json_object *offsets = offsets_of(pins->current, options);
    EACH (other, pins->intakes)
        offsets = offsets ?: offsets_of(*other, options);
    KafkaPositions ends;
    if (offsets && kafka_positions_parse(binder->arena, offsets, &ends))
        options->end = (KafkaBound){ "what the live table has read", .is_by_partition = true,
                                     .by_partition = ends };
    else
        note(pins, "%s is read up to its present end", options->subscription);
    KafkaBound *start = &options->start;
    if (!start->is_time && !start->is_by_partition && start->everywhere == KAFKA_LATEST) {
        start->everywhere = KAFKA_EARLIEST;
        note(pins, "%s is read from its earliest message, not from where the stream started",
             options->subscription);
    }
    return true;
}

Pins *pins_new(Arena *arena)
{
    Pins *pins = NEW(arena, Pins, arena_child(arena), .file_sets = arena_string_table(arena));
    pins->stand_ins = (StandIns){ pins, pin_files, pin_messages, pin_table };
    return pins;
}

void pins_hold(Pins *pins, const Intake *intake, int64_t until)
{
    pins->current = intake;
    pins->until = until;
    pins->stand_ins.now = until ?: intake ? intake->time : 0;
}
