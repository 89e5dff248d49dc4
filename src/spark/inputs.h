/* spark/inputs.h: gives a query the files and the rows that its scans read. */
#pragma once
#include "spark/render.h"

/* The column of a file input that has `_metadata.file_path`. */
#define FILE_COLUMN "file"

/* Adds the input under a new name, and returns that. */
const char *input_add(Renderer *out, SparkInput input);
/* The name of Spark's `_metadata` beside the schema's fields. */
const char *input_metadata(const Renderer *out, const Type *schema);

/* A table of the rows, with the names of `schema`. Many go by way of a file. */
const char *input_rows(Renderer *out, const Type *schema, const Batch *rows);
/* The same for a Parquet file with that schema. */
const char *input_staged(Renderer *out, const char *path, const Type *schema);
/* A new path in the scratch folder, whose file is deleted with the arena. */
const char *input_scratch_path(const Renderer *out, Arena *arena);

/* A table with a row for each of some files, which is built up a column at a time. */
typedef struct FileFacts {
    Fields fields;
    VEC(const Column *) columns;
} FileFacts;

/* A new, empty column. The first must be the file's spark_file_uri(). */
Column *facts_column(Arena *arena, FileFacts *facts, const char *name, const Type *type);
/* Columns for the attributes, from the listed rows of `constants`, or with NULL from all. */
void facts_constants(const Renderer *out, FileFacts *facts, Attributes attributes,
                     const Batch *constants, const int32_t *rows, int count);
/* A SELECT of the items from each row of a file input with the facts about its file, where the
 * condition holds. */
const char *input_with_facts(Renderer *out, const char *input, FileFacts facts, Names items,
                             const char *condition);

/* "value AS c<id>", cast to the attribute's type. */
const char *input_item(const Renderer *out, const char *value, const Attribute *attribute);

/* For landing files that are not Parquet. */
const char *render_landing_scan(Renderer *out, const Plan *plan);
