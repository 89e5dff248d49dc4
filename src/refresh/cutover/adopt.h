/* refresh/cutover/adopt.h: has a table's flows go on from rows that another engine made.
 * One commit holds the rows, if they are copied, and states which say that the flows have read
 * their inputs up to the stated places. */
#pragma once
#include "refresh/flow.h"

struct json_object;

#define ADOPT_OPERATION "ADOPT"
/* In a state: the version of the table that has just the adopted rows. */
#define ADOPTED_KEY "adopted"

typedef struct Adoption {
    const Plan *source; /* unbound: the rows to copy; NULL if the table has them already */
    /* How far the other engine has read: */
    bool has_file_time;
    int64_t file_time; /* files that were last changed up to and with it, in microseconds */
    Options versions;  /* by a table's name or path, or "" for any; "none" for nothing */
    struct json_object *offsets; /* the next to read, in Spark's form; or NULL */
    Expr *sequence;              /* as refresh/cdc/rebuild.h has it */
    bool only_checks;
} Adoption;

typedef struct Adopted {
    int64_t rows;
    Names starts; /* a few words on where each stream goes on */
} Adopted;

/* `flows` are all of the table's. */
[[nodiscard]] Adopted *adopt_table(Arena *arena, const Flow *flows, int count,
                                   const Adoption *adoption, Error *err);

/* Of a flow's content; -1 if its table was not adopted. */
int64_t adopted_version(const struct json_object *state);
