/* fuzz.c: libFuzzer's entry points, for the target that --target=NAME names. The working folder
 * must be a scratch one. */
#include "fuzz.h"

#include "base/json_text.h"
#include "cli/command.h"
#include "duck/duck.h"
#include "exec/exec.h"
#include "sql/parse.h"
#include "store/store.h"

#include <stdio.h>

#define TARGET_FLAG "--target="

static const struct {
    const char *name;
    Target *run;
} targets[] = {
    { "sql", fuzz_sql },         { "json", fuzz_json },       { "csv", fuzz_csv },
    { "delta", fuzz_delta },     { "parquet", fuzz_parquet }, { "postgres", fuzz_postgres },
    { "connect", fuzz_connect },
};

static const char tables[] =
    "CREATE TABLE t (a INT, b STRING, day DATE) PARTITIONED BY (day);"
    "INSERT INTO t VALUES (1, 'x', DATE '2024-01-02'), (2, NULL, NULL);"
    "CREATE TABLE pay AS SELECT 1 id, 'a' who, 1.50 amount, TIMESTAMP '2024-01-02 03:04:05' at;"
    "CREATE TABLE shops AS SELECT 1 id, 'Books' name, array('a') tags, map('k', 1) m,"
    "  named_struct('x', 1, 'y', 'z') s, parse_json('{\"k\": [1]}') v;"
    "CREATE VIEW paid AS SELECT who, sum(amount) total FROM pay GROUP BY who;"
    "CREATE FUNCTION twice(n INT) RETURNS INT RETURN n * 2;"
    "CREATE USER guest PASSWORD 'correct horse';"
    "GRANT USE CATALOG, USE SCHEMA, SELECT, EXECUTE ON CATALOG main TO guest";

static Target *target;
static char *scratch;
static Arena *lasting;
static Session *owner;

const char *fuzz_path(Arena *arena, const char *name)
{
    return store_join(arena, scratch, name);
}

const char *fuzz_write(Arena *arena, const char *name, Bytes content)
{
    const char *path = fuzz_path(arena, name);
    g_auto(Error) err = { 0 };
    REQUIRE(store_delete(path, &err) &&
            store_overwrite(path, content.data, content.length, false, &err));
    return path;
}

uint8_t fuzz_take_byte(Bytes *input)
{
    if (!input->length)
        return 0;
    input->length--;
    return *input->data++;
}

Bytes fuzz_take_until(Bytes *input, const char *marker)
{
    const char *found = bytes_find(*input, (Bytes){ marker, strlen(marker) });
    Bytes taken = found ? bytes_between(input->data, found) : *input;
    *input = bytes_between(found ? found + strlen(marker) : bytes_end(*input), bytes_end(*input));
    return taken;
}

void fuzz_read_column(const Column *column, int64_t rows)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t row = 0; row < rows; row++)
        json_append_value(g_string_truncate(text, 0), column, row, &(JsonStyle){ 0 });
}

static bool take_schema([[maybe_unused]] void *data, [[maybe_unused]] const Type *schema,
                        [[maybe_unused]] Error *err)
{
    return true;
}

static bool take_rows([[maybe_unused]] void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    for (int i = 0; i < batch->width; i++)
        fuzz_read_column(&batch->columns[i], batch->rows);
    return true;
}

const ResultSink fuzz_sink = { take_schema, take_rows };

static bool make_lakehouse(Error *err)
{
    lasting = arena_new();
    g_setenv("LOCHAN_HOME", fuzz_path(lasting, "home"), true);
    if (!(owner = session_open(lasting, exec_collect, err)) ||
        !duck_set_threads(owner->duck, 1, err))
        return false;
    Script *script = script_open(lasting, NULL, tables);
    StatementHooks hooks = command_statement_hooks();
    Statement *statement;
    while (script_next(script, (Options){ 0 }, &statement, err) && statement)
        if (!statement_run(owner, statement, &hooks, &fuzz_sink, err))
            return false;
    return !err->code;
}

Session *fuzz_session(Arena *arena)
{
    g_auto(Error) err = { 0 };
    if (!owner && !make_lakehouse(&err))
        g_error("%s", error_text(arena, &err));
    Session *session = session_fork(arena, owner);
    session->user = "guest";
    session->read_only = true;
    return session;
}

static void drop_notice([[maybe_unused]] void *data, [[maybe_unused]] const char *text)
{
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (size_t i = 0; *argc > 1 && i < G_N_ELEMENTS(targets); i++)
        if (g_str_has_prefix((*argv)[1], TARGET_FLAG) &&
            g_str_equal((*argv)[1] + strlen(TARGET_FLAG), targets[i].name))
            target = targets[i].run;
    if (!target) {
        fputs("the first argument must be " TARGET_FLAG "NAME\n", stderr);
        exit(2);
    }
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    notice_set_handler(drop_notice, NULL);
    store_forgo_durability();
    scratch = g_canonicalize_filename("scratch", NULL);
    g_auto(Error) err = { 0 };
    REQUIRE(store_delete_tree(scratch, &err) && store_make_folder(scratch, &err));
#ifdef LOCHAN_FUZZ
    REQUIRE(confine_process());
#endif
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    target(arena, (Bytes){ (const char *)data, size }, &err);
    if (err.code)
        error_text(arena, &err);
    return 0;
}

#ifdef LOCHAN_FUZZ
/* Puts a number at the edge of some type in place of a run of digits. */
static size_t mutate_number(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static const char *const numbers[] = {
        "-1",
        "0",
        "2147483647",
        "-2147483648",
        "4294967296",
        "9223372036854775807",
        "-9223372036854775808",
        "99999999999999999999999999999999999999",
        "1e308",
        "1e-400",
    };
    const char *number = numbers[seed % G_N_ELEMENTS(numbers)];
    size_t from = size ? seed / G_N_ELEMENTS(numbers) % size : 0, length = strlen(number);
    while (from < size && !g_ascii_isdigit(data[from]))
        from++;
    size_t to = from;
    while (to < size && g_ascii_isdigit(data[to]))
        to++;
    if (from == to || size + length > room)
        return 0;
    memmove(data + from + length, data + to, size - to);
    memcpy(data + from, number, length);
    return size + length - (to - from);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    enum { SELDOM = 8 };
    size_t made = 0;
    if (target == fuzz_connect && seed % SELDOM)
        made = mutate_call(data, size, room, seed);
    else if (seed % SELDOM == 0)
        made = mutate_number(data, size, room, seed / SELDOM);
    return made ?: LLVMFuzzerMutate(data, size, room);
}
#else
size_t LLVMFuzzerMutate([[maybe_unused]] uint8_t *data, size_t size, [[maybe_unused]] size_t room)
{
    return size;
}

/* Without libFuzzer, runs the files that follow the flag. */
int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 2; i < argc; i++) {
        g_autofree char *input = NULL;
        size_t size;
        REQUIRE(g_file_get_contents(argv[i], &input, &size, NULL));
        puts(argv[i]);
        fflush(stdout);
        LLVMFuzzerTestOneInput((const uint8_t *)input, size);
    }
    arena_free(lasting);
    return 0;
}
#endif
