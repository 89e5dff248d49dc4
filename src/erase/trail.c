/* Follows the lineage from the key's column to every place that is written from its table. */
#include "erase/erasure.h"

#include "base/json_text.h"
#include "base/value_text.h"
#include "bind/erased.h"
#include "bind/forms.h"
#include "bind/raw_text.h"
#include "catalog/dropped.h"
#include "catalog/paths.h"
#include "catalog/pipelines.h"
#include "store/remote.h"

void erasure_note(Erasure *erasure, Names *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_own(erasure->arena, g_strdup_vprintf(format, args), g_free);
    va_end(args);
    if (names_find(*list, text) < 0)
        PUSH(erasure->arena, *list, text);
}

Stop *trail_find(const Erasure *erasure, const char *place)
{
    EACH (stop, erasure->stops)
        if (g_str_equal((*stop)->name, place))
            return *stop;
    return NULL;
}

static bool is_delta(Arena *arena, const char *folder)
{
    Names names = { 0 };
    g_auto(Error) unreadable = { 0 };
    return store_list_names(arena, store_join(arena, folder, "_delta_log"), &names, &unreadable) &&
           names.len;
}

/* A private table has no entry, but its pipeline's events name it. */
static bool find_table(Erasure *erasure, const char *place, CatalogEntry **entry, Error *err)
{
    Arena *arena = erasure->arena;
    Catalog *catalog = erasure->session->catalog;
    if (!lineage_is_table(place)) {
        g_auto(Error) no_path = { 0 };
        const char *folder =
            g_str_has_prefix(place, TOPIC_PREFIX)
                ? NULL
                : catalog_resolve_path(arena, catalog, erasure->session->conf, place, &no_path);
        *entry = folder && is_delta(arena, folder)
                     ? NEW(arena, CatalogEntry, ENTRY_TABLE, .location = folder)
                     : NULL;
        return true;
    }
    Names name = name_split(arena, place);
    PipelineId owner = { 0 };
    if (!catalog_find(arena, catalog, ENTRY_TABLE, name, entry, err) ||
        (!*entry && !catalog_pipeline_of_events(arena, catalog, place, &owner, err)))
        return false;
    const char *folder = owner.name ? catalog_private_location(arena, catalog, owner, place) : NULL;
    if (folder && is_delta(arena, folder))
        *entry = NEW(arena, CatalogEntry, ENTRY_TABLE, name, .location = folder, .owner = owner);
    return true;
}

bool trail_locate(Erasure *erasure, const char *place, const char **location, Error *err)
{
    CatalogEntry *entry;
    if (!find_table(erasure, place, &entry, err))
        return false;
    *location = entry && entry->kind != ENTRY_VIEW ? entry->location : NULL;
    return true;
}

static bool add_site(Erasure *erasure, Stop *stop, const CatalogEntry *entry, bool is_dropped,
                     Error *err)
{
    Arena *arena = erasure->arena;
    DeltaSnapshot *table =
        delta_open_or_absent(arena, erasure->session->duck, entry->location, err);
    if (!table)
        return error_prefix(err, "cannot erase from %s: ", stop->name);
    ErasedTable *report = NEW(arena, ErasedTable, stop->name, is_dropped, .owner = entry->owner);
    if (table->version >= 0)
        PUSH(arena, stop->sites, NEW(arena, Site, entry->location, table, report));
    return true;
}

/* Sets *stop to NULL for a view, whose readers have edges from its tables too. */
static bool open_stop(Erasure *erasure, const char *place, DroppedTables dropped, Stop **stop,
                      Error *err)
{
    Arena *arena = erasure->arena;
    CatalogEntry *entry;
    if (!find_table(erasure, place, &entry, err))
        return false;
    *stop = entry && entry->kind == ENTRY_VIEW ? NULL : NEW(arena, Stop, place);
    if (!*stop)
        return true;
    if (entry && !add_site(erasure, *stop, entry, false, err))
        return false;
    EACH (table, dropped)
        if (g_str_equal(names_join(arena, table->entry.name, "."), place) &&
            !(entry && g_str_equal(entry->location, table->entry.location)) &&
            !add_site(erasure, *stop, &table->entry, true, err))
            return false;
    return !lineage_is_table(place) ||
           raw_text_columns(arena, erasure->session->catalog, name_split(arena, place),
                            &(*stop)->mentioning, err);
}

