/* job/served_pipeline.c: runs a served pipeline's updates, and keeps a continuous one going. */
#include "job/served.h"

#include "catalog/pipelines.h"
#include "job/arguments.h"
#include "job/stamp.h"
#include "store/store.h"

#include <inttypes.h>

/* A bundle's file may be edited for its jobs' sake. */
static const char *stamp_of(Arena *arena, const Spec *spec)
{
    return spec_stamp(arena, spec, !spec->bundle_key);
}

KeptPipeline *kept_pipeline_new(const Session *session, Waker *waker, const char *folder,
                                const SpecRequest *request, Edition *edition)
{
    Arena *arena = arena_new();
    const Spec *spec = edition->spec;
    PipelineId id = { arena_strdup(arena, spec->id.name), arena_strdup(arena, spec->id.spec) };
    ServedPipeline shown = {
        catalog_pipeline_uuid(arena, id),
        id,
        { arena_strdup(arena, request->path), arena_strdup(arena, request->pipeline),
          session->conf },
        folder,
    };
    return NEW(arena, KeptPipeline, arena, session, shown, .edition = edition,
               .stamp = g_strdup(stamp_of(arena, spec)), .keeps_going = spec->continuous,
               .errand.waker = waker);
}

static void interrupt(KeptPipeline *kept)
{
    if (kept->errand.arena) {
        stop_give(kept->command.stop);
        kept->shown.state = SERVED_STOPPING;
    }
}

void kept_pipeline_stop(KeptPipeline *kept)
{
    kept->keeps_going = false;
    kept->shown.restart_at = 0;
    if (kept->shown.state == SERVED_RESTARTING)
        kept->shown.state = SERVED_FAILED;
    interrupt(kept);
}

static void collect_update(KeptPipeline *kept, int64_t now)
{
    ServedPipeline *shown = &kept->shown;
    g_thread_join(kept->errand.thread);
    bool failed = kept->ending == RUN_FAILED;
    g_set_str(&kept->message, failed ? kept->ending_message : NULL);
    g_clear_pointer(&kept->errand.arena, arena_free);
    shown->ended = now;
    shown->state = failed ? SERVED_FAILED : SERVED_IDLE;
    if (failed)
        notice("the pipeline `%s` failed:\n%s", shown->pipeline.name, kept->message);
    if (!kept->keeps_going || !shown->continuous || kept->ending == RUN_CANCELED)
        return;
    int64_t wait = served_backoff(&kept->failures, now - shown->started);
    shown->state = SERVED_RESTARTING;
    shown->restart_at = now + wait;
    notice("the pipeline `%s` restarts in %" PRId64 " s", shown->pipeline.name,
           wait / G_TIME_SPAN_SECOND);
}

void kept_pipeline_free(KeptPipeline *kept)
{
    kept_pipeline_stop(kept);
    if (kept->errand.arena)
        collect_update(kept, 0);
    edition_release(kept->edition);
    g_free(kept->fault);
    g_free(kept->message);
    g_free(kept->stamp);
    g_free(kept->started_stamp);
    arena_free(kept->arena);
}

void kept_pipeline_reread(KeptPipeline *kept)
{
    g_auto(Error) err = { 0 };
    g_autoptr(Arena) arena = arena_new();
    Edition *edition = OWN(arena, edition_new(), edition_release);
    const Spec *spec = edition->spec = spec_load(edition->arena, &kept->shown.request, &err);
    kept->is_gone =
        spec ? !pipeline_id_equal(spec->id, kept->shown.pipeline)
             : error_is(&err, "PIPELINE_NOT_FOUND") || !store_exists(kept->shown.pipeline.spec);
    if (kept->is_gone) {
        kept_pipeline_stop(kept);
        return;
    }
    served_note_fault(&kept->fault, &err);
    if (!spec)
        return;
    if (spec->continuous != kept->edition->spec->continuous) {
        if (kept->shown.continuous)
            kept_pipeline_stop(kept);
        kept->keeps_going = spec->continuous;
    }
    edition_release(kept->edition);
    kept->edition = g_atomic_rc_box_acquire(edition);
    /* An edit counts once the files have stood still from one look to the next. */
    const char *stamp = stamp_of(arena, spec);
    if (g_set_str(&kept->stamp, stamp) || !kept->keeps_going || !kept->shown.continuous ||
        !g_set_str(&kept->started_stamp, stamp))
        return;
    notice("the pipeline `%s` was edited, so it restarts", spec->id.name);
    kept->failures = 0;
    kept->shown.restart_at = 0;
    interrupt(kept);
}

