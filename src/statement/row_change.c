/* statement/row_change.c: UPDATE, DELETE and TRUNCATE. */
#include "statement/edit.h"

#include "bind/clauses.h"

static Plan *chosen_addresses(Edit *edit, Error *err)
{
    Expr *condition = edit->change->condition;
    if (condition && !(condition = bind_predicate(edit->binder, &(Scope){ .input = edit->scan },
                                                  condition, "WHERE", 0, err)))
        return NULL;
    return edit_addresses_where(edit, condition);
}

static bool update_rows(Edit *edit, Error *err)
{
    Exprs values = assignments_bind(edit, edit->scan, edit->change->assignments, err);
    Plan *addresses = values.len ? chosen_addresses(edit, err) : NULL;
    if (addresses)
        edit_note_values(edit, addresses->inputs.items[0], values);
    Plan *fetched = addresses ? edit_fetch(edit, addresses, err) : NULL;
    Plan *rows = fetched ? assignments_apply(edit, values, fetched, fetched, err) : NULL;
    return rows && write_update(edit->write, rows, err);
}

static bool delete_rows(Edit *edit, Error *err)
{
    if (!edit->change->condition)
        return write_delete_files(edit->write, edit->target->table->files, err);
    Plan *addresses = chosen_addresses(edit, err);
    return addresses && write_delete(edit->write, addresses, NULL, err);
}

static bool update_or_delete(Edit *edit, bool updates, Error *err)
{
    if (!(updates ? update_rows : delete_rows)(edit, err) || !write_settle(edit->write, err))
        return false;
    WriteCounts counts = write_counts(edit->write);
    edit_note_predicate(edit);
    edit_note_metric(edit, updates ? "numUpdatedRows" : "numDeletedRows", counts.rows_removed);
    edit_note_metric(edit, "numCopiedRows", counts.rows_copied);
    edit_note_metric(edit, "numAddedFiles", counts.files_added);
    edit_note_metric(edit, "numAddedBytes", counts.bytes_added);
    edit_note_metric(edit, "numRemovedFiles", counts.files_removed);
    edit_note_metric(edit, "numRemovedBytes", counts.bytes_removed);
    edit_note_metric(edit, "numAddedChangeFiles", counts.change_files);
    edit_note_metric(edit, "numDeletionVectorsAdded", counts.vectors_added);
    edit_note_metric(edit, "numDeletionVectorsRemoved", counts.vectors_removed);
    edit_report(edit, "num_affected_rows bigint", &counts.rows_removed);
    return edit_commit(edit, updates ? "UPDATE" : "DELETE", err);
}

static bool truncate_table(Edit *edit, Error *err)
{
    if (!write_overwrite(edit->write, NULL, err))
        return false;
    edit_note_metric(edit, "numRemovedFiles", write_counts(edit->write).files_removed);
    return edit_commit(edit, "TRUNCATE", err);
}

bool run_row_change(Execution *run, Error *err)
{
    Edit *edit = edit_open(run, err);
    if (!edit || edit->is_repeat)
        return edit;
    RowAction action = edit->change->action;
    if (action == ROWS_MERGE)
        return edit_merge(edit, err);
    if (!edit_begin(edit, edit->target->schema, err))
        return false;
    return action == ROWS_TRUNCATE ? truncate_table(edit, err)
                                   : update_or_delete(edit, action == ROWS_UPDATE, err);
}
