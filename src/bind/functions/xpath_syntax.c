/* Reads an XPath. After a failure the cursor is at the end, where every rule stops. */
#include "base/cursor.h"
#include "bind/functions/xpath.h"

enum { MAX_PARTS = 1000, UNARY_PRECEDENCE = 7 };

typedef struct Reader {
    Arena *arena;
    Cursor in;
    const char *fault; /* where it first failed */
    int parts;
} Reader;

static void require(Reader *reader, bool holds)
{
    if (holds || reader->fault)
        return;
    reader->fault = reader->in.at;
    reader->in.at = reader->in.end;
}

static bool take(Reader *reader, const char *token)
{
    cursor_skip_blanks(&reader->in);
    return cursor_take_word(&reader->in, token);
}

static bool at_one_of(Reader *reader, const char *bytes)
{
    cursor_skip_blanks(&reader->in);
    return cursor_peek(&reader->in) && strchr(bytes, *reader->in.at);
}

static Xpath *node(Reader *reader, XpathKind kind, Xpath *operand)
{
    Xpath *path = NEW(reader->arena, Xpath, kind);
    if (operand)
        PUSH(reader->arena, path->operands, operand);
    require(reader, ++reader->parts <= MAX_PARTS);
    return path;
}

static const char *take_until(Reader *reader, const char *stops)
{
    Bytes text = cursor_take_until(&reader->in, stops);
    return arena_strndup(reader->arena, text.data, text.length);
}

static const char *take_name(Reader *reader)
{
    cursor_skip_blanks(&reader->in);
    return take_until(reader, " \t\r\n/[]()@,|=!<>+*'\":$");
}

static Xpath *read_expression(Reader *reader, int least);

static Xpath *with_predicates(Reader *reader, Xpath *path)
{
    while (take(reader, "[")) {
        PUSH(reader->arena, path->operands, read_expression(reader, 0));
        require(reader, take(reader, "]"));
    }
    return path;
}

static Xpath *read_step(Reader *reader, Xpath *from)
{
    if (take(reader, ".."))
        return node(reader, XPATH_PARENTS, from);
    if (take(reader, "."))
        return from;
    Xpath *step = node(reader, XPATH_CHILDREN, from);
    step->wanted = take(reader, "@") ? XML_ATTRIBUTE : XML_ELEMENT;
    if (take(reader, "text()"))
        step->wanted = XML_TEXT;
    else if (take(reader, "node()"))
        step->wanted = XML_DOCUMENT;
    else if (!take(reader, "*"))
        require(reader, *(step->text = take_name(reader)));
    return with_predicates(reader, step);
}

static Xpath *read_steps(Reader *reader, Xpath *path)
{
    while (take(reader, "/")) {
        require(reader, xpath_gives_nodes(path));
        if (cursor_take(&reader->in, '/'))
            path = node(reader, XPATH_DESCENDANTS, path);
        else if (path->kind == XPATH_ROOT && (cursor_done(&reader->in) || at_one_of(reader, ")]|")))
            break;
        path = read_step(reader, path);
    }
    return path;
}

/* NULL, with nothing read, if the cursor is not at a call. */
static Xpath *read_call(Reader *reader)
{
#define FUNCTION_ROW(name, ...) { XPATH_##name, __VA_ARGS__ },
    static const struct {
        XpathKind kind;
        const char *name;
        int least, most;
    } functions[] = { XPATH_FUNCTIONS(FUNCTION_ROW) };
    Cursor start = reader->in;
    const char *name = take_name(reader);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (!g_str_equal(name, functions[i].name) || !take(reader, "("))
            continue;
        Xpath *call = node(reader, functions[i].kind, NULL);
        for (bool more = !at_one_of(reader, ")"); more; more = take(reader, ","))
            PUSH(reader->arena, call->operands, read_expression(reader, 0));
        require(reader, take(reader, ")") && call->operands.len >= functions[i].least &&
                            call->operands.len <= functions[i].most);
        if (!call->operands.len)
            PUSH(reader->arena, call->operands, node(reader, XPATH_SELF, NULL));
        require(reader, call->kind > XPATH_LOCAL_NAME || xpath_gives_nodes(*call->operands.items));
        return call;
    }
    reader->in = start;
    return NULL;
}

static Xpath *read_operand(Reader *reader)
{
    Xpath *path = node(reader, XPATH_SELF, NULL);
    if (take(reader, "-")) {
        *path = (Xpath){ XPATH_DIGITS, .text = "0" };
        path = node(reader, XPATH_SUBTRACT, path);
        PUSH(reader->arena, path->operands, read_expression(reader, UNARY_PRECEDENCE));
    } else if (at_one_of(reader, "'\"")) {
        char quote[] = { *reader->in.at++, '\0' };
        *path = (Xpath){ XPATH_TEXT, .text = take_until(reader, quote) };
        require(reader, take(reader, quote));
    } else if (at_one_of(reader, G_CSET_DIGITS)) {
        size_t length = strspn(reader->in.at, G_CSET_DIGITS ".");
        *path =
            (Xpath){ XPATH_DIGITS, .text = arena_strndup(reader->arena, reader->in.at, length) };
        reader->in.at += length;
    } else if (take(reader, "(")) {
        path = read_expression(reader, 0);
        require(reader, take(reader, ")"));
        if (xpath_gives_nodes(path))
            path = with_predicates(reader, node(reader, XPATH_FILTER, path));
    } else if (at_one_of(reader, "/")) {
        path->kind = XPATH_ROOT;
    } else {
        path = read_call(reader) ?: read_step(reader, path);
    }
    return read_steps(reader, path);
}

/* Operators of the precedence `least` and above. */
static Xpath *read_expression(Reader *reader, int least)
{
#define OPERATOR_ROW(name, ...) { __VA_ARGS__ },
    static const struct {
        const char *token;
        int precedence;
    } operators[] = { XPATH_OPERATORS(OPERATOR_ROW) };
    Xpath *left = read_operand(reader);
    for (XpathKind kind = 0; kind < G_N_ELEMENTS(operators);) {
        if (operators[kind].precedence < least || !take(reader, operators[kind].token)) {
            kind++;
            continue;
        }
        Xpath *right = read_expression(reader, operators[kind].precedence + 1);
        require(reader,
                kind != XPATH_UNION || (xpath_gives_nodes(left) && xpath_gives_nodes(right)));
        left = node(reader, kind, left);
        PUSH(reader->arena, left->operands, right);
        kind = 0;
    }
    return left;
}

void *xpath_compile(Arena *arena, Bytes text, Error *err)
{
    Reader reader = { arena, { text.data, bytes_end(text) } };
    Xpath *path = read_expression(&reader, 0);
    cursor_skip_blanks(&reader.in);
    require(&reader, cursor_done(&reader.in));
    if (!reader.fault)
        return path;
    fail(err, "INVALID_XPATH", NOWHERE, "cannot read the XPath '%s' from '%s' on", text.data,
         reader.fault);
    return error_hint(err,
                      "lochan takes no named axes or prefixes, and only the common functions.");
}
