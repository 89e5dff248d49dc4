/* bind/system/audit.c: system.access.audit, which is a scan of the audit log's files. */
#include "catalog/audit.h"

#include "bind/system_table.h"
#include "store/store.h"

static bool fill_audit(SystemRows *rows, Error *err)
{
    Arena *arena = rows->binder->arena;
    const char *folder = audit_folder(arena, rows->catalog);
    if (!store_exists(folder))
        return true;
    Session *reader = session_fork(arena, rows->binder->session);
    reader->definer = OWNER_USER;
    Options options = VEC_OF(arena, Options, { "format", "json" }, { "schema", AUDIT_COLUMNS },
                             { "mode", "DROPMALFORMED" });
    Plan *files = bind_query(
        binder_new(arena, reader),
        plan_file_function(arena, "spark_read", VEC_OF(arena, Names, folder), options), err);
    if (!files)
        return false;
    files->scan->reading = NULL; /* it is the table that is read */
    rows->query = plan_keep(arena, files, files->outputs);
    return true;
}

const SystemTable audit_tables[] = {
    { "access", "audit", "Reads, changes, grants and denials.", AUDIT_COLUMNS, fill_audit,
      .needs_grant = true },
    { 0 },
};