/* Lists each stop after all that it leads to. */
static bool descend(Erasure *erasure, const char *place, DroppedTables dropped, GHashTable *seen,
                    Error *err)
{
    Stop *stop = NULL;
    if (g_hash_table_add(seen, (char *)place) && !open_stop(erasure, place, dropped, &stop, err))
        return false;
    if (!stop)
        return true;
    EACH (edge, erasure->edges)
        if (g_str_equal(edge->source, place) && !descend(erasure, edge->target, dropped, seen, err))
            return false;
    PUSH(erasure->arena, erasure->stops, stop);
    return true;
}

static void add_name(Arena *arena, Names *names, const char *name)
{
    if (names_find(*names, name) < 0)
        PUSH(arena, *names, name);
}

static const char *replaced(Arena *arena, const char *text, const char *old, const char *new)
{
    GString *result = g_string_append(arena_string(arena), text);
    g_string_replace(result, old, new, 0);
    return result->str;
}

static const char *json_escaped(Arena *arena, const char *text)
{
    GString *quoted = arena_string(arena);
    json_append_string(quoted, text, strlen(text));
    return arena_strndup(arena, quoted->str + 1, quoted->len - 2);
}

/* As Python's json module writes it. */
static const char *ascii_escaped(Arena *arena, const char *text)
{
    g_autofree gunichar2 *units = g_utf8_to_utf16(json_escaped(arena, text), -1, NULL, NULL, NULL);
    GString *escaped = arena_string(arena);
    for (const gunichar2 *unit = units; unit && *unit; unit++)
        g_string_append_printf(escaped, *unit < 0x80 ? "%c" : "\\u%04x", *unit);
    return escaped->len ? escaped->str : text;
}

static void add_spellings(Erasure *erasure, const char *text)
{
    Arena *arena = erasure->arena;
    const char *all[] = { text,
                          json_escaped(arena, text),
                          json_escaped(arena, json_escaped(arena, text)),
                          ascii_escaped(arena, text),
                          replaced(arena, text, "'", "''"),
                          replaced(arena, text, "'", "\\'"),
                          replaced(arena, text, " ", "\\040") };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        bool is_new = true;
        EACH (known, erasure->spellings)
            is_new &= !g_str_equal(*known, all[i]);
        if (is_new)
            PUSH(arena, erasure->spellings, all[i]);
    }
}

static void add_key(Erasure *erasure, Stop *stop, const char *column, PlacedValue placed)
{
    Arena *arena = erasure->arena;
    Column *value = NEW_ARRAY(arena, Column, 1);
    column_init(arena, value, placed.value->type);
    value_append(value, &placed.value->value);
    GString *text = arena_string(arena);
    value_format(text, value, 0, NULL);
    KeyTrace key = { VEC_OF(arena, Names, column), placed.value, text->str };
    PUSH_ALL(arena, key.path, placed.fields);
    EACH (known, stop->keys)
        if (g_str_equal(known->text, key.text) &&
            name_equal(names_join(arena, known->path, "."), names_join(arena, key.path, ".")))
            return;
    if (!text->len || strlen(text->str) < text->len)
        return;
    key.prints = arena_printf(arena, "%s %s", erasure->secret,
                              fingerprint_of(arena, erasure->secret, key.text));
    PUSH(arena, stop->keys, key);
    add_spellings(erasure, key.text);
}

static bool start_trail(Erasure *erasure, Stop *root, Error *err)
{
    Arena *arena = erasure->arena;
    const EraseRequest *request = erasure->request;
    const Type *schema = root->sites.items[0]->table->metadata.schema, *type = schema;
    Names path = type_find_field(schema, request->column) >= 0
                     ? VEC_OF(arena, Names, request->column)
                     : name_split(arena, request->column);
    EACH (part, path) {
        int at = type->kind == T_STRUCT ? type_find_field(type, *part) : -1;
        if (at < 0) {
            fail(err, "UNRESOLVED_COLUMN", NOWHERE, "%s has no column %s", root->name,
                 name_quote(arena, request->column));
            const char *near = names_nearest(type_field_names(arena, type), *part);
            return near && error_hint(err, "Try %s.", name_quote(arena, near));
        }
        *part = type->fields.items[at].name;
        type = type->fields.items[at].type;
    }
    if (type_is_nested(type) || type_is_encoded(type) || type->kind == T_VOID)
        return fail_unsupported(err, NOWHERE,
                                arena_printf(arena, "a key of type %s", type_sql(arena, type)));
    Column *value = NEW_ARRAY(arena, Column, 1);
    column_init(arena, value, type);
    if (value_parse(value, request->value, strlen(request->value), erasure->session->zone) !=
        PARSE_OK)
        return fail(err, "CAST_INVALID_INPUT", NOWHERE, "the key's value is no %s, as %s is",
                    type_sql(arena, type), name_quote(arena, request->column));
    add_key(erasure, root, path.items[0],
            (PlacedValue){ { path.items + 1, path.len - 1 }, expr_value(arena, value, 0) });
    erasure->is_distinctive = value_is_distinctive(string_bytes(root->keys.items->text));
    root->derived = type_field_names(arena, schema);
    return true;
}

