/* Goes up from the scans, and notes the origins of each attribute by its id. */
#include "bind/provenance.h"

#include "bind/forms.h"
#include "catalog/lineage.h"
#include "delta/snapshot.h"
#include "source/file_source.h"
#include "source/kafka_source.h"

typedef struct Trace {
    Arena *arena;
    GHashTable *origins; /* attribute id to Origins */
    GHashTable *visited; /* nodes, which may be shared */
    Origins places;
    int view_depth;
} Trace;

enum { MOST_FORMS = 64 };

static void add_form(Arena *arena, Origin *origin, const char *form)
{
    EACH (known, origin->forms)
        if (g_str_equal(*known, form))
            return;
    if (origin->forms.len == MOST_FORMS)
        return;
    origin->forms = VEC_COPY(arena, origin->forms);
    PUSH(arena, origin->forms, form);
}

/* Returns whether that changed the list. */
static bool add_origin(Arena *arena, Origins *origins, Origin origin)
{
    EACH (known, *origins)
        if (g_strcmp0(known->place, origin.place) == 0 &&
            g_str_equal(known->column, origin.column)) {
            bool changes = origin.is_copy > known->is_copy || origin.is_direct > known->is_direct;
            known->is_copy |= origin.is_copy;
            known->is_direct |= origin.is_direct;
            known->is_raw_text |= origin.is_raw_text;
            EACH (form, origin.forms)
                add_form(arena, known, *form);
            return changes;
        }
    PUSH(arena, *origins, origin);
    return true;
}

static bool add_origins(Arena *arena, Origins *origins, Origins more, bool copies)
{
    bool changed = false;
    EACH (each, more) {
        Origin origin = *each;
        origin.is_copy &= copies;
        origin.forms = copies ? origin.forms : (Names){ 0 };
        changed |= add_origin(arena, origins, origin);
    }
    return changed;
}

static Origins *find_origins(const Trace *trace, const Attribute *attribute)
{
    return g_hash_table_lookup(trace->origins, GINT_TO_POINTER(attribute->id));
}

static Origins origins_of(const Trace *trace, const Attribute *attribute)
{
    const Origins *found = find_origins(trace, attribute);
    return found ? *found : (Origins){ 0 };
}

static void set_origins(Trace *trace, const Attribute *attribute, Origins origins)
{
    g_hash_table_insert(trace->origins, GINT_TO_POINTER(attribute->id),
                        arena_copy(trace->arena, &origins, sizeof origins));
}

const char *provenance_path(Arena *arena, const char *written, const char *resolved)
{
    char *path = arena_strdup(arena, *written == '/' || strstr(written, ":/") ? written : resolved);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    return path;
}

static Names file_places(Arena *arena, const FileRequest *request)
{
    Names places = VEC_OF(arena, Names, provenance_path(arena, request->shown_path, request->path));
    EACH (more, request->more_paths)
        PUSH(arena, places, provenance_path(arena, more->value, more->key));
    return places;
}

static Names topic_places(Arena *arena, const KafkaOptions *options)
{
    Names topics = VEC_COPY(arena, options->topics);
    if (!topics.len)
        PUSH(arena, topics, options->subscription);
    EACH (topic, topics)
        *topic = arena_printf(arena, TOPIC_PREFIX "%s", *topic);
    return topics;
}

static Names scan_places(Arena *arena, const Scan *scan)
{
    if (scan->source)
        return file_places(arena, file_source_request(scan->source));
    if (scan->kafka)
        return topic_places(arena, scan->kafka->options);
    /* Only a table's scan has an address. One without an id is of the files kept beside it. */
    bool is_table = scan->address && (!scan->snapshot || scan->snapshot->metadata.id);
    return is_table ? VEC_OF(arena, Names, scan->name) : (Names){ 0 };
}

static void add_place(Trace *trace, Origin place)
{
    place.is_direct &= !trace->view_depth;
    add_origin(trace->arena, &trace->places, place);
}

