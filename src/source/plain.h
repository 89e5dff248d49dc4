/* source/plain.h: which landing files Spark's readers are sure to read as ours do.
 * A line is plain if it has one reading: it is one record, with nothing to rescue, respell or
 * reject, and it bears out any guessed schema. A file whose lines are all plain can be left to
 * Spark. That is known only to who reads it, so this gives the test, as a regular expression. */
#pragma once
#include "source/listing.h"

/* Files with one layout. */
typedef struct PlainGroup {
    const char *format; /* "json", "csv" or "text" */
    Options options;    /* for Spark's reader */
    const Type *schema; /* likewise */
    const int *fields;  /* for each of the source's columns, its field in that schema, or -1 */
    const char *line;   /* in Java's syntax; it matches the whole of a plain line */
    bool has_header;    /* the first line, which must not be blank, is left out whatever it is */
    VEC(int) files;     /* positions in file_scan_files() */
} PlainGroup;
typedef VEC(PlainGroup *) PlainGroups;

/* Reads the start of each CSV file. A file that is in no group is for our readers alone. */
PlainGroups plain_groups(Arena *arena, FileSource *source);

/* Counts a file that was read elsewhere towards the source's progress. */
void plain_count_read(FileSource *source, const LandingFile *file, int64_t rows);

/* Room for what was found out about a source's files. It is emptied when the files or the schema
 * change, and its arena is freed with the source. */
typedef struct SourceNote {
    Arena *arena;
    void *data;
} SourceNote;
SourceNote *plain_note(FileSource *source);
