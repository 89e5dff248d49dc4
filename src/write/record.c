#include "write/record.h"

#include "bind/provenance.h"
#include "source/file_source.h"

static json_object *member_object(json_object *object, const char *key)
{
    if (!json_member(object, key))
        json_object_object_add(object, key, json_object_new_object());
    return json_member(object, key);
}

static json_object *members_of(DeltaTransaction *change)
{
    change->record =
        change->record ?: OWN(change->arena, json_object_new_object(), json_object_put);
    return change->record;
}

static json_object *own_part(DeltaTransaction *change)
{
    return member_object(members_of(change), "lochan");
}

static const char *source_hash(Arena *arena, const Authorship *run)
{
    if (run->source_hash || !run->statement.source)
        return run->source_hash;
    const char *text = span_text(arena, run->statement);
    return OWN(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1), g_free);
}

void record_author(DeltaTransaction *change, const Session *session)
{
    const Authorship *run = &session->authorship;
    json_object *members = members_of(change), *own = own_part(change);
    change->user_metadata = options_get(session->conf, USER_METADATA_SETTING);
    json_set_text(members, "userName", session->user, SSIZE_MAX);
    if (run->job_id) {
        json_object *job = member_object(members, "job");
        json_set_text(job, "jobId", run->job_id, SSIZE_MAX);
        json_set_text(job, "jobName", run->job_name, SSIZE_MAX);
        json_set_text(job, "jobRunId", run->job_run_id, SSIZE_MAX);
        json_set_text(job, "runId", run->task_run_id, SSIZE_MAX);
    }
    if (g_strcmp0(session->entity.key, "NOTEBOOK") == 0)
        json_set_text(member_object(members, "notebook"), "notebookId", session->entity.value,
                      SSIZE_MAX);
    json_set_text(own, "service", session->way_in, SSIZE_MAX);
    json_set_text(own, "run_id", run->run_id, SSIZE_MAX);
    json_set_text(own, "pipeline", run->pipeline, SSIZE_MAX);
    json_set_text(own, "source_hash", source_hash(change->arena, run), SSIZE_MAX);
    if (run->parameters.len)
        json_object_object_add(own, "parameters", json_of_options(run->parameters));
}

void record_flow(DeltaTransaction *change, const char *flow)
{
    json_set_text(own_part(change), "flow", flow, SSIZE_MAX);
}

json_object *record_input(DeltaTransaction *change, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return member_object(member_object(own_part(change), "inputs"), valid);
}

static void record_files(json_object *input, const FileSource *source)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    json_object *files = json_member(input, "files");
    if (!files)
        json_object_object_add(input, "files", files = json_object_new_array());
    for (size_t i = 0; i < json_object_array_length(files); i++)
        g_hash_table_add(listed,
                         (char *)json_object_get_string(json_object_array_get_idx(files, i)));
    Names paths = file_source_paths(arena, source);
    EACH (path, paths) {
        char *valid = arena_utf8(arena, *path);
        if (g_hash_table_add(listed, valid))
            json_object_array_add(files, json_object_new_string(valid));
    }
}

static void record_table(DeltaTransaction *change, const Scan *scan)
{
    const DeltaSnapshot *table = scan->snapshot;
    const char *name = scan->name;
    int64_t other = json_integer(record_input(change, name), "version", table->version);
    if (other != table->version)
        name = arena_printf(change->arena, "%s@v%" G_GINT64_FORMAT, name, table->version);
    json_set_text(record_input(change, name), "table_id", table->metadata.id, SSIZE_MAX);
    json_set_integer(record_input(change, name), "version", table->version);
}

void record_inputs(DeltaTransaction *change, const Plan *plan)
{
    Scans scans = plan_scans(change->arena, plan);
    EACH (each, scans) {
        const Scan *scan = *each;
        if (scan->name && scan->snapshot && scan->snapshot->version >= 0)
            record_table(change, scan);
        else if (scan->name && scan->source)
            record_files(record_input(change, scan->name), scan->source);
        else if (scan->provenance)
            EACH (origin, scan->provenance->places)
                if (origin->place)
                    record_input(change, origin->place);
    }
}
