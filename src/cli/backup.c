/* cli/backup.c: `lochan backup` and `lochan restore`. */
#include "backup/backup.h"

#include "cli/columns.h"
#include "cli/command.h"
#include "store/remote.h"

static gboolean dry;
static char **moves;

static const char *describe(Arena *arena, const BackupSummary *backup)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(backup->time / G_USEC_PER_SEC);
    return arena_printf(arena, "%s as of %s (%s, %s)", backup->home,
                        time ? (char *)OWN(arena, g_date_time_format(time, "%F %T UTC"), g_free)
                             : "?",
                        columns_counted(arena, backup->files, "file"),
                        (char *)OWN(arena, g_format_size(backup->bytes), g_free));
}

static void print_left_out(const BackupSummary *backup)
{
    EACH (table, backup->left_out)
        command_say("  without %s, which another engine writes", *table);
}

static ExitStatus backup(Arena *arena, Names arguments, Error *err)
{
    const char *folder = store_canonical(arena, arguments.items[0]);
    Session *session = command_open_session(arena, err);
    const BackupSummary *taken = session ? backup_take(arena, session, folder, dry, err) : NULL;
    if (!taken)
        return EXIT_FAILED;
    command_say("%s %s to %s", dry ? "Would back up" : "Backed up", describe(arena, taken), folder);
    EACH (place, taken->outside)
        command_say("  with %s", place->key);
    print_left_out(taken);
    return EXIT_DONE;
}

static ExitStatus restore(Arena *arena, Names arguments, Error *err)
{
    if (!arguments.len)
        return command_misused(err, "DIR is missing");
    Restoration request = { store_canonical(arena, arguments.items[0]),
                            arguments.len > 1 ? store_canonical(arena, arguments.items[1])
                                              : catalog_default_home(arena),
                            .only_checks = dry };
    if (store_is_remote(request.home))
        return command_misused(err, "a lakehouse is a local folder, which %s is not", request.home);
    if (!command_parse_pairs(arena, "--move", moves, &request.moves, err))
        return EXIT_USAGE;
    EACH (move, request.moves)
        *move = (Option){ store_canonical(arena, move->key), store_canonical(arena, move->value) };
    const BackupSummary *restored = backup_restore(arena, &request, err);
    if (!restored)
        return EXIT_FAILED;
    command_say("%s %s to %s", dry ? "Would restore" : "Restored", describe(arena, restored),
                request.home);
    EACH (move, request.moves)
        if (!g_str_equal(move->key, restored->home))
            command_say("  %s is now %s", move->key, move->value);
    print_left_out(restored);
    return EXIT_DONE;
}

const Command backup_command = {
    .name = "backup",
    .summary = "Copy the whole lakehouse as it is at one instant, while runs go on",
    .arguments = "DIR",
    .argument_count = 1,
    .details = "DIR must be missing or empty. It gets the catalog, the tables with their flows'\n"
               "state, the volumes, and the tables and checkpoints that lochan writes elsewhere.",
    .options = (const GOptionEntry[]){ DRY_RUN_ENTRY(dry), G_OPTION_ENTRY_NULL },
    .run = backup,
};

const Command restore_command = {
    .name = "restore",
    .summary = "Make a lakehouse from a backup",
    .arguments = "DIR [LAKEHOUSE]",
    .argument_count = 2,
    .arguments_optional = true,
    .details = "LAKEHOUSE, by default $LOCHAN_HOME, must be missing or empty. Pipelines and\n"
               "streaming queries go on there from the instant of the backup.",
    .options =
        (const GOptionEntry[]){ { "move", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &moves,
                                  "A project, or a folder outside the lakehouse, has a new place",
                                  "OLD=NEW" },
                                DRY_RUN_ENTRY(dry),
                                G_OPTION_ENTRY_NULL },
    .run = restore,
};
