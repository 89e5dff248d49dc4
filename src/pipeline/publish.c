/* pipeline/publish.c: ownership of names, and the catalog rows of tables and views. */
#include "pipeline/publish.h"

#include "bind/lineage.h"
#include "bind/view.h"
#include "catalog/moves.h"
#include "catalog/paths.h"
#include "catalog/pipelines.h"
#include "catalog/places.h"
#include "delta/follow.h"
#include "pipeline/policies.h"
#include "sql/unparse.h"
#include "store/remote.h"
#include "write/state.h"

static void *advise_drop(Arena *arena, const CatalogEntry *entry, Error *err)
{
    return error_hint(err, "Choose another name, or first run: DROP %s %s",
                      entry->kind == ENTRY_VIEW ? "VIEW" : "TABLE",
                      unparse_name(arena, entry->name));
}

static void *advise_move(Arena *arena, const Spec *spec, const char *table, Error *err)
{
    return error_hint(err,
                      "If the whole project has moved, use `lochan move-pipeline`. To move it to "
                      "this pipeline, run in `lochan sql`: ALTER TABLE %s SET PIPELINE %s%s%s",
                      table, unparse_string(arena, spec->id.spec), spec->bundle_key ? " NAME " : "",
                      spec->bundle_key ? unparse_string(arena, spec->bundle_key) : "");
}

static bool check_claim(const Pipeline *pipeline, const CatalogEntry *entry, EntryKind kind,
                        Span span, Error *err)
{
    Arena *arena = pipeline->arena;
    const char *name = unparse_name(arena, entry->name), *is = catalog_kind_name(entry->kind);
    if (!entry->owner.spec) {
        fail(err, "TABLE_OR_VIEW_ALREADY_EXISTS", span,
             "%s already exists, as a %s that no pipeline manages", name, is);
        advise_drop(arena, entry, err);
        if (kind == ENTRY_STREAMING_TABLE && entry->kind == ENTRY_TABLE)
            error_hint(err, "To go on from its rows, use `lochan adopt`. %s",
                       arena_strdup(arena, err->hint));
        return false;
    }
    if (!pipeline_id_equal(entry->owner, pipeline->spec->id)) {
        fail(err, "TABLE_OWNED_BY_ANOTHER_PIPELINE", span, "%s belongs to the pipeline `%s` at %s",
             name, entry->owner.name, entry->owner.spec);
        return advise_move(arena, pipeline->spec, name, err);
    }
    if (entry->kind == kind)
        return true;
    fail(err, "CANNOT_CHANGE_DATASET_TYPE", span, "%s is a %s, and cannot become a %s", name, is,
         catalog_kind_name(kind));
    return advise_drop(arena, entry, err);
}

static bool find_entry(const Pipeline *pipeline, EntryKind kind, Names name, Span span,
                       const CatalogEntry **entry, Error *err)
{
    CatalogEntry *found;
    if (!catalog_find(pipeline->arena, pipeline->session->catalog, kind, name, &found, err))
        return false;
    *entry = found;
    return !found || check_claim(pipeline, found, kind, span, err);
}

typedef enum Occupant { OCCUPANT_UNKNOWN, OCCUPANT_NONE, OCCUPANT_OWN, OCCUPANT_OTHER } Occupant;

/* A table that has no row is taken over only if one of these flows wrote it. */
static Occupant find_occupant(const Pipeline *pipeline, const Dataset *table, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const DeltaSnapshot *stored =
        delta_open_or_absent(arena, pipeline->session->duck, table->location, err);
    if (!stored || stored->version < 0)
        return stored ? OCCUPANT_NONE : OCCUPANT_UNKNOWN;
    EACH (flow, table->flows)
        if (names_find(state_flows(arena, stored), (*flow)->short_name) >= 0)
            return OCCUPANT_OWN;
    return OCCUPANT_OTHER;
}

static bool check_location_free(const Pipeline *pipeline, const Dataset *table, Error *err)
{
    Occupant occupant = find_occupant(pipeline, table, err);
    if (occupant != OCCUPANT_OTHER)
        return occupant != OCCUPANT_UNKNOWN;
    fail(err, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", table->definition->span,
         "%s holds a table that `%s` did not write", table->location, table->shown_name);
    return error_hint(err,
                      "Choose another LOCATION, or go on from that table with `lochan adopt`.");
}

static bool check_location_unshared(const Pipeline *pipeline, const Dataset *table, Error *err)
{
    EACH (other, pipeline->datasets)
        if (*other != table && g_strcmp0((*other)->location, table->location) == 0)
            return fail(err, "LOCATION_ALREADY_EXISTS", table->definition->span,
                        "`%s` and `%s` have the same LOCATION", (*other)->shown_name,
                        table->shown_name);
    return true;
}

