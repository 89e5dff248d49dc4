/* LIKE and ILIKE. */
#include "bind/functions/bytes.h"

static bool check_escapes(Bytes pattern, Bytes escape, Span span, Error *err)
{
    EACH_CHAR (at, pattern) {
        if (!bytes_equal(utf8_char(at), escape))
            continue;
        at += escape.length;
        if (at == bytes_end(pattern))
            return fail(err, "INVALID_FORMAT.ESC_AT_THE_END", span,
                        "the pattern '%.*s' ends with its escape character", BYTES_ARGS(pattern));
        if (*at != '_' && *at != '%' && !bytes_equal(utf8_char(at), escape))
            return fail(err, "INVALID_FORMAT.ESC_IN_THE_MIDDLE", span,
                        "in the pattern '%.*s', only _, %% and %.*s can be escaped",
                        BYTES_ARGS(pattern), BYTES_ARGS(escape));
    }
    return true;
}

/* On a mismatch only the latest % takes one more character: earlier ones could not do better. */
static bool like_matches(Bytes text, Bytes pattern, Bytes escape)
{
    const char *at = text.data, *step = pattern.data, *retry_at = NULL, *retry_step = NULL;
    while (at < bytes_end(text) || step < bytes_end(pattern)) {
        if (step < bytes_end(pattern)) {
            bool escaped = *step == *escape.data && bytes_equal(utf8_char(step), escape);
            Bytes wanted = utf8_char(escaped ? step + escape.length : step);
            step = bytes_end(wanted);
            if (!escaped && *wanted.data == '%') {
                retry_at = at;
                retry_step = step;
                continue;
            }
            if (at < bytes_end(text) &&
                ((!escaped && *wanted.data == '_') || bytes_equal(utf8_char(at), wanted))) {
                at = g_utf8_next_char(at);
                continue;
            }
        }
        if (!retry_at || retry_at == bytes_end(text))
            return false;
        at = retry_at = g_utf8_next_char(retry_at);
        step = retry_step;
    }
    return true;
}

static void like_row(KernelCall *call, int64_t row)
{
    Bytes pattern = kernel_bytes(call, 1, row), escape = kernel_bytes(call, 2, row);
    if (check_escapes(pattern, escape, NOWHERE, &call->error))
        APPEND(bool, call->result, like_matches(kernel_bytes(call, 0, row), pattern, escape));
}

static Expr *resolve_like(Binder *binder, Expr *call, Error *err)
{
    static const Function plain = { "like", .sql = "($1 LIKE $2)" };
    if (call->args.len == 2)
        PUSH(binder->arena, call->args, expr_string(binder->arena, "\\"));
    Expr *text = call->args.items[0], *pattern = call->args.items[1];
    const char *escape = literal_text(call->args.items[2]);
    if (!escape || g_utf8_strlen(escape, -1) != 1)
        return fail(err, "INVALID_ESC", call->span, "ESCAPE takes one character");
    if (!literal_text(pattern))
        return call;
    Bytes written = { pattern->value.text, pattern->value.length };
    if (!bytes_find(written, utf8_char(escape)))
        return APPLY(binder->arena, &plain, call->type, text, pattern);
    return check_escapes(written, utf8_char(escape), call->span, err) ? call : NULL;
}

static Expr *lowered(Binder *binder, Expr *text, Error *err)
{
    const char *literal = literal_text(text);
    if (literal && strlen(literal) == text->value.length && g_str_is_ascii(literal))
        return expr_string(binder->arena, arena_lower(binder->arena, literal));
    return FUNCTION(binder, err, "lower", text);
}

static Expr *resolve_ilike(Binder *binder, Expr *call, Error *err)
{
    for (int i = 0; i < 2; i++)
        call->args.items[i] = lowered(binder, call->args.items[i], err);
    return function_call(binder, "like", call->args, err);
}

const Function like_functions[] = {
    { "like", "string, string, const string?", "boolean", FN_RAISES, resolve_like, .row = like_row,
      .doc = "Whether it matches a pattern, in which _ is any character and % any text." },
    { "ilike", "string, string, const string?", "boolean", .resolve = resolve_ilike,
      .doc = "LIKE without regard to case." },
    { 0 },
};
