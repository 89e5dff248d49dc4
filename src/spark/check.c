/* spark/check.c: gathers the findings of a rendering without a cluster. */
#include "spark/render.h"

static void note(Renderer *out, SparkFinding finding)
{
    EACH (known, out->findings)
        if (known->is_refusal == finding.is_refusal && g_str_equal(known->what, finding.what))
            return;
    PUSH(out->arena, out->findings, finding);
}

const char *render_refusal(Renderer *out, Span span, const char *what, const char *why)
{
    note(out, (SparkFinding){ true, what, why, span });
    return "NULL";
}

void render_difference(Renderer *out, Span span, const char *what, const char *why)
{
    note(out, (SparkFinding){ false, what, why, span });
}

SparkFindings spark_check(Arena *arena, Session *session, const Plan *plan)
{
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Error) none = { 0 };
    Renderer out = { scratch, session, .err = &none };
    render_query(&out, plan);
    SparkFindings findings = { 0 };
    EACH (found, out.findings)
        PUSH(arena, findings,
             (SparkFinding){ found->is_refusal, arena_strdup(arena, found->what),
                             arena_strdup(arena, found->why), found->span });
    return findings;
}

bool spark_accept(SparkFindings findings, Error *err)
{
    EACH (finding, findings)
        if (finding->is_refusal) {
            fail(err, "UNSUPPORTED_FEATURE", finding->span, "%s cannot run on Spark%s%s",
                 finding->what, finding->why ? ": " : "", finding->why ?: "");
            return error_hint(err, "Run it without --engine.");
        }
    return true;
}
