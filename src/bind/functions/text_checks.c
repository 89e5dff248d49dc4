/* Functions that check or repair UTF-8, and one that quotes a string. */
#include "bind/coerce.h"
#include "bind/functions/bytes.h"

static void is_valid_row(KernelCall *call, int64_t row)
{
    APPEND(bool, call->result, bytes_are_utf8(kernel_bytes(call, 0, row)));
}

static void validate_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    if (bytes_are_utf8(text))
        column_append_view(call->result, text);
    else
        kernel_reject(call, "INVALID_UTF8_STRING", "the value is not valid UTF-8");
}

/* A STRING is always valid here, so these look at the bytes that it was cast from. */
static Expr *resolve_check(Binder *binder, Expr *call, Error *err)
{
    Expr **text = call->args.items;
    if (expr_is_call(*text, "cast") && (*text)->args.items[0]->type->kind == T_BINARY)
        *text = (*text)->args.items[0];
    return (*text = cast_to(binder, *text, type_of(T_BINARY), CAST_SESSION, err)) ? call : NULL;
}

static void quote_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    g_string_append_c(call->buffer, '\'');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\'')
            g_string_append_c(call->buffer, '\\');
        g_string_append_c(call->buffer, text.data[i]);
    }
    g_string_append_c(call->buffer, '\'');
    kernel_append_buffer(call);
}

const Function text_check_functions[] = {
    { "is_valid_utf8", "string", "boolean", 0, resolve_check, .row = is_valid_row,
      .doc = "Whether the bytes are UTF-8." },
    { "validate_utf8", "string", "string", FN_RAISES, resolve_check, .row = validate_row,
      .doc = "The string, or an error if its bytes are not UTF-8." },
    { "try_validate_utf8", "string", "string", FN_TRY, resolve_check, .row = validate_row,
      .doc = "The string, or NULL if its bytes are not UTF-8." },
    { "make_valid_utf8", "string", "string", .sql = "$1",
      .doc = "The string, with U+FFFD for bytes that are not UTF-8." },
    { "quote", "string", "string", .row = quote_row,
      .doc = "The string in single quotes, with a backslash before those within it." },
    { 0 },
};
