/* pipeline/bundle.h: a pipeline that is defined in a Databricks bundle. */
#pragma once
#include "pipeline/bundle_values.h"
#include "pipeline/spec.h"

/* Lies among a project's files, and is no part of its bundle. */
#define NOTIFICATIONS_FILE "notifications.yml"

/* The folder's databricks.yml, or NULL. */
const char *bundle_root_file(Arena *arena, const char *folder);

/* Whether the document is a bundle's root or one of its resource files. */
bool bundle_recognises(const Yaml *document);

/* Fills in *spec from the document's pipeline, with the settings of the chosen target.
 * Its id holds the path of the file that defines it, as it is shown. */
[[nodiscard]] bool bundle_read(Arena *arena, const Yaml *document, const SpecRequest *request,
                               Spec *spec, Error *err);

/* The parts of that which serve a bundle's jobs too. */

/* Reads the bundle that the document is part of. `bundle` comes with its arena and error. */
[[nodiscard]] bool bundle_gather(Bundle *bundle, const Yaml *document, const char *target,
                                 Options variables);
/* Leaves *setting as it is if `value` is NULL. */
[[nodiscard]] bool bundle_setting(const Bundle *bundle, const Yaml *value, Setting *setting);
/* `map` may be NULL. An overridden value is not read, since its variables may have none. */
[[nodiscard]] bool bundle_settings(const Bundle *bundle, const Yaml *map, Options overridden,
                                   Settings *settings);
/* A Python package. A path in it starts at the folder of its file, and may be a pattern. */
[[nodiscard]] bool bundle_add_dependency(const Bundle *bundle, const Yaml *value,
                                         Names *dependencies);
/* Those of an environment, which may be NULL. */
[[nodiscard]] bool bundle_add_environment(const Bundle *bundle, const Yaml *environment,
                                          Names *packages);
/* With its extension, which may have been left out. */
const char *bundle_notebook_path(Arena *arena, const char *path, Span written);
const char *bundle_absolute_path(Arena *arena, const char *path, Span written);
