/* A watermark drops other rows if its input comes in other batches, and a join with a table finds
 * other rows at another time. So such a table's live batches are repeated, each with the input that
 * was there at its commit. Then every table takes in the rest of what its live twin has read. */
#include "pipeline/diff/diff.h"

#include "base/json.h"
#include "pipeline/resolve.h"
#include "refresh/driver.h"
#include "store/store.h"

enum { MOST_REPEATED_BATCHES = 100 };

static bool is_built(const TableDiff *table)
{
    return table->reason && table->live;
}

/* In new folders, so that it starts from nothing. */
static void move_aside(Diff *diff, int attempt)
{
    Arena *arena = diff->pipeline->arena;
    EACH (each, diff->tables) {
        TableDiff *table = *each;
        if (!is_built(table))
            continue;
        Dataset *dataset = table->dataset;
        dataset->location =
            arena_printf(arena, "%s/%d/%s", diff->pins->aside, attempt, dataset->full_name);
        dataset->snapshot = NULL;
        dataset->is_private |= !dataset->entry; /* so that its readers need no catalog row */
        error_clear(&table->error);
    }
}

static bool refresh(Diff *diff, TableDiff *table, int64_t until, Error *err)
{
    Dataset *dataset = table->dataset;
    bool done = true;
    for (int i = 0; done && i < dataset->flows.len; i++) {
        g_autoptr(Arena) arena = arena_new();
        const PipelineFlow *flow = dataset->flows.items[i];
        Flow resolved = resolve_flow(arena, diff->pipeline, flow);
        pins_hold(diff->pins, &table->intakes.items[i], flow->definition->once ? 0 : until);
        done = driver_run(driver_new(arena, &resolved, (Trigger){ TRIGGER_AVAILABLE_NOW },
                                     (DriverHooks){ 0 }),
                          err) ||
               error_locate(err, flow->definition->span);
        dataset->snapshot = NULL;
    }
    return done;
}

typedef VEC(TableDiff *) TableDiffs;

static TableDiffs built_inputs(Arena *arena, const Diff *diff, const TableDiff *table)
{
    Inputs inputs = query_tables(arena, &table->dataset->view);
    EACH (flow, table->dataset->flows)
        PUSH_ALL(arena, inputs, query_tables(arena, &(*flow)->query));
    TableDiffs found = { 0 };
    EACH (input, inputs)
        if (is_built(diff_table(diff, input->dataset)))
            PUSH(arena, found, diff_table(diff, input->dataset));
    return found;
}

/* Adds the table after those that it reads, short of the ones that have batches of their own. */
static void add_with_inputs(Arena *arena, const Diff *diff, TableDiff *table, TableDiffs *tables)
{
    EACH (known, *tables)
        if (*known == table)
            return;
    TableDiffs inputs = built_inputs(arena, diff, table);
    EACH (input, inputs)
        if (!(*input)->commit_times.len)
            add_with_inputs(arena, diff, *input, tables);
    PUSH(arena, *tables, table);
}

static bool reads_kafka(TableDiffs tables)
{
    EACH (table, tables)
        EACH (intake, (*table)->intakes)
            if (json_member(intake->state, "kafka"))
                return true;
    return false;
}

typedef struct Round {
    int64_t time;
    int position; /* of its table in the run order */
    TableDiffs tables;
} Round;
typedef VEC(Round) Rounds;

static int by_time(const void *left, const void *right)
{
    const Round *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : a->position - b->position;
}

static void note_batches(const Diff *diff, const TableDiff *table, int batches)
{
    Arena *arena = diff->pipeline->arena;
    intake_note(arena, table->intakes.items,
                arena_printf(arena,
                             "its %d batches are repeated as %d, so late rows and joined tables "
                             "may make a difference of their own",
                             table->commit_times.len + 1, batches));
}

static Rounds plan_rounds(Arena *arena, const Diff *diff)
{
    Rounds rounds = { 0 };
    EACH (each, diff->tables) {
        TableDiff *table = *each;
        TableDiffs tables = { 0 };
        int count = table->commit_times.len;
        if (!count)
            continue;
        add_with_inputs(arena, diff, table, &tables);
        int repeated = reads_kafka(tables) ? 0 : MIN(count, MOST_REPEATED_BATCHES - 1);
        if (repeated < count)
            note_batches(diff, table, repeated + 1);
        for (int64_t i = 0; i < repeated; i++)
            PUSH(arena, rounds,
                 (Round){ table->commit_times.items[i * count / repeated],
                          each - diff->tables.items, tables });
    }
    if (rounds.len)
        qsort(rounds.items, rounds.len, sizeof *rounds.items, by_time);
    return rounds;
}

/* A batch that fails leaves its input to the next: an early one may lack a table or a column. */
static void repeat_batches(Diff *diff, Rounds rounds)
{
    EACH (round, rounds)
        EACH (table, round->tables) {
            g_auto(Error) met_again_at_the_end = { 0 };
            if (!refresh(diff, *table, round->time, &met_again_at_the_end))
                break;
        }
}

static void learn_shapes(Diff *diff, TableDiff *table)
{
    table->stamps.len = 0;
    for (int i = 0; i < table->dataset->flows.len; i++) {
        g_autoptr(Arena) arena = arena_new();
        g_auto(Error) unbound = { 0 };
        const PipelineFlow *flow = table->dataset->flows.items[i];
        Flow resolved = resolve_flow(arena, diff->pipeline, flow);
        pins_hold(diff->pins, &table->intakes.items[i], 0);
        const FlowOutline *outline =
            flow->query.plan ? flow_outline(arena, &resolved, &unbound) : NULL;
        if (outline)
            diff_learn_shape(diff, table, flow, outline);
    }
}

/* Returns whether all were built. */
static bool finish_tables(Diff *diff)
{
    g_autoptr(Arena) arena = arena_new();
    bool all_done = true;
    EACH (each, diff->tables) {
        TableDiff *table = *each;
        TableDiffs inputs = built_inputs(arena, diff, table);
        table->held_up_by = NULL;
        EACH (input, inputs)
            table->held_up_by = (*input)->error.code ? (*input)->dataset
                                                     : (*input)->held_up_by ?: table->held_up_by;
        if (!is_built(table))
            continue;
        if (!table->held_up_by && refresh(diff, table, 0, &table->error))
            learn_shapes(diff, table);
        else
            all_done = false;
    }
    return all_done;
}

void diff_build(Diff *diff)
{
    g_autoptr(Arena) arena = arena_new();
    store_forgo_durability();
    Rounds rounds = plan_rounds(arena, diff);
    move_aside(diff, 0);
    repeat_batches(diff, rounds);
    /* The files of the versions in between may have been vacuumed. */
    if (!finish_tables(diff) && rounds.len) {
        move_aside(diff, 1);
        finish_tables(diff);
        EACH (table, diff->tables)
            if ((*table)->commit_times.len && !(*table)->error.code && !(*table)->held_up_by)
                note_batches(diff, *table, 1);
    }
    pins_hold(diff->pins, NULL, 0);
}
