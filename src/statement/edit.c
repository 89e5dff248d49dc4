#include "statement/edit.h"

#include "base/json_text.h"
#include "bind/clauses.h"
#include "bind/lineage.h"
#include "bind/raw_text.h"
#include "delta/transaction.h"
#include "write/reads.h"

/* As on Databricks, single rows of a streaming table may change, and nothing else of a pipeline. */
static bool check_editable(const Statement *statement, const Target *target, Error *err)
{
    static const char *const verbs[] = {
        [ROWS_INSERT] = "insert into", [ROWS_UPDATE] = "update",    [ROWS_DELETE] = "delete from",
        [ROWS_TRUNCATE] = "truncate",  [ROWS_MERGE] = "merge into",
    };
    RowAction action = statement->row_change->action;
    const char *verb = statement->overwrite ? "overwrite" : verbs[action];
    const CatalogEntry *entry = target->entry;
    if (!target->table)
        return fail(err, "EXPECT_TABLE_NOT_VIEW", NOWHERE, "cannot %s the view %s", verb,
                    target->label);
    bool is_open = !entry || !entry->owner.name ||
                   (entry->kind == ENTRY_STREAMING_TABLE && !entry->is_private &&
                    !statement->overwrite && action != ROWS_TRUNCATE);
    return is_open || target_refuse_owned(entry, verb, err);
}

Edit *edit_open(Execution *run, Error *err)
{
    const RowChange *change = run->statement->row_change;
    int64_t started = g_get_monotonic_time();
    const Target *target = target_open(run, err);
    if (!target || !check_editable(run->statement, target, err))
        return NULL;
    bool is_repeat;
    if (!commit_is_repeat(run->session, target->table, &is_repeat, err))
        return NULL;
    /* So that the statement's queries see the version that it changes. */
    PUSH(run->arena, run->binder->snapshots, target->table);
    Names qualifier = change->alias      ? VEC_OF(run->arena, Names, change->alias)
                      : target->name.len ? target->name
                                         : run->statement->name;
    return NEW(run->arena, Edit, run, run->arena, run->binder, change, target, qualifier,
               change->evolves || options_flag(run->session->conf, AUTO_MERGE_SETTING, false),
               started, is_repeat);
}

static DeltaTxn session_txn(const Session *session)
{
    const char *version = options_get(session->conf, TXN_VERSION_SETTING);
    return (DeltaTxn){ options_get(session->conf, TXN_APPLICATION_SETTING),
                       version ? g_ascii_strtoll(version, NULL, 10) : -1 };
}

bool commit_is_repeat(const Session *session, const DeltaSnapshot *table, bool *is_repeat,
                      Error *err)
{
    DeltaTxn txn = session_txn(session);
    *is_repeat = txn.app_id && delta_txn_version(table, txn.app_id) >= txn.version;
    return !txn.app_id == (txn.version < 0) ||
           fail(err, "DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS", NOWHERE,
                "txnAppId and txnVersion go together, and only one is given");
}

void commit_note_txn(const Session *session, TableWrite *write)
{
    DeltaTransaction *change = write_transaction(write);
    if (session_txn(session).app_id)
        PUSH(change->arena, change->txns, session_txn(session));
}

bool edit_begin(Edit *edit, const Type *schema, Error *err)
{
    const Target *target = edit->target;
    DeltaMetadata metadata = target->table->metadata;
    bool evolved = schema != metadata.schema;
    if (evolved && target->entry && target->entry->owner.name)
        return target_refuse_owned(target->entry, "add columns to", err);
    metadata.schema = schema;
    edit->write = write_begin(edit->arena, edit->run->session, target->label, target->table,
                              evolved ? &metadata : NULL, err);
    Plan *scan = edit->write ? write_scan(edit->write, &edit->address, err) : NULL;
    if (!scan)
        return false;
    edit->schema = write_transaction(edit->write)->metadata.schema;
    /* Rows that are fetched by address have no _metadata, and the address has no name. */
    edit->address->name = "";
    scan->hidden = VEC_OF(edit->arena, Attributes, edit->address);
    return (edit->scan =
                bind_alias(edit->binder, scan, edit->qualifier, (Names){ 0 }, NOWHERE, err));
}

Plan *edit_addresses_where(Edit *edit, Expr *condition)
{
    Plan *rows = condition ? plan_filter(edit->arena, edit->scan, condition) : edit->scan;
    write_depends_on_plan(edit->write, rows);
    return plan_keep(edit->arena, rows, VEC_OF(edit->arena, Attributes, edit->address));
}

Plan *edit_fetch(Edit *edit, Plan *addresses, Error *err)
{
    Plan *rows = write_fetch(edit->write, addresses, err);
    if (!rows)
        return NULL;
    rows = plan_rename(edit->arena, rows);
    for (int i = 0; i < edit->scan->outputs.len; i++)
        rows->outputs.items[i] = edit->scan->outputs.items[i];
    return rows;
}

static bool scans_table(const Plan *plan, void *data)
{
    const DeltaSnapshot *table = data, *read = plan->scan ? plan->scan->snapshot : NULL;
    return read && g_strcmp0(read->metadata.id, table->metadata.id) == 0;
}

bool edit_is_read_by(const Edit *edit, const Plan *plan)
{
    return plan_any(plan, scans_table, edit->target->table);
}

void edit_note_rows(Edit *edit, const Plan *rows)
{
    edit->written = edit->written ?: NEW(edit->arena, Provenance, 0);
    provenance_add(edit->arena, edit->written, provenance_trace(edit->arena, rows));
}

void edit_note_values(Edit *edit, Plan *input, Exprs values)
{
    Exprs assigned = { 0 };
    Names columns = { 0 };
    for (int i = 0; i < values.len; i++)
        if (values.items[i]) {
            PUSH(edit->arena, assigned, values.items[i]);
            PUSH(edit->arena, columns, edit->schema->fields.items[i].name);
        }
    edit_note_rows(edit, plan_project(edit->arena, input, assigned, columns));
}

void edit_note_predicate(Edit *edit)
{
    Names predicates = { 0 };
    if (edit->change->condition)
        PUSH(edit->arena, predicates, span_text(edit->arena, edit->change->condition->span));
    PUSH(edit->arena, edit->parameters,
         (Option){ "predicate", json_names_text(edit->arena, predicates) });
}

void edit_note_metric(Edit *edit, const char *name, int64_t value)
{
    PUSH(edit->arena, edit->metrics, (Option){ name, arena_number(edit->arena, value) });
}

bool edit_commit(Edit *edit, const char *operation, Error *err)
{
    if (!write_settle(edit->write, err))
        return false;
    DeltaTransaction *change = write_transaction(edit->write);
    commit_note_txn(edit->run->session, edit->write);
    if (!change->adds.len && !change->removes.len && !change->metadata_changed && !change->txns.len)
        return true;
    if (edit->metrics.len)
        edit_note_metric(edit, "executionTimeMs", (g_get_monotonic_time() - edit->started) / 1000);
    change->metrics = edit->metrics;
    if ((edit->written &&
         !raw_text_mark(edit->run->session->catalog, edit->target->label, edit->written, err)) ||
        write_commit(edit->write, operation, edit->parameters, err) < 0)
        return false;
    if (edit->written)
        lineage_record_statement(edit->run->session, edit->target->label, edit->replaces_all,
                                 edit->written);
    return true;
}

void edit_report(Edit *edit, const char *columns, const int64_t *counts)
{
    listing_begin(edit->run, columns);
    Batch *result = edit->run->listed;
    for (int i = 0; i < result->width; i++)
        column_append_integer(&result->columns[i], counts[i]);
    result->rows++;
}
