#include "base/error.h"

#include "base/remedies.h"
#include "base/secrets.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    EXCERPT_CONTEXT = 100,     /* characters shown on each side of the caret */
    SECRET_CONTEXT = 16 << 10, /* bytes on each side in which a secret's name is looked for */
};

#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        char *formatted = g_strdup_vprintf(format, args);                                          \
        va_end(args);                                                                              \
        formatted;                                                                                 \
    })

int span_line(Span span)
{
    int line = 1;
    const char *end = span.source->text + span.start;
    for (const char *at = span.source->text; (at = memchr(at, '\n', end - at)); at++)
        line++;
    return line;
}

char *span_text(Arena *arena, Span span)
{
    return arena_strndup(arena, span.source ? span.source->text + span.start : "",
                         span.end - span.start);
}

static char *describe_place(Span span)
{
    const char *whole = span.source->text, *line_end = memrchr(whole, '\n', span.start);
    long start = MAX((line_end ? line_end - whole : 0) - SECRET_CONTEXT, 0);
    g_autofree char *near = g_strndup(whole + start, span.start - start + SECRET_CONTEXT);
    g_autofree char *text = secrets_hide(near);
    const char *at = text + (span.start - start);
    const char *newline = memrchr(text, '\n', at - text);
    const char *from = newline ? newline + 1 : text, *to = at + strcspn(at, "\r\n");
    long column = g_utf8_strlen(from, at - from);
    if (column > EXCERPT_CONTEXT)
        from = g_utf8_offset_to_pointer(at, -EXCERPT_CONTEXT);
    if (g_utf8_strlen(at, to - at) > EXCERPT_CONTEXT)
        to = g_utf8_offset_to_pointer(at, EXCERPT_CONTEXT);

    GString *place = g_string_new(NULL);
    g_string_printf(place, span.source->path ? "%s:%d:%ld\n    " : "%s %d:%ld\n    ",
                    span.source->path ? span.source->path : "line", span_line(span), column + 1);
    g_string_append_printf(place, "%.*s\n    ", (int)(to - from), from);
    for (const char *c = from; c < at; c = g_utf8_next_char(c))
        g_string_append_c(place, *c == '\t' ? '\t' : ' ');
    long width = g_utf8_strlen(at, MIN(to - at, span.end - span.start));
    for (long i = 0; i < MAX(width, 1); i++)
        g_string_append_c(place, '^');
    return g_string_free(place, false);
}

void *fail(Error *err, const char *code, Span span, const char *format, ...)
{
    Error made = { .code = g_strdup(code), .message = FORMATTED(format) };
    error_move(err, &made);
    return error_locate(err, span);
}

void *fail_unsupported(Error *err, Span span, const char *what)
{
    return fail(err, "UNSUPPORTED_FEATURE", span, "lochan does not support %s", what);
}

void *fail_errno(Error *err, const char *action, const char *path)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT;
    fail(err, errno == ENOENT ? "PATH_NOT_FOUND" : "IO_ERROR", NOWHERE, "cannot %s %s: %s", action,
         path, g_strerror(errno));
    if (is_full)
        error_hint(err, FULL_DISK_HINT);
    return error_blame_input(err);
}

void *error_hint(Error *err, const char *format, ...)
{
    char *hint = FORMATTED(format);
    g_free(err->hint);
    err->hint = hint;
    return NULL;
}

void *error_prefix(Error *err, const char *format, ...)
{
    g_autofree char *prefix = FORMATTED(format);
    g_autofree char *message = err->message;
    err->message = g_strconcat(prefix, message, NULL);
    return NULL;
}

void *error_locate(Error *err, Span span)
{
    if (!err->place && span.source)
        err->place = describe_place(span);
    return NULL;
}

void *error_blame_input(Error *err)
{
    err->about_input = true;
    return NULL;
}

bool error_is(const Error *err, const char *code)
{
    return g_strcmp0(err->code, code) == 0;
}

void error_move(Error *to, Error *from)
{
    error_clear(to);
    *to = *from;
    *from = (Error){ 0 };
}

void error_copy(Error *to, const Error *from)
{
    Error copy = { g_strdup(from->code), g_strdup(from->message), g_strdup(from->place),
                   g_strdup(from->hint), from->about_input };
    error_move(to, &copy);
}

void error_clear(Error *err)
{
    g_free(err->code);
    g_free(err->message);
    g_free(err->place);
    g_free(err->hint);
    *err = (Error){ 0 };
}

char *error_text(Arena *arena, const Error *err)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "[%s] %s", err->code, err->message);
    if (err->place)
        g_string_append_printf(text, "\n  at %s", err->place);
    if (err->hint)
        g_string_append_printf(text, "\n  hint: %s", err->hint);
    return text->str;
}

static struct {
    GMutex lock;
    void (*handler)(void *data, const char *text);
    void *data;
} notices;

void notice(const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    G_MUTEX_AUTO_LOCK(&notices.lock, locked);
    if (notices.handler)
        notices.handler(notices.data, text);
    else
        fprintf(stderr, "note: %s\n", text);
}

void notice_set_handler(void (*handler)(void *data, const char *text), void *data)
{
    G_MUTEX_AUTO_LOCK(&notices.lock, locked);
    notices.handler = handler;
    notices.data = data;
}