/* The spec's `storage`, if that leads to an object store; else *storage is NULL. */
static bool find_storage(const Pipeline *pipeline, const char **storage, Error *err)
{
    const Session *session = pipeline->session;
    Setting written = pipeline->spec->storage;
    *storage = NULL;
    if (!written.value || !store_is_remote(written.value))
        return true;
    const char *path =
        catalog_resolve_path(pipeline->arena, session->catalog, session->conf, written.value, err);
    *storage =
        path && store_is_remote(path) && !catalog_has_left(session->catalog, path) ? path : NULL;
    return path || error_locate(err, written.span);
}

static char *private_location(Arena *arena, const Pipeline *pipeline, const Dataset *table)
{
    return (table->sink ? catalog_sink_location : catalog_private_location)(
        arena, pipeline->session->catalog, pipeline->spec->id, table->full_name);
}

/* What exists stays where it is. */
static bool place_table(const Pipeline *pipeline, Dataset *table, Error *err)
{
    Arena *arena = pipeline->arena;
    const Session *session = pipeline->session;
    const char *storage, *schema;
    if (!find_storage(pipeline, &storage, err))
        return false;
    if (!table->is_private)
        return (table->location = table->entry && !table->entry->external
                                      ? table->entry->location
                                      : catalog_place(arena, session->catalog, ENTRY_TABLE,
                                                      table->name, storage, err));
    table->location = private_location(arena, pipeline, table);
    if (catalog_is_placed(session->catalog, table->location) || store_exists(table->location))
        return true;
    if (!catalog_schema_place(
            arena, session->catalog,
            VEC_OF(arena, Names, session->current_catalog, session->current_schema), &schema, err))
        return false;
    if (schema || storage)
        table->location = arena_printf(
            arena, "%s/%s%s/%s", schema ?: storage, schema ? "pipeline." : "Pipelines/",
            catalog_pipeline_uuid(arena, pipeline->spec->id), strrchr(table->location, '/') + 1);
    return true;
}

bool publish_place(const Pipeline *pipeline, Dataset *table, Error *err)
{
    Arena *arena = pipeline->arena;
    const Session *session = table->flows.items[0]->query.session;
    const char *written = table->definition->location;
    if (written) {
        table->location =
            catalog_resolve_path(arena, session->catalog, session->conf, written, err);
        if (!table->location)
            return error_locate(err, table->definition->span);
        return check_location_unshared(pipeline, table, err) &&
               (table->entry || catalog_check_location(session->catalog, table->location, err));
    }
    return place_table(pipeline, table, err);
}

static bool locate_table(const Pipeline *pipeline, Dataset *table, Error *err)
{
    Arena *arena = pipeline->arena;
    if (!publish_place(pipeline, table, err) || (table->definition->location && !table->entry &&
                                                 !check_location_free(pipeline, table, err)))
        return false;
    /* An update opens a table several times, and each time would cost several requests. */
    if (store_is_remote(table->location) && !table->sink)
        delta_follow(arena, table->location, false);
    if (!table->entry || g_str_equal(table->entry->location, table->location))
        return true;
    fail(err, "CANNOT_CHANGE_TABLE_LOCATION", table->definition->span,
         "`%s` is stored at %s, and cannot move to %s", table->shown_name, table->entry->location,
         table->location);
    return advise_drop(arena, table->entry, err);
}

/* Leaves view->name empty if the spec names no event log. */
static bool describe_event_log(const Pipeline *pipeline, CatalogEntry *view,
                               const CatalogEntry **existing, Error *err)
{
    Arena *arena = pipeline->arena;
    const Spec *spec = pipeline->spec;
    *view = (CatalogEntry){ ENTRY_VIEW, .owner = spec->id };
    if (!spec->event_log.len)
        return true;
    view->name =
        session_qualify(arena, pipeline->session, spec->event_log, spec->event_log_span, err);
    if (!view->name.len || !catalog_check_name(view->name, err))
        return error_locate(err, spec->event_log_span);
    if (pipeline_find(pipeline, pipeline->session, view->name))
        return fail(err, "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT", spec->event_log_span,
                    "the event log has the name of one of the pipeline's datasets");
    view->view_text = arena_printf(arena, "SELECT * FROM event_log('%s')",
                                   catalog_pipeline_uuid(arena, spec->id));
    view->view_catalog = view->name.items[0];
    view->view_schema = view->name.items[1];
    return find_entry(pipeline, ENTRY_VIEW, view->name, spec->event_log_span, existing, err);
}

bool publish_locate(const Pipeline *pipeline, Dataset *dataset, Error *err)
{
    return (dataset->is_private || find_entry(pipeline, dataset->kind, dataset->name,
                                              dataset->definition->span, &dataset->entry, err)) &&
           (dataset->kind == ENTRY_VIEW || locate_table(pipeline, dataset, err));
}

