/* pipeline/test/stage.h: the scratch lakehouse of one test, and the inputs that it is given. */
#pragma once
#include "bind/stand_ins.h"
#include "pipeline/pipeline.h"
#include "pipeline/test/suite.h"
#include "source/file_source.h"

/* An input with its name worked out. */
typedef struct Delivery {
    const TestInput *input;
    const char *name;   /* a table's full name, a path in the scratch lakehouse, or a topic */
    const char *shown;  /* as written, with its ${keys} replaced */
    int run;            /* from 0 */
    const Type *schema; /* of a table */
    bool is_pending;    /* its run has begun, and it waits for its reader to tell the format */
    bool is_read;
} Delivery;

typedef struct Stage {
    Arena *arena;
    Session *session; /* on the scratch lakehouse; later with the pipeline's settings too */
    StandIns stand_ins;
    int64_t opened; /* in microseconds */
    VEC(Delivery) deliveries;

    GRecMutex lock; /* over the arena, the deliveries and these: */
    Names asked;    /* the paths and topics that readers have named */
    bool has_inferred, has_messages;
    int64_t next_offset;
} Stage;

/* The lakehouse is deleted with the arena. */
[[nodiscard]] Stage *stage_open(Arena *arena, Error *err);

/* A name of the test, with each ${key} replaced. */
[[nodiscard]] const char *stage_expand(Arena *arena, const Session *session, const char *name,
                                       Span span, Error *err);
/* Makes the input known. `session` has the settings of its run. */
[[nodiscard]] bool stage_add(Stage *stage, const Session *session, const TestInput *input, int run,
                             Error *err);
/* Writes that run's inputs, and makes the tables of later runs without rows. */
[[nodiscard]] bool stage_deliver(Stage *stage, int run, Error *err);

/* Runs statements for their effect. */
[[nodiscard]] bool stage_run_sql(const Stage *stage, const Yaml *script, Error *err);
/* Adds the rows to a table or, without a name, to a folder, which is made if need be. */
[[nodiscard]] bool stage_save(const Stage *stage, TableDefinition target, const TestInput *input,
                              const Type *schema, const Batch *rows, Error *err);

/* files.c */

/* Whether the path is that of one file, by its extension. */
bool stage_is_file(const char *path);
[[nodiscard]] bool stage_write_text(Stage *stage, Delivery *delivery, const char *path,
                                    const char *text, Error *err);
/* For StandIns.files. */
[[nodiscard]] bool stage_open_files(void *data, Arena *arena, FileRequest *request, Error *err);

/* schemas.c */

/* What a definition says of a table's columns before it has any input. A type may be VOID. */
typedef struct Defined {
    Fields fields;
    bool is_complete;
} Defined;

/* The result lives in `arena`. */
Defined stage_defined_columns(Arena *arena, Stage *stage, Pipeline *pipeline, Dataset *dataset);
/* For the rows of all deliveries of the same name as this one. */
[[nodiscard]] const Type *stage_schema(const Stage *stage, const Delivery *delivery,
                                       Defined defined, Error *err);
