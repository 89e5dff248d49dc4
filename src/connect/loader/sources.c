/* connect/loader/sources.c: sorts the cells of a pipeline's files by who runs them. */
#include "connect/loader/declarations.h"

#include "base/json.h"
#include "connect/notebook.h"
#include "pipeline/libraries.h"
#include "pipeline/sql_source.h"

/* One of the spec's files, with the notebooks that it runs. */
typedef struct Source {
    Declarations *declarations;
    Arena *arena;
    Session *session; /* of its SQL cells */
    json_object *cells;
} Source;

static void add_python(const Source *source, const CellFile *file, const Cell *cell)
{
    Arena *arena = source->arena;
    json_object *entry = json_object_new_object();
    json_set_string(entry, "file", cell->origin);
    json_set_string(entry, "text", cell_placed_text(arena, cell));
    json_set_boolean(entry, "in_notebook", !file->is_plain);
    json_object_array_add(source->cells, entry);

    GHashTable *texts = source->declarations->texts;
    if (g_hash_table_contains(texts, cell->origin))
        return;
    /* A magic may have cut the cell in parts, which have one origin. */
    GString *whole = arena_string(arena);
    int lines = 1;
    EACH (part, file->cells) {
        if (!g_str_equal(part->origin, cell->origin))
            continue;
        for (; lines < part->line; lines++)
            g_string_append_c(whole, '\n');
        g_string_append(whole, part->text);
        for (const char *at = part->text; *at; at++)
            lines += *at == '\n';
    }
    g_hash_table_insert(
        texts, (char *)cell->origin,
        NEW(arena, SourceText, libraries_path(arena, cell->origin, NOWHERE), whole->str));
}

static void refuse(const Source *source, const NotebookStep *step)
{
    g_auto(Error) err = { 0 };
    fail_unsupported(&err, cell_span(source->arena, step->cell),
                     step->included                   ? "arguments of %run in a pipeline"
                     : step->cell->kind == CELL_FILES ? "%fs in a pipeline"
                                                      : "shell commands in a pipeline");
    pipeline_add_fault(source->declarations->pipeline, &err);
}

static void add_notebook(const Source *source, const Notebook *notebook)
{
    Arena *arena = source->arena;
    EACH (step, notebook->steps) {
        const Cell *cell = step->cell;
        if (cell->kind == CELL_PYTHON)
            add_python(source, notebook->file, cell);
        else if (cell->kind == CELL_SQL)
            sql_source_add(source->declarations->pipeline, source->session,
                           script_open(arena, libraries_path(arena, cell->origin, NOWHERE),
                                       cell_placed_text(arena, cell)),
                           true);
        else if (step->included && !step->widgets.len && !step->variables)
            add_notebook(source, step->included);
        else
            refuse(source, step);
    }
}

Names sources_read(Declarations *declarations)
{
    Pipeline *pipeline = declarations->pipeline;
    Arena *arena = pipeline->arena;
    Names dependencies = VEC_COPY(arena, pipeline->spec->dependencies);
    declarations->sources = OWN(arena, json_object_new_object(), json_object_put);
    declarations->texts = arena_string_table(arena);
    EACH (shown, pipeline->spec->python_files) {
        const char *path = OWN(arena, g_canonicalize_filename(*shown, NULL), g_free);
        g_auto(Error) err = { 0 };
        const Notebook *notebook = notebook_load(arena, pipeline->session, path, &err);
        if (!notebook) {
            pipeline_add_fault(pipeline, &err);
            continue;
        }
        PUSH_ALL(arena, dependencies, notebook->dependencies);
        json_object *cells = OWN(arena, json_object_new_array(), json_object_put);
        add_notebook(
            &(Source){ declarations, arena, session_fork(arena, pipeline->session), cells },
            notebook);
        if (json_object_array_length(cells))
            json_object_object_add(declarations->sources, path, json_object_get(cells));
    }
    return dependencies;
}
