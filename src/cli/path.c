/* cli/path.c: `lochan path`, which says where a lakehouse path is on this machine. */
#include "cli/command.h"

#include "catalog/paths.h"

#include <stdio.h>

static char **settings;
static gboolean looking;

static ExitStatus run_path(Arena *arena, Names arguments, Error *err)
{
    Options conf = { 0 };
    if (!command_parse_pairs(arena, "--conf", settings, &conf, err))
        return EXIT_USAGE;
    Catalog *catalog = catalog_open(arena, catalog_default_home(arena), err);
    const char *path = catalog ? (looking ? catalog_browse_path : catalog_resolve_path)(
                                     arena, catalog, conf, arguments.items[0], err)
                               : NULL;
    if (path)
        puts(path);
    return path ? EXIT_DONE : EXIT_FAILED;
}

static const GOptionEntry options[] = {
    CONF_ENTRY(settings, "A setting, such as mounts; repeatable"),
    { "look", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &looking },
    G_OPTION_ENTRY_NULL,
};

const Command path_command = {
    .name = "path",
    .summary = "Print where a /Volumes or mounted path is on this machine",
    .arguments = "PATH",
    .argument_count = 1,
    .options = options,
    .run = run_path,
};