bool publish_check(Pipeline *pipeline, Error *err)
{
    EACH (dataset, pipeline->datasets)
        if (!publish_locate(pipeline, *dataset, err))
            return false;
    CatalogEntry view;
    const CatalogEntry *existing;
    return describe_event_log(pipeline, &view, &existing, err);
}

static bool record_private(const Pipeline *pipeline, const Dataset *table, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Catalog *catalog = pipeline->session->catalog;
    if (!catalog_is_placed(catalog, table->location))
        return true;
    const char *known = private_location(arena, pipeline, table);
    return g_str_equal(known, table->location) ||
           catalog_place_private(catalog, known, table->location, err);
}

bool publish_prepare(Arena *arena, Pipeline *pipeline, const Dataset *table, Error *err)
{
    Catalog *catalog = pipeline->session->catalog;
    if (table->entry)
        return true;
    if (table->is_private)
        return table->definition->location || record_private(pipeline, table, err);
    Occupant occupant = table->definition->location ? OCCUPANT_OWN
                        : catalog_is_placed(catalog, table->location)
                            ? find_occupant(pipeline, table, err)
                            : OCCUPANT_NONE;
    return occupant != OCCUPANT_UNKNOWN && catalog_ensure_schema(catalog, table->name, err) &&
           (occupant == OCCUPANT_OWN ||
            catalog_reserve_place(arena, catalog, table->name, table->location, err));
}

/* What of a row can change while its name, kind and owner stay. */
static const char *row_text(Arena *arena, const CatalogEntry *entry)
{
    GString *text = arena_string(arena);
    const char *parts[] = { entry->comment, entry->view_text, entry->view_catalog,
                            entry->view_schema, names_join(arena, entry->view_shape.columns, ",") };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(text, "%s\n", parts[i] ? parts[i] : "");
    Options options = VEC_COPY(arena, entry->properties);
    PUSH_ALL(arena, options, entry->view_shape.settings);
    EACH (property, options)
        g_string_append_printf(text, "%s=%s\n", property->key, property->value);
    return text->str;
}

static bool write_row(Pipeline *pipeline, const CatalogEntry *row, const CatalogEntry *existing,
                      Error *err)
{
    Catalog *catalog = pipeline->session->catalog;
    if (!existing)
        return catalog_ensure_schema(catalog, row->name, err) &&
               catalog_create(catalog, row, IF_EXISTS_FAIL, err);
    return g_str_equal(row_text(pipeline->arena, row), row_text(pipeline->arena, existing)) ||
           catalog_create(catalog, row, IF_EXISTS_REPLACE, err);
}

static bool awaits_snapshot(Arena *arena, const Dataset *table)
{
    return table->flows.len && !table->flows.items[0]->query.plan &&
           !store_exists(store_join(arena, table->location, "_delta_log"));
}

bool publish_dataset(Pipeline *pipeline, Dataset *dataset, Error *err)
{
    if (dataset->is_private || awaits_snapshot(pipeline->arena, dataset))
        return true;
    const TableDefinition *definition = dataset->definition;
    CatalogEntry *row =
        NEW(pipeline->arena, CatalogEntry, dataset->kind, dataset->name, definition->comment,
            dataset->location, .external = definition->location, .owner = pipeline->spec->id);
    if (dataset->kind == ENTRY_VIEW) {
        row->view_text = dataset->view.text;
        row->view_catalog = dataset->view.session->current_catalog;
        row->view_schema = dataset->view.session->current_schema;
        row->view_shape.settings = view_settings(pipeline->arena, dataset->view.session);
        row->properties = definition->properties;
        EACH (column, definition->columns)
            PUSH(pipeline->arena, row->view_shape.columns, column->field.name);
    }
    Facts facts = dataset_policy_facts(pipeline->arena, dataset);
    row->facts = facts.items;
    row->fact_count = facts.len;
    if (!write_row(pipeline, row, dataset->entry, err) ||
        !dataset_publish_policies(pipeline, dataset, true, err))
        return false;
    if (dataset->kind == ENTRY_VIEW)
        lineage_record_view(pipeline->session, row->name,
                            !dataset->entry ||
                                !g_str_equal(row_text(pipeline->arena, row),
                                             row_text(pipeline->arena, dataset->entry)));
    dataset->entry = row;
    return true;
}

static bool inputs_are_published(const Dataset *view)
{
    EACH (input, view->view.inputs)
        if (!input->dataset->entry)
            return false;
    return true;
}

bool publish_view(Pipeline *pipeline, Dataset *dataset, Error *err)
{
    return dataset->kind != ENTRY_VIEW || !inputs_are_published(dataset) ||
           publish_dataset(pipeline, dataset, err);
}

bool publish_event_log(Pipeline *pipeline, Error *err)
{
    CatalogEntry view;
    const CatalogEntry *existing = NULL;
    return describe_event_log(pipeline, &view, &existing, err) &&
           (!view.name.len || write_row(pipeline, &view, existing, err));
}
