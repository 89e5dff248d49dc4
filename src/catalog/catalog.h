/* catalog/catalog.h: the lakehouse's names: catalogs, schemas, volumes and tables.
 * They are rows in one SQLite file; a table's schema and properties are in its Delta log.
 * A name is a list of lower-case parts: one for a catalog, two for a schema, three for a volume
 * or a table. Any thread and any number of processes may use a lakehouse at once. */
#pragma once
#include "base/error.h"
#include "catalog/view_shape.h"

#define OWNER_USER "owner"
/* No new catalog, and no new schema, can have these names. */
#define SYSTEM_CATALOG "system"
#define INFORMATION_SCHEMA "information_schema"

typedef struct Catalog Catalog;

/* $LOCHAN_HOME, or else $XDG_DATA_HOME/lochan, as an absolute path. */
char *catalog_default_home(Arena *arena);
/* Creates the lakehouse, with main.default, on first use. Closed with the arena. */
[[nodiscard]] Catalog *catalog_open(Arena *arena, const char *home, Error *err);
const char *catalog_home(const Catalog *catalog);
/* This process's folder for temporary files, such as DuckDB's spills. */
const char *catalog_scratch(const Catalog *catalog);
/* A number that rises whenever any process changes anything in the catalog; -1 on error. It can be
 * compared only with others from the same Catalog. */
[[nodiscard]] int64_t catalog_version(Catalog *catalog, Error *err);

typedef enum EntryKind {
    ENTRY_CATALOG,
    ENTRY_SCHEMA,
    ENTRY_FUNCTION, /* kept like a view, whose text is its CREATE FUNCTION */
    ENTRY_VOLUME,
    /* These share one set of names, and any of them finds or lists all: */
    ENTRY_TABLE,
    ENTRY_VIEW,
    ENTRY_STREAMING_TABLE,
    ENTRY_MATERIALIZED_VIEW,
} EntryKind;

/* A pipeline is known by its name and the absolute path of its spec. */
typedef struct PipelineId {
    const char *name, *spec;
} PipelineId;

typedef struct CatalogEntry {
    EntryKind kind;
    Names name;
    const char *comment;  /* or NULL */
    const char *location; /* the folder of a table or volume */
    bool external;        /* the location is the user's, and dropping leaves its files */
    bool is_private;      /* only its pipeline may read it */
    PipelineId owner;     /* both NULL unless a pipeline owns it */
    /* A view: */
    const char *view_text;
    const char *view_catalog, *view_schema; /* what was current where it was defined */
    ViewShape view_shape;
    Options properties;
    /* Only for catalog_create: */
    const char *creator;      /* who owns it, if it is new; NULL for OWNER_USER */
    const struct Fact *facts; /* attached in the same step */
    int fact_count;
} CatalogEntry;
typedef VEC(CatalogEntry) CatalogEntries;

/* "streaming table" and so on. */
const char *catalog_kind_name(EntryKind kind);
/* "MANAGED", "STREAMING_TABLE" and so on. */
const char *catalog_type_name(const CatalogEntry *entry);

/* The kind that stands for all those that share a set of names. */
static inline EntryKind catalog_family(EntryKind kind)
{
    return MIN(kind, ENTRY_TABLE);
}

/* The name of the catalog, with 1 part, or the schema, with 2, that an entry is in. */
static inline Names name_start(Names name, int parts)
{
    return (Names){ name.items, parts, parts };
}

/* The parts of a full name that is written with dots and without quotes. */
Names name_split(Arena *arena, const char *text);

/* Sets *found to the entry, or to NULL if there is none. */
[[nodiscard]] bool catalog_find(Arena *arena, Catalog *catalog, EntryKind kind, Names name,
                                CatalogEntry **found, Error *err);
/* The entry, or an error such as TABLE_OR_VIEW_NOT_FOUND that suggests a near name. */
[[nodiscard]] CatalogEntry *catalog_get(Arena *arena, Catalog *catalog, EntryKind kind, Names name,
                                        Error *err);
/* The entries in `parent` (no parts for catalogs), which must exist; sorted by name. */
[[nodiscard]] bool catalog_list(Arena *arena, Catalog *catalog, EntryKind kind, Names parent,
                                CatalogEntries *entries, Error *err);

/* The folders of the tables that have a LOCATION, dropped ones too. */
[[nodiscard]] bool catalog_external_folders(Arena *arena, Catalog *catalog, Names *folders,
                                            Error *err);

/* Refuses a name with a part that is not safe as a folder's name. */
[[nodiscard]] bool catalog_check_name(Names name, Error *err);
/* Where the table of that name belongs, whether or not it exists. */
char *catalog_table_location(Arena *arena, const Catalog *catalog, Names name);
/* Call before creating a table at that location. Checks that the name is safe and free and
 * that its schema exists, keeps others from creating or dropping it until the arena is freed,
 * and clears away what a crashed CREATE or DROP left there. Returns the location. */
[[nodiscard]] char *catalog_reserve_table(Arena *arena, Catalog *catalog, Names name, Error *err);

typedef enum IfExists { IF_EXISTS_FAIL, IF_EXISTS_KEEP, IF_EXISTS_REPLACE } IfExists;

/* Adds an entry to its parent, which must exist. Commit a table's first version before this.
 * Unless `external`, the location is the catalog's choice, and a volume's folder is made.
 * Replacing changes the row alone, and never turns a view into a table or back. */
[[nodiscard]] bool catalog_create(Catalog *catalog, const CatalogEntry *entry, IfExists if_exists,
                                  Error *err);
/* Creates a schema and its catalog where they are missing. Further parts of `name` are ignored. */
[[nodiscard]] bool catalog_ensure_schema(Catalog *catalog, Names name, Error *err);

typedef struct Dropping {
    bool cascade;     /* which a catalog or schema that holds anything needs */
    int64_t kept_for; /* the microseconds for which tables can be undropped: catalog/dropped.h */
    const char *user;
} Dropping;

/* Removes the entry, and then the files that the lakehouse keeps for it. */
[[nodiscard]] bool catalog_drop(Catalog *catalog, EntryKind kind, Names name, Dropping how,
                                Error *err);

/* Gives a table or view another name, and moves the folder that the lakehouse keeps for it. If the
 * process dies on the way, the same call completes the move. */
[[nodiscard]] bool catalog_rename(Catalog *catalog, Names from, Names to, Error *err);

/* Gives a table to another pipeline. */
[[nodiscard]] bool catalog_set_owner(Catalog *catalog, Names name, PipelineId owner, Error *err);
bool pipeline_id_equal(PipelineId a, PipelineId b);