static void trace_scan(Trace *trace, const Plan *plan)
{
    Arena *arena = trace->arena;
    const Provenance *kept = plan->scan->provenance;
    if (kept) {
        EACH (place, kept->places)
            add_place(trace, *place);
        for (int i = 0; i < MIN(plan->outputs.len, kept->columns.len); i++)
            set_origins(trace, plan->outputs.items[i], kept->columns.items[i].origins);
        return;
    }
    Names places = scan_places(arena, plan->scan);
    Attributes columns = VEC_COPY(arena, plan->outputs);
    if (plan->scan->metadata)
        PUSH(arena, columns, plan->scan->metadata);
    EACH (place, places)
        add_place(trace, (Origin){ *place, "", .is_direct = true });
    EACH (column, columns) {
        Origins origins = { 0 };
        const FileSource *files = plan->scan->source;
        bool is_raw = files && file_source_is_raw_text(files, (*column)->name);
        EACH (place, places)
            add_origin(arena, &origins, (Origin){ *place, (*column)->name, true, true, is_raw });
        set_origins(trace, *column, origins);
    }
}

typedef struct Gathering {
    Trace *trace;
    Origins origins;
} Gathering;

static bool gather(const Expr *expr, void *data)
{
    Gathering *found = data;
    Arena *arena = found->trace->arena;
    if (expr->kind == EXPR_COLUMN)
        add_origins(arena, &found->origins, origins_of(found->trace, expr->attribute), false);
    if (expr->flags & (CALL_CLOCK | CALL_RANDOM))
        add_origin(arena, &found->origins, (Origin){ NULL, "" });
    if (expr->query && expr->kind != EXPR_EXISTS)
        EACH (output, expr->query->outputs)
            add_origins(arena, &found->origins, origins_of(found->trace, *output), false);
    return false;
}

/* Adds the forms in which the expression's operands get through it, and then through `after`. */
static void gather_forms(Gathering *found, const Expr *expr, const char *after)
{
    Arena *arena = found->trace->arena;
    for (int i = 0; i < expr->args.len; i++) {
        const char *step = form_step(arena, expr, i);
        if (step)
            gather_forms(found, expr->args.items[i], arena_printf(arena, "%s%s", step, after));
    }
    Origins origins =
        expr->kind == EXPR_COLUMN ? origins_of(found->trace, expr->attribute) : (Origins){ 0 };
    EACH (origin, origins) {
        Origin formed = { origin->place, origin->column };
        if (origin->is_copy)
            add_form(arena, &formed, arena_printf(arena, FORM_START "%s", after));
        EACH (form, origin->forms)
            add_form(arena, &formed, arena_printf(arena, "%s%s", *form, after));
        add_origin(arena, &found->origins, formed);
    }
}

static Origins expr_origins(Trace *trace, const Expr *expr)
{
    if (expr_is_call(expr, "erased_redaction")) /* an erasure changes no lineage */
        expr = expr->args.items[0];
    if (expr->kind == EXPR_COLUMN)
        return origins_of(trace, expr->attribute);
    Gathering found = { trace };
    expr_any(expr, gather, &found);
    gather_forms(&found, expr, "");
    return found.origins;
}

/* The outputs from `first` on are the expressions. */
static void trace_exprs(Trace *trace, const Plan *plan, int first, Exprs exprs)
{
    for (int i = 0; i < exprs.len && first + i < plan->outputs.len; i++)
        set_origins(trace, plan->outputs.items[first + i], expr_origins(trace, exprs.items[i]));
}

/* Each output has the values of the same output of each of `from`. Returns whether that is news. */
static bool trace_by_position(Trace *trace, const Plan *plan, Plans from)
{
    bool changed = false;
    for (int i = 0; i < plan->outputs.len; i++) {
        Origins origins = origins_of(trace, plan->outputs.items[i]);
        origins = VEC_COPY(trace->arena, origins);
        EACH (input, from)
            if (i < (*input)->outputs.len)
                changed |= add_origins(trace->arena, &origins,
                                       origins_of(trace, (*input)->outputs.items[i]), true);
        set_origins(trace, plan->outputs.items[i], origins);
    }
    return changed;
}

/* What such a node adds to its input is computed from all of its expressions. */
static void trace_made_columns(Trace *trace, const Plan *plan)
{
    Gathering found = { trace };
    plan_any_expr(plan, gather, &found);
    EACH (output, plan->outputs)
        if (!find_origins(trace, *output))
            set_origins(trace, *output, found.origins);
}

static void trace_plan(Trace *trace, const Plan *plan);

