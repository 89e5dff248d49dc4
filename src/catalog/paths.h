/* catalog/paths.h: from a path as code writes it to a place in the store. */
#pragma once
#include "catalog/catalog.h"

/* The setting that maps prefixes to folders: `dbfs:/mnt/raw=/data/raw,abfss://c@a/=/data/c`. */
#define MOUNTS_SETTING "mounts"
/* The folder that relative paths start at, in place of the working folder. */
#define BASE_FOLDER_SETTING "lochan.baseFolder"

/* An absolute path, without a closing slash; glob characters pass through. Takes
 * /Volumes/catalog/schema/volume/... (also after dbfs:), which must stay inside a volume that
 * exists; a prefix that `conf` mounts; file: URIs; and ordinary paths, relative ones from the
 * working folder. */
[[nodiscard]] char *catalog_resolve_path(Arena *arena, Catalog *catalog, Options conf,
                                         const char *path, Error *err);
