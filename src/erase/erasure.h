/* erase/erasure.h: an erasure in progress. Private to erase/. */
#pragma once
#include "base/fingerprints.h"
#include "bind/binder.h"
#include "catalog/lineage.h"
#include "delta/revision.h"
#include "erase/erase.h"
#include "parquet/writer.h"

/* Where a table has the key, and what has become of it there. */
typedef struct KeyTrace {
    Names path; /* the column, and then fields of structs */
    Expr *value;
    const char *text, *prints;
} KeyTrace;
typedef VEC(KeyTrace) KeyTraces;

/* Copied columns, and the values that only the person's rows have in them at their source. */
typedef struct Likeness {
    Names columns;
    Plan *values;
} Likeness;

/* Files that are read alike, as a table that has just those. */
typedef struct FileGroup {
    DeltaSnapshot *files;
    const DeltaMetadata *written_under;
    Names names; /* what each column is called now */
    enum { HOLDS_ROWS, HOLDS_CHANGES, HOLDS_REJECTED_ROWS, HOLDS_STATE } holds;
} FileGroup;
typedef VEC(FileGroup *) FileGroups;

/* A file that has something of the person. */
typedef struct Hit {
    const FileGroup *group;
    const DeltaFile *file;
    roaring64_bitmap_t *removed;
    Names redacted; /* columns */
    int64_t redacted_rows;
    const char *to; /* for rewrite_files() */
    const ParquetSummary *summary;
} Hit;
typedef VEC(Hit *) Hits;

/* What takes the place of a file that the log names. */
typedef struct NewFile {
    PastFile old;
    Options partition_values;
    const char *name;
    const Hit *hit; /* NULL if the old one was vacuumed */
} NewFile;

/* A Delta table under a stop's name: the one that has it, or one that was dropped. */
typedef struct Site {
    const char *location;
    DeltaSnapshot *table;
    ErasedTable *report;
    FileGroups groups;
    GHashTable *logged; /* the places of the files that the log names */
    PastFiles vacuumed;
    Hits hits;
    VEC(NewFile) new_files;
    Names strays;        /* that have the person; nothing reads them, so they need no new file */
    bool was_unfinished; /* an earlier erasure of it */
    bool has_alias;      /* under which the same folder is erased first */
    bool turns_stale;
} Site;

/* A place on the trail of the key. */
typedef struct Stop {
    const char *name;
    VEC(Site *) sites; /* none for a sink that is no Delta table */
    VEC(struct Stop *) sources;
    Names journals; /* the folders of the flows that write to it as a sink */
    KeyTraces keys;
    Names mentioning; /* columns whose text may have the key somewhere in it */
    Names derived;    /* columns whose lineage is known */
    VEC(Likeness) likenesses;
    bool is_unsure; /* some rows that came of the person's cannot be told from others */
} Stop;

typedef struct LandingSearch LandingSearch;

typedef struct Erasure {
    Arena *arena;
    Session *session;
    Binder *binder;
    const EraseRequest *request;
    EraseReport *report;
    bool removes;

    const char *secret;
    LineageEdges edges;
    VEC(Stop *) stops;  /* each after its sources; the first is the table that was named */
    Names spellings;    /* of the key in any of its forms, plain and escaped */
    const char *prints; /* of those */
    const Fingerprints *known;
    bool is_distinctive;
    Names journals; /* that have been dealt with */
    Names related;  /* the places that lineage ties to the table, in any direction */
    LandingSearch *landing;
} Erasure;

/* trail.c: sets the stops, their keys and the spellings. */
[[nodiscard]] bool trail_follow(Erasure *erasure, Error *err);
/* The folder of the Delta table at a place of the lineage; *location is NULL if there is none. */
[[nodiscard]] bool trail_locate(Erasure *erasure, const char *place, const char **location,
                                Error *err);
Stop *trail_find(const Erasure *erasure, const char *place);
void erasure_note(Erasure *erasure, Names *list, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* search.c */
[[nodiscard]] Plan *search_scan(Erasure *erasure, DeltaSnapshot *files, Error *err);
/* Appends those of the group's files that have something of the person. */
[[nodiscard]] bool search_files(Erasure *erasure, const Stop *stop, const FileGroup *group,
                                Hits *hits, Error *err);
/* For a source that passes no key on to the stop. The source's files must have been searched. */
[[nodiscard]] bool search_likeness(Erasure *erasure, Stop *stop, const Stop *source, Error *err);
/* Those of the stop's keys, and of its sources', that are in a column of that name. */
KeyTraces search_keys_named(Arena *arena, const Stop *stop, const char *column);

/* rewrite.c: writes each file anew, as `to`, and sets its summary. */
[[nodiscard]] bool rewrite_files(Erasure *erasure, Hits hits, Error *err);
/* The same for a file that is gone, and had only the person's rows. */
[[nodiscard]] const ParquetSummary *rewrite_empty(Arena *arena, const DeltaMetadata *metadata,
                                                  const char *path, Error *err);

/* table.c */
[[nodiscard]] bool table_search(Erasure *erasure, const Stop *stop, Site *site, Error *err);
/* Appends the hits that rewrite_files() must write before table_erase(). That does both steps
 * itself for a site that `was_unfinished` or `has_alias`. */
[[nodiscard]] bool table_name_new_files(Erasure *erasure, const Stop *stop, Site *site, Hits *hits,
                                        Error *err);
[[nodiscard]] bool table_erase(Erasure *erasure, const Stop *stop, Site *site, Error *err);
/* The commit that swaps those files, and tells the flows if the site turns stale. */
[[nodiscard]] bool table_commit(Erasure *erasure, Site *site, Replacements replacements,
                                Error *err);

/* memory.c: counts in *report what flows remember of the person, and removes it if the erasure
 * does. The first is for the flows of a table, the second for one with a journal. */
[[nodiscard]] bool memory_of_table(Erasure *erasure, const Stop *stop, const Site *site,
                                   Error *err);
[[nodiscard]] bool memory_of_journal(Erasure *erasure, const Stop *stop, const char *folder,
                                     ErasedTable *report, Error *err);

/* logs.c */
bool logs_redact(void *erasure, char *text, size_t length);
[[nodiscard]] bool logs_erase(Erasure *erasure, Error *err);

/* remains.c: lists what holds the value and is not the erasure's to change. Landing files are
 * searched from the first call on, beside the other work. */
[[nodiscard]] bool remains_begin(Erasure *erasure, Error *err);
[[nodiscard]] bool remains_find(Erasure *erasure, Error *err);

/* landing.c: the files at those places of the lineage. */
LandingSearch *landing_begin(Erasure *erasure, Names places);
void landing_report(Erasure *erasure, LandingSearch *search);
