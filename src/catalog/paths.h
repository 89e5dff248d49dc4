/* catalog/paths.h: from a path as code writes it to a place in the store. */
#pragma once
#include "catalog/catalog.h"

/* The setting that maps prefixes to folders: `dbfs:/mnt/raw=/data/raw,abfss://c@a/=/data/c`. In
 * place of a folder, `schema:c.s` is a Fabric lakehouse and `catalog:c` a workspace of them. */
#define MOUNTS_SETTING "mounts"
/* The variable of the environment that holds more of them. */
#define MOUNTS_VARIABLE "LOCHAN_MOUNTS"
/* The folder that relative paths start at, in place of the working folder. */
#define BASE_FOLDER_SETTING "lochan.baseFolder"
/* The catalog.schema that Files/ and Tables/ are in, as in Fabric's pinned lakehouse. */
#define LAKEHOUSE_SETTING "lochan.lakehouse"

/* An absolute path, without a closing slash; glob characters pass through. Takes
 * /Volumes/catalog/schema/volume/... (also after dbfs:), which must stay inside a volume that
 * exists; a prefix that `conf` mounts; file: and s3: URIs; and ordinary paths, relative ones from
 * the working folder. */
[[nodiscard]] char *catalog_resolve_path(Arena *arena, Catalog *catalog, Options conf,
                                         const char *path, Error *err);
/* The same, with a relative path starting at the folder of `file`. */
[[nodiscard]] char *catalog_resolve_beside(Arena *arena, Catalog *catalog, Options conf,
                                           const char *file, const char *path, Error *err);
/* The same for listing only, which may also be of /Volumes or of a catalog or schema in it. */
[[nodiscard]] char *catalog_browse_path(Arena *arena, Catalog *catalog, Options conf,
                                        const char *path, Error *err);

/* The folder that holds each volume as catalog/schema/volume. */
char *catalog_volumes_folder(Arena *arena, const Catalog *catalog);

/* The name of the table that a path into a Fabric lakehouse's Tables/ stands for, if it does. */
Names catalog_path_table(Arena *arena, Catalog *catalog, Options conf, const char *path);
/* How the paths start that are not ordinary ones, each with its closing slash. Empty on error. */
Names catalog_path_prefixes(Arena *arena, Options conf, Error *err);

/* From now on every path of data stands for one of its own below the lakehouse, whatever volumes
 * and mounts there are. Code, which catalog_resolve_beside() finds, stays where it is. */
void catalog_confine(Catalog *catalog);
