/* cli/commands.c: the table of commands, from which help, completions and the man page are made.
 * Each is defined in the file of its name, or of its topic. */
#include "cli/command.h"

extern const Command init_command, run_command, dry_run_command, graph_command, verify_command,
    test_command, diff_command, sql_command, serve_command, exec_command, job_command, path_command,
    erase_command, notify_command, set_aside_command, replay_command, adopt_command,
    backfill_command, backup_command, restore_command, move_pipeline_command,
    delete_pipeline_command;

static const Command *const table[] = {
    &init_command,          &run_command,
    &dry_run_command,       &graph_command,
    &verify_command,        &test_command,
    &diff_command,          &sql_command,
    &serve_command,         &exec_command,
    &job_command,           &path_command,
    &erase_command,         &notify_command,
    &set_aside_command,     &replay_command,
    &adopt_command,         &backfill_command,
    &backup_command,        &restore_command,
    &move_pipeline_command, &delete_pipeline_command,
};

const Commands commands = { table, G_N_ELEMENTS(table) };
