/* bind/access.h: holds a session to its user's rights, and keeps the audit log of it.
 * Rights are read afresh each time, so a grant or a revocation holds from the next statement on.
 * Every refusal here is an error of the class DENIED, and is recorded. */
#pragma once
#include "bind/session.h"
#include "catalog/audit.h"
#include "catalog/rights.h"

/* In place of a privilege: whatever makes listings show the entry. */
#define PRIVILEGE_TO_SEE PRIVILEGE_COUNT

/* Whose rights apply: the user's, or within a stored view or function its owner's. */
static inline const char *access_principal(const Session *session)
{
    return session->definer ?: session->user;
}

static inline bool access_is_unlimited(const Session *session)
{
    return g_str_equal(access_principal(session), OWNER_USER);
}

/* `action` and `object`, which may be NULL, are for the audit log. Returns NULL, like fail(). */
void *access_deny(const Session *session, const char *action, const char *object, Error *err,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);
/* For what only OWNER_USER may do; `what` goes on from "may", as in "run Python". */
[[nodiscard]] bool access_require_owner(const Session *session, const char *what, Error *err);

typedef struct Need {
    Privilege privilege;
    EntryKind kind;
    Names name;         /* in full */
    const char *action; /* for the audit log; NULL for the privilege's name */
} Need;

/* The entry need not exist. */
[[nodiscard]] bool access_require(const Session *session, Need need, Error *err);
/* The entry, which may be a system table or the catalog or schema of one. That there is none is
 * told only to one who may use its schema. */
[[nodiscard]] CatalogEntry *access_get(Arena *arena, const Session *session, Need need, Error *err);
/* catalog_list(), less what the session may not see. */
[[nodiscard]] bool access_list(Arena *arena, const Session *session, EntryKind kind, Names parent,
                               CatalogEntries *entries, Error *err);

/* Whether the user, whoever owns the view that is being read, manages the table. One who does could
 * drop its policies, and so is shown what they cannot be applied to, such as rejected text. */
bool access_manages(const Session *session, Names table);

/* catalog_resolve_path(). For any but OWNER_USER it must be in a volume on which the privilege,
 * READ VOLUME or WRITE VOLUME, is allowed. */
[[nodiscard]] char *access_path(Arena *arena, const Session *session, Privilege privilege,
                                const char *path, Error *err);

/* What a Scan reads, for the audit log. It is recorded when the scan first runs. */
typedef struct Reading {
    const char *object;
    const char *through;  /* the outermost stored view or function that it is read by, or NULL */
    const char *policies; /* differs whenever what the user is shown of it may; or NULL */
    bool is_recorded;
} Reading;

/* Gives a Reading of that object to each scan of a plan that has just been bound, and has none. */
void access_mark_read(Arena *arena, const Plan *rows, const char *object);
[[nodiscard]] bool access_record_read(const Session *session, const Scan *scan, Error *err);
