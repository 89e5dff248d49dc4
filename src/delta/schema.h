/* delta/schema.h: a table's schema in Delta's JSON, and the names that its columns have in
 * data files. */
#pragma once
#include "delta/snapshot.h"

/* Also suits any other place where a schema is stored: every type survives the round trip. */
char *delta_schema_to_json(Arena *arena, const Type *schema);
[[nodiscard]] const Type *delta_schema_from_json(Arena *arena, const char *json, Error *err);

/* The table's schema with what else its log forbids: NULL in an array or as a map's value, which
 * only another engine's definition does. */
const Type *delta_demanded_schema(Arena *arena, const DeltaMetadata *metadata);

/* Whether a field at any depth has metadata whose key starts so. */
bool delta_schema_has(const Type *type, const char *key_prefix);

#define TYPE_CHANGES_KEY "delta.typeChanges" /* in the metadata of a widened field */

#define MAPPING_MODE_PROPERTY "delta.columnMapping.mode"
#define MAPPING_LAST_ID_PROPERTY "delta.columnMapping.maxColumnId"

typedef enum ColumnMapping { MAPPING_NONE, MAPPING_NAME, MAPPING_ID } ColumnMapping;
ColumnMapping delta_column_mapping(const DeltaMetadata *metadata);

/* The schema, partition columns included, with every field at any depth named as in data
 * files, statistics and partition values. Without column mapping it is the schema itself. */
const Type *delta_physical_schema(Arena *arena, const DeltaMetadata *metadata);
/* What data files hold: the physical schema less the partition columns. Ready for the Parquet
 * writer: under column mapping, each field has its "parquet.field.id". */
const Type *delta_data_schema(Arena *arena, const DeltaMetadata *metadata);
/* The Parquet field id of a field of those schemas, or 0 without column mapping. */
int delta_field_id(const Field *field);
/* ARRIVAL_COLUMN as it follows these fields in a file: with a field id if they have them. */
Field delta_arrival_field(Fields before);
/* The name in data files of a field of metadata->schema. */
const char *delta_physical_name(Arena *arena, const DeltaMetadata *metadata, const Field *field);

/* Gives the fields their ids and physical names: their own, their namesakes' in `old`, or new ones;
 * none without column mapping. Changes metadata->properties in place. */
void delta_map_columns(Arena *arena, DeltaMetadata *metadata, const DeltaMetadata *old);
/* Gives the fields the type changes of their namesakes in `old`, and any widening since. */
void delta_note_type_changes(Arena *arena, DeltaMetadata *metadata, const DeltaMetadata *old);