static void *run_update(void *data)
{
    KeptPipeline *kept = data;
    kept->ending = child_run(kept->errand.arena, &kept->command, &kept->ending_message);
    return errand_end(&kept->errand);
}

static Options describe_start(Arena *arena, const ServedPipeline *shown, PipelineStart start)
{
    Options details = VEC_OF(arena, Options, { "spec", shown->pipeline.spec });
    if (start.full_refresh_all || start.full_refresh.len)
        PUSH(arena, details,
             (Option){ "full_refresh", start.full_refresh_all
                                           ? "all"
                                           : names_join(arena, start.full_refresh, ",") });
    if (start.force)
        PUSH(arena, details, (Option){ "force", "true" });
    return details;
}

bool kept_pipeline_start(KeptPipeline *kept, const Session *session, PipelineStart start,
                         Error *err)
{
    ServedPipeline *shown = &kept->shown;
    if (kept->errand.arena) {
        fail(err, "PIPELINE_ALREADY_RUNNING", NOWHERE, "the pipeline `%s` is already running",
             shown->pipeline.name);
        return error_hint(err, "Stop it first, or wait for it.");
    }
    g_autoptr(Arena) arena = arena_new();
    const Stop *stop = stop_new(arena, err);
    if (!stop || !runner_permit(session, "START PIPELINE", shown->pipeline.name,
                                describe_start(arena, shown, start), err))
        return false;
    start.continuous |= kept->edition->spec->continuous;
    if (!shown->output_file)
        shown->output_file =
            arena_printf(kept->arena, "%s/%s.log", catalog_scratch(session->catalog), shown->id);
    kept->command =
        (ChildCommand){ session->catalog, arguments_for_update(arena, &shown->request, start),
                        .folder = shown->folder, .output_file = shown->output_file, .stop = stop };
    g_set_str(&kept->started_stamp, kept->stamp);
    g_set_str(&kept->message, NULL);
    kept->keeps_going = shown->continuous = start.continuous;
    shown->state = SERVED_RUNNING;
    shown->started = g_get_real_time();
    shown->ended = shown->restart_at = 0;
    kept->errand.arena = g_steal_pointer(&arena);
    kept->errand.done = false;
    kept->errand.thread = g_thread_new("pipeline", run_update, kept);
    return true;
}

void kept_pipeline_tend(KeptPipeline *kept, int64_t now)
{
    if (kept->errand.arena && g_atomic_int_get(&kept->errand.done))
        collect_update(kept, now);
    if (kept->errand.arena || !kept->keeps_going || kept->fault || now < kept->shown.restart_at)
        return;
    g_auto(Error) err = { 0 };
    kept->shown.restarts += kept->shown.state == SERVED_RESTARTING;
    if (kept_pipeline_start(kept, kept->session, (PipelineStart){ .continuous = true }, &err))
        return;
    served_note_fault(&kept->message, &err);
    kept->shown.state = SERVED_RESTARTING;
    kept->shown.restart_at = now + served_backoff(&kept->failures, 0);
}

ServedPipeline kept_pipeline_show(Arena *arena, const KeptPipeline *kept)
{
    ServedPipeline shown = kept->shown;
    const char **texts[] = { &shown.id,           &shown.pipeline.name,    &shown.pipeline.spec,
                             &shown.request.path, &shown.request.pipeline, &shown.output_file,
                             &shown.fault,        &shown.message };
    shown.fault = kept->fault;
    shown.message = kept->message;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    if (!kept->errand.arena && !kept->keeps_going)
        shown.continuous = kept->edition->spec->continuous;
    return shown;
}
