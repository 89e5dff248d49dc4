/* source/file_source.h: landing files as a table: which files to read, and their schema.
 * A FileSource lives in the arena that it was opened in. exec/ reads its rows. */
#pragma once
#include "plan/definition.h"

struct Duck;
struct json_object;

typedef struct FileSource FileSource;

/* The ways to ask for files. They differ in their defaults. */
typedef enum FileFlavour {
    FILES_READ_FILES,  /* read_files(...) */
    FILES_CLOUD_FILES, /* cloud_files(...) */
    FILES_SPARK,       /* USING csv OPTIONS (...), json.`path` */
} FileFlavour;

typedef struct FileRequest {
    const char *path;       /* a local file, folder or glob */
    const char *shown_path; /* as the user wrote it; `_metadata` and messages use this form */
    Options more_paths;     /* of a batch: further paths, each with its shown form as the value */
    FileFlavour flavour;
    bool streaming;
    /* With or without the `cloudFiles.` prefix. Includes `format`. The text of `path`, `schema`
     * and `schemaHints` may be here too, and is not looked at. */
    Options options;
    const Type *schema; /* NULL to infer it */
    SchemaHints hints;
    GTimeZone *zone;
    struct ListingCache *listings; /* or NULL */
    /* Unless it is NULL, a stream reads only files that this file_source_memory() has. */
    struct json_object *replayed;
    const struct Listing *listing; /* the files, if the caller has found them; must last */
    /* Unless it is NULL, listed files for which it does not hold are passed over. */
    bool (*admits)(const void *data, const char *path);
    const void *admits_data;
    const struct Asides *asides; /* files and records to leave out, or NULL; must last */
    Span span;
    struct FileFeed *feed;  /* of a flow that may run several batches, or NULL */
    const char *volumes;    /* the folder of all volumes, none of which a link may lead out of */
    const char *table_root; /* for a flow: the folder that its state's side files are named from */
    Names spellings; /* for the names in CSV headers, if the rows go into a table; must last */
} FileRequest;

/* For a query: all files, and a schema inferred from all of them. */
[[nodiscard]] FileSource *file_source_open(Arena *arena, const FileRequest *request, Error *err);

/* For a flow. `memory` is what file_source_memory gave in the last run that committed, or NULL.
 * A stream reads only the files that it has not loaded, and keeps the schema that it had. With
 * no schema to keep, one is guessed from a sample, and a scan checks it. Gives a notice for
 * each loaded file that has changed since. */
[[nodiscard]] FileSource *file_source_resume(Arena *arena, const FileRequest *request,
                                             struct json_object *memory, Error *err);

/* The class of the error with which a scan stops when its files need another schema. */
#define FILE_SCHEMA_CHANGED "SOURCE_SCHEMA_CHANGED"

/* After that error, if this source raised it: infers the schema from all files of the batch.
 * Otherwise does nothing. Bind again with the same source, and it will not raise it again. */
[[nodiscard]] bool file_source_reinfer(FileSource *source, Error *err);
/* The same whether or not it raised the error, if its schema is a guess. */
[[nodiscard]] bool file_source_infer_fully(FileSource *source, Error *err);

/* Settles the schema again, of a source that was opened without a schema or hints. */
[[nodiscard]] bool file_source_hint(FileSource *source, SchemaHints hints, Error *err);

/* For a streaming query that was given a schemaLocation. As on Databricks, it fails the first time
 * that its files bring new columns, and keeps the wider schema in `folder` to go on the next time.
 */
[[nodiscard]] bool file_source_stop_to_evolve(const FileSource *source, const char *folder,
                                              Error *err);

/* For a stream with a feed: leaves the files past maxFilesPerTrigger and maxBytesPerTrigger for
 * later batches, and returns whether any are waiting. */
bool file_source_limit(FileSource *source);

const FileRequest *file_source_request(const FileSource *source);
const Type *file_source_schema(const FileSource *source);
/* Whether that column is for rescued data or corrupt records. */
bool file_source_is_raw_text(const FileSource *source, const char *column);
/* The type of `_metadata`. */
const Type *file_metadata_type(void);

/* Changes when a file is added, removed or rewritten. */
const char *file_source_fingerprint(const FileSource *source);
/* What the flow's state must keep once the batch is written: the files loaded, the schema and
 * the partition columns. The caller owns the reference. */
struct json_object *file_source_memory(const FileSource *source);

/* A record that could not be read and that the rows do not keep. Valid during the call only. */
typedef struct RejectedRecord {
    const char *file;
    int64_t line; /* from 1 */
    const char *reason;
    const char *text; /* valid UTF-8 */
} RejectedRecord;
typedef void RejectHandler(void *data, const RejectedRecord *record);

/* The handler is called from scan threads, one call at a time, and once for each record however
 * often the source is scanned; file_source_reinfer starts that afresh. Without a handler, the
 * first few rejected records each give a notice. */
void file_source_on_reject(FileSource *source, RejectHandler *handler, void *data);

/* The size of the files to read, and how much of that has been read. Any thread may ask. */
int64_t file_source_bytes(const FileSource *source);
int64_t file_source_bytes_read(const FileSource *source);
/* The rows that scans have given. */
int64_t file_source_rows_read(const FileSource *source);
int file_source_file_count(const FileSource *source);
/* Of the files to read, as `_metadata` has them. */
Names file_source_paths(Arena *arena, const FileSource *source);
