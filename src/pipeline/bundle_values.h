/* pipeline/bundle_values.h: a bundle's values with their ${references} filled in. */
#pragma once
#include "pipeline/yaml.h"

typedef struct Bundle {
    Arena *arena;
    const Yaml *tree;      /* all files merged, under the target; without one, text is as written */
    Names files;           /* those files */
    const char *root;      /* the absolute path of its folder */
    const Yaml *target;    /* or NULL */
    const Yaml *variables; /* as they are declared, or NULL */
    Options given;         /* variables from the command line */
    const Yaml *overrides; /* variables from the target's file of overrides, or NULL */
    Error *err;
} Bundle;

/* Sets `given` and `overrides`. Refuses a variable that the bundle does not declare. */
[[nodiscard]] bool bundle_override(Bundle *bundle, Options given);

[[nodiscard]] const char *bundle_text(const Bundle *bundle, const Yaml *scalar);
/* The list or map itself, or the one that it refers to. */
[[nodiscard]] const Yaml *bundle_node(const Bundle *bundle, const Yaml *value, YamlKind kind);
