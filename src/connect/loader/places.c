/* connect/loader/places.c: points errors at the lines of a pipeline's Python files. */
#include "connect/loader/declarations.h"

#include "base/json.h"
#include "pipeline/libraries.h"
#include "store/store.h"

static const SourceText *source_text(Arena *arena, const Declarations *declarations,
                                     const char *file)
{
    const SourceText *known = g_hash_table_lookup(declarations->texts, file);
    if (known)
        return known;
    g_auto(Error) unread = { 0 };
    size_t size;
    const char *text = store_read(arena, file, &size, &unread) ?: "";
    return NEW(arena, SourceText, libraries_path(arena, file, NOWHERE), arena_utf8(arena, text));
}

Span place_span(Arena *arena, const Declarations *declarations, const json_object *place)
{
    const char *file = json_string(place, "file");
    if (!file)
        return NOWHERE;
    const SourceText *source = source_text(arena, declarations, file);
    const char *at = source->text;
    for (int64_t line = json_integer(place, "line", 1); line > 1 && strchr(at, '\n'); line--)
        at = strchr(at, '\n') + 1;
    at += strspn(at, " \t");
    return (Span){ source, at - source->text, at - source->text + strcspn(at, "\r\n") };
}

static void add_to_place(Error *err, const char *label, const char *more)
{
    g_autofree char *place = err->place;
    err->place = place ? g_strconcat(place, "\n  ", label, " ", more, NULL) : g_strdup(more);
}

void place_exception(const Declarations *declarations, const json_object *fault, Span otherwise,
                     Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const json_object *frames = json_member(fault, "frames");
    size_t count = json_length(frames);
    Span span =
        count ? place_span(arena, declarations, json_object_array_get_idx(frames, 0)) : otherwise;
    fail(err, json_string(fault, "code") ?: "PYTHON_EXCEPTION", span, "%s",
         json_string(fault, "message") ?: "");
    for (size_t i = 1; i < count; i++) {
        Span caller = place_span(arena, declarations, json_object_array_get_idx(frames, i));
        if (caller.source)
            add_to_place(err, "from",
                         arena_printf(arena, "%s:%d: %s", caller.source->path, span_line(caller),
                                      span_text(arena, caller)));
    }
    if (json_string(fault, "within"))
        add_to_place(err, "in", json_string(fault, "within"));
    if (json_string(fault, "hint"))
        error_hint(err, "%s", json_string(fault, "hint"));
}

void place_error(Error *err, Span written)
{
    g_autofree char *within =
        err->place && g_str_has_prefix(err->place, "line ") ? g_steal_pointer(&err->place) : NULL;
    error_locate(err, written);
    if (within)
        add_to_place(err, "in", within);
}

typedef struct Placing {
    Span written;
    const SourceText *string; /* the last that was sought */
    const char *found;
} Placing;

static void move_span(Placing *placing, Span *span)
{
    Span written = placing->written;
    if (!span->source || span->source->path || !written.source)
        return;
    if (span->source != placing->string) {
        placing->string = span->source;
        placing->found = strstr(written.source->text + written.start, span->source->text);
    }
    int offset = placing->found ? placing->found - written.source->text : 0;
    *span = placing->found ? (Span){ written.source, offset + span->start, offset + span->end }
                           : written;
}

static bool move_expression(const Expr *expr, void *placing)
{
    move_span(placing, &((Expr *)expr)->span);
    return false;
}

static bool move_node(const Plan *plan, void *placing)
{
    move_span(placing, &((Plan *)plan)->span);
    return plan_any_expr(plan, move_expression, placing);
}

void place_plan(Plan *plan, Span written)
{
    plan_any(plan, move_node, &(Placing){ written });
}

void place_expression(Expr *expr, Span written)
{
    place_plan(&(Plan){ PLAN_SELECT, .condition = expr }, written);
}
