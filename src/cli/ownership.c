/* cli/ownership.c: `lochan delete-pipeline` and `lochan move-pipeline`. */
#include "catalog/ownership.h"

#include "catalog/audit.h"
#include "cli/project.h"
#include "pipeline/update.h"
#include "store/store.h"

static ProjectOptions given;
static gboolean confirmed, keeps, dry;

/* By its name, its id, its spec or that file's folder. The spec may be gone. */
static bool is_meant(Arena *arena, PipelineId pipeline, const char *text)
{
    const char *path = OWN(arena, g_canonicalize_filename(text, NULL), g_free);
    return g_str_equal(pipeline.name, text) || g_str_equal(pipeline.spec, path) ||
           g_str_equal(store_parent(arena, pipeline.spec), path) ||
           g_str_equal(catalog_pipeline_uuid(arena, pipeline), text);
}

static const PipelineId *find_pipeline(Arena *arena, Catalog *catalog, const char *text,
                                       const PipelineId *other_than, Error *err)
{
    PipelineIds known;
    if (!catalog_list_pipelines(arena, catalog, &known, err))
        return NULL;
    const PipelineId *found = NULL;
    int count = 0;
    GString *list = arena_string(arena);
    EACH (each, known) {
        if (other_than && pipeline_id_equal(*each, *other_than))
            continue;
        g_string_append_printf(list, "\n  %s  %s  %s", catalog_pipeline_uuid(arena, *each),
                               each->name, each->spec);
        if (is_meant(arena, *each, text) && !count++)
            found = each;
    }
    if (count == 1)
        return found;
    fail(err, count ? "AMBIGUOUS_PIPELINE" : "PIPELINE_NOT_FOUND", NOWHERE, "%s `%s`",
         count ? "several pipelines go by" : "the lakehouse has no pipeline", text);
    return list->len ? error_hint(err, "Give the id, name or spec of one of:%s", list->str) : NULL;
}

/* Each fate is for: tables, views, and what is private. */
static bool print_belongings(Arena *arena, Catalog *catalog, PipelineId pipeline,
                             const char *const fates[3], Error *err)
{
    Belongings belongings;
    if (!ownership_list(arena, catalog, pipeline, &belongings, err))
        return false;
    EACH (entry, belongings.entries)
        command_say("  %s %s: %s", catalog_kind_name(entry->kind),
                    names_join(arena, entry->name, "."), fates[entry->kind == ENTRY_VIEW]);
    EACH (folder, belongings.folders) {
        bool is_sink = g_str_has_prefix(*folder, "sink.");
        command_say("  %s %s: %s", is_sink ? "progress of the sink" : "private table",
                    *folder + (is_sink ? strlen("sink.") : 0), fates[2]);
    }
    command_say("  event log: %s", fates[2]);
    return true;
}

static ExitStatus conclude(const Session *session, AuditEvent event, bool done, const char *words,
                           Error *err)
{
    event.user = session->user;
    event.way_in = session->way_in;
    event.failure = done ? NULL : err;
    audit_note(session->catalog, event);
    if (done)
        command_say("%s", words);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static ExitStatus delete_pipeline(Arena *arena, Names arguments, Error *err)
{
    static const char *const fates[2][3] = {
        { "dropped, and UNDROP brings it back", "dropped", "deleted for good" },
        { "kept as a plain table", "kept", "deleted for good" },
    };
    const Spec *spec = NULL;
    if (arguments.len && given.spec)
        return command_misused(err, "give PIPELINE or --spec, and not both");
    ExitStatus status = arguments.len ? EXIT_DONE : project_read_spec(arena, &given, &spec, err);
    if (status != EXIT_DONE)
        return status;
    Session *session = command_open_session(arena, err);
    const PipelineId *id =
        session ? find_pipeline(arena, session->catalog,
                                spec ? catalog_pipeline_uuid(arena, spec->id) : arguments.items[0],
                                NULL, err)
                : NULL;
    Dropping how;
    if (!id || !statement_dropping(session, &how, err) ||
        (confirmed && !update_lock(arena, session, *id, err)))
        return EXIT_FAILED;
    command_say("Pipeline %s (%s)", id->name, id->spec);
    if (!print_belongings(arena, session->catalog, *id, fates[keeps], err))
        return EXIT_FAILED;
    if (!confirmed) {
        command_say("Nothing was changed. Add --yes to delete it.");
        return EXIT_DONE;
    }
    AuditEvent event = { .action = "DELETE PIPELINE",
                         id->name,
                         VEC_OF(arena, Options, { "spec", id->spec },
                                { "keep_tables", keeps ? "true" : "false" }) };
    return conclude(session, event, ownership_delete(session->catalog, *id, keeps, how, err),
                    "The pipeline is deleted.", err);
}

static ExitStatus move_pipeline(Arena *arena, Names arguments, Error *err)
{
    const Spec *spec;
    ExitStatus status = project_read_spec(arena, &given, &spec, err);
    if (status != EXIT_DONE)
        return status;
    Session *session = command_open_session(arena, err);
    const PipelineId *old =
        session ? find_pipeline(arena, session->catalog, arguments.items[0], &spec->id, err) : NULL;
    if (!old || !update_lock(arena, session, *old, err) ||
        !update_lock(arena, session, spec->id, err))
        return EXIT_FAILED;
    command_say("From %s (%s) to %s (%s)", old->name, old->spec, spec->id.name, spec->id.spec);
    if (!print_belongings(arena, session->catalog, *old,
                          (const char *[]){ "moves", "moves", "moves" }, err))
        return EXIT_FAILED;
    if (dry)
        return EXIT_DONE;
    AuditEvent event = { .action = "MOVE PIPELINE",
                         spec->id.name,
                         VEC_OF(arena, Options, { "spec", spec->id.spec },
                                { "old_name", old->name }, { "old_spec", old->spec }) };
    return conclude(session, event, ownership_move(session->catalog, *old, spec->id, err),
                    "The pipeline is moved.", err);
}

const Command delete_pipeline_command = {
    .name = "delete-pipeline",
    .summary = "Delete a pipeline, with its tables or without",
    .arguments = "[PIPELINE]",
    .argument_count = 1,
    .arguments_optional = true,
    .details =
        "PIPELINE is its name, its id or the path of its spec, which need not exist any more.\n"
        "Without --yes it only shows what would go.",
    .options =
        (const GOptionEntry[]){ PROJECT_SPEC_ENTRIES(given),
                                { "keep-tables", 0, 0, G_OPTION_ARG_NONE, &keeps,
                                  "Leave its tables and views as plain ones", NULL },
                                { "yes", 0, 0, G_OPTION_ARG_NONE, &confirmed, "Do it", NULL },
                                G_OPTION_ENTRY_NULL },
    .run = delete_pipeline,
};

const Command move_pipeline_command = {
    .name = "move-pipeline",
    .summary = "Give a project that was moved or renamed all that its pipeline had",
    .arguments = "OLD",
    .argument_count = 1,
    .details =
        "OLD is the pipeline's old name, its id or the old path of its spec. For one table,\n"
        "use ALTER TABLE t SET PIPELINE 'spec' in `lochan sql`.",
    .options = (const GOptionEntry[]){ PROJECT_SPEC_ENTRIES(given), DRY_RUN_ENTRY(dry),
                                       G_OPTION_ENTRY_NULL },
    .run = move_pipeline,
};
