/* web/dashboard_file.h: reads and checks a dashboard's YAML file, as docs/dashboards.md has it. */
#pragma once
#include "base/error.h"
#include "base/json.h"

typedef struct Dashboard {
    const char *catalog, *schema; /* or NULL */
    Names queries;                /* one for each panel */
    json_object *layout;          /* all else, for the page; freed with the arena */
} Dashboard;

[[nodiscard]] const Dashboard *dashboard_read(Arena *arena, const char *path, Error *err);
