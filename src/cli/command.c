/* cli/command.c: what the commands have in common: sessions, options and messages. */
#include "cli/command.h"

#include "exec/exec.h"
#include "pipeline/functions.h"
#include "pipeline/spec.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

Session *command_open_session(Arena *arena, Error *err)
{
    return session_open(arena, exec_collect, err);
}

Session *command_open_with(Arena *arena, Options conf, Error *err)
{
    Session *session = command_open_session(arena, err);
    EACH (setting, conf)
        if (!session || !session_set(session, setting->key, setting->value, err))
            return NULL;
    if (session)
        authorship_add_parameters(arena, &session->authorship, conf);
    return session;
}

void command_handle_stops(void (*handler)(int))
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

ExitStatus command_misused(Error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fail(err, "WRONG_USAGE", NOWHERE, "%s", message);
    return EXIT_USAGE;
}

static const PipelineId *identify_pipeline(Arena *arena, const char *path, const char *name,
                                           Error *err)
{
    const Spec *spec = spec_load(arena, &(SpecRequest){ .path = path, .pipeline = name }, err);
    return spec ? &spec->id : NULL;
}

StatementHooks command_statement_hooks(void)
{
    return (StatementHooks){ pipeline_table_functions(), identify_pipeline };
}

bool command_parse_pairs(Arena *arena, const char *option, char **pairs, Options *parsed,
                         Error *err)
{
    for (; pairs && *pairs; pairs++) {
        const char *equals = strchr(*pairs, '=');
        if (!equals || equals == *pairs || !g_utf8_validate(*pairs, -1, NULL)) {
            command_misused(err, "%s takes key=value in UTF-8, not '%s'", option, *pairs);
            return false;
        }
        options_set(arena, parsed, arena_strndup(arena, *pairs, equals - *pairs),
                    arena_strdup(arena, equals + 1));
    }
    return true;
}

Names command_split_list(Arena *arena, const char *list)
{
    Names items = { 0 };
    for (char **item = OWN(arena, g_strsplit(list, ",", -1), g_strfreev); *item; item++)
        if (*g_strstrip(*item))
            PUSH(arena, items, *item);
    return items;
}

/* Those that act on a terminal, or that reorder the text after them. */
static bool is_control(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

void command_append_visible(GString *out, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        gunichar c =
            (signed char)*text >= 0 ? (gunichar)*text : g_utf8_get_char_validated(text, end - text);
        bool valid = g_unichar_validate(c);
        const char *next = valid ? g_utf8_next_char(text) : text + 1;
        if (c == '\n' || c == '\r' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (!valid || c < ' ')
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text);
        else if (is_control(c))
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_len(out, text, next - text);
        text = next;
    }
}

char *command_visible(Arena *arena, const char *text)
{
    GString *out = arena_string(arena);
    command_append_visible(out, text, strlen(text));
    return out->str;
}

/* Keeps line breaks and tabs, which lay out a message. */
static void print_message(const char *label, const char *text)
{
    g_autoptr(GString) out = g_string_new(label);
    while (*text) {
        size_t length = strcspn(text, "\n\t");
        command_append_visible(out, text, length);
        text += length;
        if (*text)
            g_string_append_c(out, *text++);
    }
    fflush(stdout);
    fprintf(stderr, "%s\n", out->str);
}

void command_print_error(const Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    print_message("error: ", error_text(arena, err));
}

void command_print_notice([[maybe_unused]] void *data, const char *text)
{
    print_message("note: ", text);
}

void command_print_line(const char *text)
{
    print_message("", text);
}

void command_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(GString) line = g_string_new(NULL);
    command_append_visible(line, text, strlen(text));
    puts(line->str);
}

int command_text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}
