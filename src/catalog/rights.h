/* catalog/rights.h: what a user may do, by Unity Catalog's rules. */
#pragma once
#include "catalog/facts.h"

typedef enum Privilege {
    PRIVILEGE_ALL, /* every other one but MANAGE */
    PRIVILEGE_APPLY_TAG,
    PRIVILEGE_BROWSE,
    PRIVILEGE_CREATE_FUNCTION,
    PRIVILEGE_CREATE_MATERIALIZED_VIEW,
    PRIVILEGE_CREATE_SCHEMA,
    PRIVILEGE_CREATE_TABLE,
    PRIVILEGE_CREATE_VOLUME,
    PRIVILEGE_EXECUTE,
    PRIVILEGE_MANAGE, /* which the owner of an entry, or of what it is in, has too */
    PRIVILEGE_MODIFY,
    PRIVILEGE_READ_VOLUME,
    PRIVILEGE_REFRESH,
    PRIVILEGE_SELECT,
    PRIVILEGE_USE_CATALOG,
    PRIVILEGE_USE_SCHEMA,
    PRIVILEGE_WRITE_VOLUME,
    PRIVILEGE_COUNT,
} Privilege;

/* "USE CATALOG" and so on. */
const char *privilege_name(Privilege privilege);
/* PRIVILEGE_COUNT if there is none of that name. */
Privilege privilege_named(const char *name);
/* Whether it can be granted on an entry of that kind, for the entry or for what is in it. */
bool privilege_applies(Privilege privilege, EntryKind kind);

/* A user's or group's grants and what it owns, at one moment. */
typedef struct Rights Rights;

/* Costs nothing for OWNER_USER, who may do everything. One that does not exist has no rights. */
[[nodiscard]] const Rights *rights_load(Arena *arena, Catalog *catalog, const char *principal,
                                        Error *err);
/* Whether that is the principal itself or one of its groups. */
bool rights_include(const Rights *rights, const char *principal);
/* Whether the privilege is held on the entry, by a grant on it or on what it is in, or by owning
 * it. Names are full and in lower case. */
bool rights_hold(const Rights *rights, Privilege privilege, EntryKind kind, Names name);
/* The same, along with USE CATALOG and USE SCHEMA on what the entry is in. */
bool rights_allow(const Rights *rights, Privilege privilege, EntryKind kind, Names name);
/* Whether listings show the entry: some privilege on it is allowed, or BROWSE is held. */
bool rights_show(const Rights *rights, EntryKind kind, Names name);

/* The grants on an entry and on what it is in that bear on it: all of them for a reader who manages
 * it, else the reader's own. */
[[nodiscard]] bool rights_grants(Arena *arena, Catalog *catalog, const Rights *reader,
                                 EntryKind kind, Names name, Facts *grants, Error *err);
/* The entry's owner; NULL on error. */
[[nodiscard]] const char *rights_owner(Arena *arena, Catalog *catalog, EntryKind kind, Names name,
                                       Error *err);

/* The same for all entries at once, for a listing. */
typedef struct Owners Owners;
[[nodiscard]] const Owners *owners_load(Arena *arena, Catalog *catalog, Error *err);
const char *owners_find(const Owners *owners, EntryKind kind, Names name);
