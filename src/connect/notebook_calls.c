/* connect/notebook_calls.c: the answers to python/lochan/runner.py and paths.py. */
#include "base/json.h"
#include "catalog/paths.h"
#include "connect/notebook.h"

static const char *text_argument(json_object *arguments, const char *key)
{
    return json_string(arguments, key) ?: "";
}

static json_object *describe_notebook(const Notebook *notebook);

static json_object *describe_step(const NotebookStep *step)
{
    static const char *const kinds[] = {
        [CELL_PYTHON] = "python", [CELL_SQL] = "sql",     [CELL_RUN] = "include",
        [CELL_FILES] = "files",   [CELL_SHELL] = "shell", [CELL_ESCAPE] = "escape",
    };
    json_object *cell = json_object_new_object();
    json_set_string(cell, "kind", kinds[step->cell->kind]);
    json_set_string(cell, "origin", step->cell->origin);
    json_set_integer(cell, "line", step->cell->line);
    json_set_string(cell, "text", step->cell->text);
    json_set_boolean(cell, "has_parameters", step->cell->has_parameters);
    if (step->included) {
        json_object_object_add(cell, "included", describe_notebook(step->included));
        json_object_object_add(cell, "widgets", json_of_options(step->widgets));
        json_object_object_add(cell, "variables", json_object_get(step->variables));
    }
    return cell;
}

static json_object *describe_notebook(const Notebook *notebook)
{
    json_object *object = json_object_new_object(), *cells = json_object_new_array();
    json_set_string(object, "path", notebook->file->path);
    json_set_boolean(object, "is_plain", notebook->file->is_plain);
    json_object_object_add(object, "widgets", json_of_options(notebook->file->widgets));
    json_object_object_add(object, "dependencies", json_of_names(notebook->dependencies));
    json_object_object_add(object, "cells", cells);
    EACH (step, notebook->steps)
        json_object_array_add(cells, describe_step(step));
    return object;
}

static bool read_notebook(Request *request, json_object *arguments, json_object **answer,
                          Error *err)
{
    const Session *session = request->session;
    const char *path = catalog_resolve_beside(request->arena, session->catalog, session->conf,
                                              text_argument(arguments, "beside"),
                                              text_argument(arguments, "path"), err);
    const Notebook *notebook = path ? notebook_load(request->arena, session, path, err) : NULL;
    return notebook && (*answer = describe_notebook(notebook));
}

/* The statement of a SQL cell that follows the offset `at`. */
static bool next_statement(Request *request, json_object *arguments, json_object **answer,
                           Error *err)
{
    Arena *arena = request->arena;
    Widgets widgets = { call_options(arena, arguments, "given"),
                        call_options(arena, arguments, "defaults") };
    Script *script =
        script_open(arena, json_string(arguments, "origin"), text_argument(arguments, "text"));
    script_seek(script, json_integer(arguments, "at", 0));
    Statement *statement = NULL;
    while (!statement && !script_at_end(script))
        if (!notebook_next_statement(arena, request->session, script, &widgets, &statement, err))
            return false;
    *answer = json_object_new_object();
    json_object_object_add(*answer, "defaults", json_of_options(widgets.defaults));
    if (statement) {
        json_set_string(*answer, "text", statement->text);
        json_set_integer(*answer, "line", span_line(statement->span));
        json_set_integer(*answer, "at", script_position(script));
    }
    return true;
}

/* A path that leads nowhere is an answer, since Python asks about many that do not exist. */
static bool resolve_path(Request *request, json_object *arguments, json_object **answer,
                         [[maybe_unused]] Error *err)
{
    g_auto(Error) reason = { 0 };
    const char *path =
        (json_boolean(arguments, "looking") ? catalog_browse_path : catalog_resolve_path)(
            request->arena, request->session->catalog, request->session->conf,
            text_argument(arguments, "path"), &reason);
    *answer = json_object_new_object();
    json_set_string(*answer, path ? "path" : "error", path ?: error_text(request->arena, &reason));
    return true;
}

static bool list_prefixes(Request *request, [[maybe_unused]] json_object *arguments,
                          json_object **answer, Error *err)
{
    Names prefixes = catalog_path_prefixes(request->arena, request->session->conf, err);
    return prefixes.len && (*answer = json_of_names(prefixes));
}

const Call notebook_calls[] = {
    { "notebook.read", read_notebook },
    { "notebook.statement", next_statement },
    { "paths.resolve", resolve_path },
    { "paths.prefixes", list_prefixes },
    { 0 },
};
