/* cli/init.c: `lochan init`, which starts a project from the embedded template or an example. */
#include "cli/command.h"

#include "base/embedded.h"
#include "pipeline/blame.h"
#include "store/store.h"

#include <stdio.h>

extern const EmbeddedFile starter_files[], example_files[];

typedef VEC(EmbeddedFile) Files;

#define EXAMPLES "cards, upi or ledger"

static char *spark_name, *example;

static const GOptionEntry options[] = {
    { "name", 0, 0, G_OPTION_ARG_FILENAME, &spark_name,
      "Name the pipeline; without DIR, its folder too", "NAME" },
    { "example", 0, 0, G_OPTION_ARG_FILENAME, &example, "Copy a complete system: " EXAMPLES,
      "NAME" },
    G_OPTION_ENTRY_NULL,
};

/* It also names the schema, so it is made a word that SQL takes without quotes. */
static char *project_name(Arena *arena, const char *folder)
{
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *last = g_path_get_basename(spark_name ? spark_name : absolute);
    g_autofree char *name = g_ascii_strdown(last, -1);
    g_strcanon(name, G_CSET_a_2_z G_CSET_DIGITS, '_');
    return arena_printf(arena, "%s%.100s", g_ascii_isalpha(*name) ? "" : "project_", name);
}

static Files starter_named(Arena *arena, const char *name)
{
    Files files = { 0 };
    for (const EmbeddedFile *file = starter_files; file->path; file++) {
        g_autoptr(GString) text = g_string_new(file->text);
        g_string_replace(text, "{{name}}", name, 0);
        EmbeddedFile named = { file->path, arena_strdup(arena, text->str), text->len };
        PUSH(arena, files, named);
    }
    return files;
}

/* None if there is no such example. */
static Files files_of_example(Arena *arena)
{
    Files files = { 0 };
    for (const EmbeddedFile *file = example_files; file->path; file++) {
        size_t length = strcspn(file->path, "/");
        if (file->path[length] && length == strlen(example) &&
            strncmp(file->path, example, length) == 0) {
            EmbeddedFile inside = { file->path + length + 1, file->text, file->size };
            PUSH(arena, files, inside);
        }
    }
    return files;
}

static bool write_project(Arena *arena, const char *folder, Files files, Error *err)
{
    EACH (file, files) {
        const char *path = store_join(arena, folder, file->path);
        if (store_exists(path)) {
            fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s already exists", path);
            return error_hint(err, "Nothing was written. Choose another folder.");
        }
    }
    EACH (file, files) {
        g_autofree char *path =
            g_canonicalize_filename(store_join(arena, folder, file->path), NULL);
        if (!store_put_if_absent(path, file->text, file->size, err))
            return false;
    }
    return true;
}

static ExitStatus init(Arena *arena, Names arguments, Error *err)
{
    const char *folder = arguments.len ? arguments.items[0] : spark_name;
    if (!folder || !*folder)
        return command_misused(err, "name the project's folder: lochan init DIR");
    if (example && spark_name)
        return command_misused(err, "an example has its own names: leave out --name");
    const char *name = example ? example : project_name(arena, folder);
    Files files = example ? files_of_example(arena) : starter_named(arena, name);
    if (!files.len)
        return command_misused(err, "there is no such example: choose " EXAMPLES);
    if (!write_project(arena, folder, files, err))
        return EXIT_FAILED;
    printf("Created the %s `%s` in %s:\n", example ? "example" : "pipeline", name, folder);
    EACH (file, files)
        printf("  %s\n", file->path);
    if (example)
        printf("\nRun it, then open its dashboards:\n  cd %s\n  lochan job run job.yml\n"
               "  lochan serve .\n",
               shell_word(arena, folder));
    else
        printf("\nRun it, then query it:\n  cd %s\n  lochan run\n"
               "  lochan sql -e \"SELECT * FROM %s.daily_totals\"\n",
               shell_word(arena, folder), name);
    return EXIT_DONE;
}

const Command init_command = {
    .name = "init",
    .summary = "Start a project: a small pipeline, or a complete example",
    .arguments = "DIR",
    .argument_count = 1,
    .arguments_optional = true,
    .details = "The folder may exist. No file is ever overwritten.",
    .options = options,
    .run = init,
};