/* Each pass through a recursive step may carry a value on to another column. */
static void trace_cte(Trace *trace, const Plan *plan)
{
    GHashTable *visited = trace->visited;
    while (trace_by_position(trace, plan, plan->inputs) && plan->inputs.len > 1) {
        trace->visited = OWN(trace->arena, g_hash_table_new(NULL, NULL), g_hash_table_unref);
        trace_plan(trace, plan->inputs.items[1]);
    }
    trace->visited = visited;
}

static void trace_outputs(Trace *trace, const Plan *plan)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        return trace_scan(trace, plan);
    case PLAN_PROJECT:
        if (!plan->is_barrier)
            return trace_exprs(trace, plan, 0, plan->exprs);
        trace_by_position(trace, plan, plan->inputs); /* a masked column is still that column */
        return;
    case PLAN_AGGREGATE:
        trace_exprs(trace, plan, plan->keys.len, plan->exprs);
        return trace_exprs(trace, plan, 0, plan->keys);
    case PLAN_SET:
        trace_by_position(
            trace, plan,
            (Plans){ plan->inputs.items, plan->set == SET_EXCEPT ? 1 : plan->inputs.len });
        return;
    case PLAN_CTE:
        return trace_cte(trace, plan);
    case PLAN_CTE_READ:
        trace_by_position(trace, plan, VEC_OF(trace->arena, Plans, plan->cte));
        return;
    case PLAN_VALUES:
    case PLAN_GENERATE:
    case PLAN_WATERMARK:
    case PLAN_APPLY:
        return trace_made_columns(trace, plan);
    default:
        return;
    }
}

static void trace_view(Trace *trace, const Plan *plan)
{
    add_place(trace, (Origin){ plan->view, "", .is_direct = true });
    EACH (output, plan->outputs) {
        Origins origins = origins_of(trace, *output);
        origins = VEC_COPY(trace->arena, origins);
        EACH (origin, origins)
            origin->is_direct = false;
        PUSH(trace->arena, origins, (Origin){ plan->view, (*output)->name, true, true });
        set_origins(trace, *output, origins);
    }
}

static bool trace_subquery(const Expr *expr, void *trace)
{
    if (expr->query)
        trace_plan(trace, expr->query);
    return false;
}

static void trace_plan(Trace *trace, const Plan *plan)
{
    if (!g_hash_table_add(trace->visited, (void *)plan))
        return;
    trace->view_depth += plan->view != NULL;
    EACH (input, plan->inputs)
        trace_plan(trace, *input);
    if (!plan->is_barrier)
        plan_any_expr(plan, trace_subquery, trace);
    trace_outputs(trace, plan);
    trace->view_depth -= plan->view != NULL;
    if (plan->view)
        trace_view(trace, plan);
}

static Origins copy_origins(Arena *arena, Origins origins)
{
    origins = VEC_COPY(arena, origins);
    EACH (origin, origins) {
        origin->place = arena_strdup(arena, origin->place);
        origin->column = arena_strdup(arena, origin->column);
        origin->forms = VEC_COPY(arena, origin->forms);
        EACH (form, origin->forms)
            *form = arena_strdup(arena, *form);
    }
    return origins;
}

Provenance *provenance_trace(Arena *arena, const Plan *plan)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL),
                          visited = g_hash_table_new(NULL, NULL);
    Trace trace = { scratch, origins, visited };
    trace_plan(&trace, plan);
    Provenance *provenance = NEW(arena, Provenance, copy_origins(arena, trace.places));
    EACH (output, plan->outputs)
        PUSH(arena, provenance->columns,
             (TracedColumn){ arena_strdup(arena, (*output)->name),
                             copy_origins(arena, origins_of(&trace, *output)) });
    return provenance;
}

void provenance_add(Arena *arena, Provenance *provenance, const Provenance *more)
{
    add_origins(arena, &provenance->places, copy_origins(arena, more->places), true);
    EACH (column, more->columns) {
        int at = 0;
        while (at < provenance->columns.len &&
               !name_equal(provenance->columns.items[at].name, column->name))
            at++;
        if (at == provenance->columns.len)
            PUSH(arena, provenance->columns, (TracedColumn){ arena_strdup(arena, column->name) });
        add_origins(arena, &provenance->columns.items[at].origins,
                    copy_origins(arena, column->origins), true);
    }
}

Plan *provenance_mark_view(Arena *arena, const Plan *rows, const char *view)
{
    Plan *marked = plan_copy(arena, rows);
    if (rows->view)
        marked = plan_keep(arena, marked, rows->outputs);
    marked->view = view;
    return marked;
}
