/* cli/notify.c: `lochan notify`, which tries a project's notifications. */
#include "cli/command.h"

#include "job/notification.h"

#include <stdio.h>

static gboolean dry_run;

static ExitStatus run_notify(Arena *arena, Names arguments, Error *err)
{
    const char *folder = arguments.len ? arguments.items[0] : ".";
    const Catalog *catalog = catalog_open(arena, catalog_default_home(arena), err);
    Notifications notifications;
    if (!catalog || !notifications_load(arena, folder, catalog_home(catalog), &notifications, err))
        return EXIT_FAILED;
    if (!notifications.len) {
        fail(err, "NOTIFICATIONS_NOT_FOUND", NOWHERE, "nobody would be told of trouble in %s",
             folder);
        error_hint(err, "List them in a " NOTIFICATIONS_FILE " there, or in the lakehouse.");
    }
    ExitStatus status = notifications.len ? EXIT_DONE : EXIT_FAILED;
    EACH (to, notifications) {
        g_auto(Error) unsent = { 0 };
        Alarm alarm = { "test", "This is a test of lochan's notifications" };
        if (dry_run || notification_send(catalog, to, alarm, &unsent)) {
            printf("%s %s\n", dry_run ? "Would tell" : "Told", notification_label(arena, to));
        } else {
            command_print_error(&unsent);
            status = EXIT_FAILED;
        }
    }
    return status;
}

static const GOptionEntry options[] = {
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Check and list them, and send nothing", NULL },
    G_OPTION_ENTRY_NULL,
};

const Command notify_command = {
    .name = "notify",
    .summary = "Send a test to each of a project's notifications",
    .arguments = "[FOLDER]",
    .argument_count = 1,
    .arguments_optional = true,
    .options = options,
    .run = run_notify,
};