static void follow_edge(Erasure *erasure, const Stop *source, Stop *stop, const LineageEdge *edge)
{
    Arena *arena = erasure->arena;
    char **forms = OWN(arena, g_strsplit(edge->forms, FORM_SEPARATOR, -1), g_strfreev);
    bool mentions = names_find(source->mentioning, edge->source_column) >= 0;
    EACH (key, source->keys) {
        if (!name_equal(key->path.items[0], edge->source_column))
            continue;
        PlacedValue placed = { { key->path.items + 1, key->path.len - 1 }, key->value };
        if (edge->is_copy)
            add_key(erasure, stop, edge->target_column, placed);
        for (char **form = forms; *form; form++) {
            PlacedValue formed = placed;
            if (form_apply(erasure->binder, *form, &formed))
                add_key(erasure, stop, edge->target_column, formed);
        }
        mentions |= !edge->is_copy && !*forms;
    }
    if (mentions && erasure->is_distinctive)
        add_name(arena, &stop->mentioning, edge->target_column);
}

/* Only from the stop itself and from earlier ones, which leaves out the way back of a cycle. */
static void follow_edges(Erasure *erasure, int position)
{
    Arena *arena = erasure->arena;
    Stop *stop = erasure->stops.items[position];
    EACH (edge, erasure->edges) {
        if (!g_str_equal(edge->target, stop->name))
            continue;
        add_name(arena, &stop->derived, edge->target_column);
        if (store_is_remote(edge->writer) || (edge->writer[0] == '/' && store_exists(edge->writer)))
            add_name(arena, &stop->journals, edge->writer);
        for (int i = 0; i <= position; i++) {
            Stop *source = erasure->stops.items[i], as_it_was = *source;
            if (!g_str_equal(source->name, edge->source))
                continue;
            bool is_listed = source == stop;
            EACH (known, stop->sources)
                is_listed |= *known == source;
            if (!is_listed)
                PUSH(arena, stop->sources, source);
            if (*edge->target_column)
                follow_edge(erasure, &as_it_was, stop, edge);
        }
    }
}

static const char *root_place(Erasure *erasure, Error *err)
{
    Names written = erasure->request->table;
    if (written.len == 2 && name_equal(written.items[0], "delta") && strchr(LAST(written), '/'))
        return LAST(written);
    Names name = session_qualify(erasure->arena, erasure->session, written, NOWHERE, err);
    return name.len ? names_join(erasure->arena, name, ".") : NULL;
}

static bool fail_no_table(Erasure *erasure, const char *place, Error *err)
{
    if (!lineage_is_table(place))
        return fail(err, "DELTA_MISSING_DELTA_TABLE", NOWHERE, "%s is not a Delta table", place);
    if (!catalog_get(erasure->arena, erasure->session->catalog, ENTRY_TABLE,
                     name_split(erasure->arena, place), err))
        return false;
    fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", NOWHERE, "%s holds no rows of its own",
         place);
    return error_hint(err, "Erase from the table that it reads.");
}

bool trail_follow(Erasure *erasure, Error *err)
{
    Arena *arena = erasure->arena;
    Catalog *catalog = erasure->session->catalog;
    const char *place = root_place(erasure, err);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    DroppedTables dropped;
    if (!place || !(erasure->secret = erasures_secret(arena, catalog, err)) ||
        !dropped_list(arena, catalog, &dropped, err) ||
        !catalog_all_lineage(arena, catalog, &erasure->edges, err) ||
        !descend(erasure, place, dropped, seen, err))
        return false;
    Stop **stops = erasure->stops.items;
    for (int low = 0, high = erasure->stops.len - 1; low < high; low++, high--) {
        Stop *last = stops[high];
        stops[high] = stops[low];
        stops[low] = last;
    }
    if (!erasure->stops.len || !stops[0]->sites.len)
        return fail_no_table(erasure, place, err);
    if (!start_trail(erasure, stops[0], err))
        return false;
    for (int i = 0; i < erasure->stops.len; i++)
        follow_edges(erasure, i);
    GString *prints = g_string_append(arena_string(arena), erasure->secret);
    EACH (spelling, erasure->spellings)
        g_string_append_printf(prints, " %s", fingerprint_of(arena, erasure->secret, *spelling));
    erasure->prints = prints->str;
    erasure->known = fingerprints_parse(arena, prints->str);
    return true;
}
