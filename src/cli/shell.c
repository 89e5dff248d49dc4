/* cli/shell.c: the prompt of `lochan sql`. Ctrl-C drops what was typed, or cancels the query
 * that is running. */
#include "cli/shell.h"

#include "base/secrets.h"
#include "catalog/catalog.h"
#include "duck/duck.h"
#include "sql/parse.h"

#include <histedit.h>
#include <locale.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

enum { HISTORY_ENTRIES = 1000 };

typedef struct Shell {
    Session *session;
    GString *pending; /* the lines of an unfinished statement */
    GString *prompt;
    int closing;
} Shell;

static sem_t interruptions;
static volatile sig_atomic_t interrupted;

static void on_interrupt([[maybe_unused]] int signal)
{
    interrupted = true;
    sem_post(&interruptions);
}

/* A thread of its own, because cancelling takes a lock, which a signal handler must not. */
static void *cancel_queries(void *data)
{
    Shell *shell = data;
    while (!g_atomic_int_get(&shell->closing))
        if (sem_wait(&interruptions) == 0)
            duck_interrupt(shell->session->duck);
    return NULL;
}

static char *prompt(EditLine *editor)
{
    Shell *shell;
    el_get(editor, EL_CLIENTDATA, &shell);
    const Session *session = shell->session;
    g_string_printf(shell->prompt, "%s.%s> ", session->current_catalog, session->current_schema);
    if (shell->pending->len)
        g_string_printf(shell->prompt, "%*s", (int)g_utf8_strlen(shell->prompt->str, -1), "...> ");
    return shell->prompt->str;
}

static bool asks_to_leave(const char *line)
{
    return g_regex_match_simple("^\\s*(exit|quit|\\\\q)\\s*;?\\s*$", line, G_REGEX_CASELESS, 0);
}

/* Fills shell->pending with a complete entry; false when the user leaves. */
static bool read_entry(Shell *shell, EditLine *editor)
{
    g_string_truncate(shell->pending, 0);
    do {
        int length;
        interrupted = false;
        const char *line = el_gets(editor, &length);
        if (line && !shell->pending->len && asks_to_leave(line))
            return false;
        if (line) {
            g_string_append(shell->pending, line);
            continue;
        }
        fputc('\n', stderr);
        if (!interrupted)
            return false;
        el_reset(editor);
        g_string_truncate(shell->pending, 0);
    } while (!script_is_complete(shell->pending->str));
    g_string_set_size(shell->pending, strlen(g_strchomp(shell->pending->str)));
    return true;
}

static EditLine *open_editor(Shell *shell, History *past)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    EditLine *editor = el_init("lochan", stdin, stderr, stderr);
    el_set(editor, EL_CLIENTDATA, shell);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, past);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor, NULL);
    return editor;
}

void shell_run(Session *session, void (*execute)(void *data, const char *text), void *data)
{
    g_autoptr(Arena) arena = arena_new();
    Shell shell = { session, arena_string(arena), arena_string(arena) };
    const char *history_file =
        arena_printf(arena, "%s/sql_history", catalog_home(session->catalog));
    History *past = OWN(arena, history_init(), history_end);
    EditLine *editor = OWN(arena, open_editor(&shell, past), el_end);
    HistEvent event;
    history(past, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(past, &event, H_SETUNIQUE, 1);
    history(past, &event, H_LOAD, history_file);

    sem_init(&interruptions, 0, 0);
    GThread *canceller = g_thread_new("cancel", cancel_queries, &shell);
    fprintf(stderr,
            "Lakehouse %s\nEnd a statement with a semicolon. Ctrl-C cancels, Ctrl-D leaves.\n",
            catalog_home(session->catalog));
    for (;;) {
        /* Ctrl-C must break off the editor's read, and none of a statement's system calls. */
        sigaction(SIGINT, &(struct sigaction){ .sa_handler = on_interrupt }, NULL);
        if (!read_entry(&shell, editor))
            break;
        if (!shell.pending->len)
            continue;
        g_autofree char *hidden = secrets_hide(shell.pending->str);
        if (g_str_equal(hidden, shell.pending->str)) {
            history(past, &event, H_ENTER, hidden);
            history(past, &event, H_SAVE, history_file);
        }
        sigaction(SIGINT, &(struct sigaction){ .sa_handler = on_interrupt, .sa_flags = SA_RESTART },
                  NULL);
        execute(data, shell.pending->str);
    }
    signal(SIGINT, SIG_DFL);
    g_atomic_int_set(&shell.closing, true);
    sem_post(&interruptions);
    g_thread_join(canceller);
}
