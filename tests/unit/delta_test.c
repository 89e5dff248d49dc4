/* Races and table features that the command line cannot stage at will. */
#include "delta/deletion_vector.h"
#include "delta/schema.h"
#include "delta/transaction.h"
#include "duck/duck.h"
#include "store/store.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Arena *arena;
static Error err;
/* At version 0, with the files a and b. */
static DeltaSnapshot *table;

static const DeltaFile *new_file(const char *path)
{
    return NEW(arena, DeltaFile, .path = path, .size = 1, .data_change = true, .rows = 10,
               .has_arrival = true, .arrival_min = 100, .arrival_max = 109);
}

static DeltaSnapshot *create(const DeltaSnapshot *absent)
{
    DeltaTransaction *change = delta_begin(arena, absent, "CREATE TABLE");
    const Type *schema = type_struct(arena, VEC_OF(arena, Fields, { "id", type_of(T_LONG) }));
    assert_true(delta_set_metadata(change, (DeltaMetadata){ .schema = schema }, &err));
    change->adds = VEC_OF(arena, DeltaFiles, new_file("a"), new_file("b"));
    return delta_commit(change, &err);
}

static int set_up([[maybe_unused]] void **state)
{
    arena = arena_new();
    const char *folder = arena_own(arena, g_dir_make_tmp("lochan-XXXXXX", NULL), g_free);
    table = create(delta_absent(arena, duck_new(arena, folder), folder));
    return !table;
}

static int tear_down([[maybe_unused]] void **state)
{
    bool deleted = store_delete_tree(table->location, &err);
    error_clear(&err);
    arena_free(arena);
    return !deleted;
}

typedef enum Change {
    APPEND_ROWS,
    READ_AND_APPEND,
    DELETE_A,
    DELETE_B,
    COMPACT_A,
    STREAM,
    ALTER
} Change;

static DeltaSnapshot *commit(const DeltaSnapshot *base, Change kind)
{
    DeltaTransaction *change = delta_begin(arena, base, "WRITE");
    change->read_table = kind == READ_AND_APPEND;
    change->compaction = kind == COMPACT_A;
    if (kind == DELETE_A || kind == DELETE_B || kind == COMPACT_A)
        PUSH(arena, change->removes, base->files.items[kind == DELETE_B]);
    else if (kind != ALTER)
        PUSH(arena, change->adds, new_file(store_unique_name(arena)));
    if (kind == STREAM)
        PUSH(arena, change->txns, (DeltaTxn){ "flow", base->version });
    DeltaMetadata metadata = base->metadata;
    metadata.description = store_unique_name(arena);
    assert_true(kind != ALTER || delta_set_metadata(change, metadata, &err));
    return delta_commit(change, &err);
}

static void test_the_loser_of_a_race_passes_or_names_the_conflict(void **state)
{
    static const struct {
        Change winner, loser;
        const char *conflict;
    } races[] = {
        { APPEND_ROWS, APPEND_ROWS },
        { DELETE_A, APPEND_ROWS },
        { APPEND_ROWS, COMPACT_A },
        { APPEND_ROWS, ALTER },
        { COMPACT_A, READ_AND_APPEND },
        { COMPACT_A, DELETE_B },
        { APPEND_ROWS, READ_AND_APPEND },
        { APPEND_ROWS, DELETE_A },
        { READ_AND_APPEND, READ_AND_APPEND, "DELTA_CONCURRENT_APPEND" },
        { READ_AND_APPEND, DELETE_A, "DELTA_CONCURRENT_APPEND" },
        { DELETE_A, DELETE_A, "DELTA_CONCURRENT_DELETE_DELETE" },
        { COMPACT_A, DELETE_A, "DELTA_CONCURRENT_DELETE_DELETE" },
        { DELETE_A, COMPACT_A, "DELTA_CONCURRENT_DELETE_DELETE" },
        { DELETE_A, DELETE_B, "DELTA_CONCURRENT_DELETE_READ" },
        { STREAM, STREAM, "DELTA_CONCURRENT_TRANSACTION" },
        { ALTER, APPEND_ROWS, "DELTA_METADATA_CHANGED" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(races); i++) {
        assert_non_null(commit(table, races[i].winner));
        const DeltaSnapshot *after = commit(table, races[i].loser);
        assert_string_equal(after ? "" : err.code, races[i].conflict ? races[i].conflict : "");
        assert_int_equal(delta_is_conflict(&err), !after);
        const DeltaSnapshot *stored = delta_open(arena, table->duck, table->location, &err);
        assert_int_equal(stored->version, after ? 2 : 1);
        assert_true(!after || after->files.len == stored->files.len);
        assert_int_equal(tear_down(state) + set_up(state), 0);
    }
}

static void test_only_one_creates_a_table([[maybe_unused]] void **state)
{
    assert_null(create(delta_absent(arena, table->duck, table->location)));
    assert_string_equal(err.code, "DELTA_PROTOCOL_CHANGED");
}

static void test_a_write_does_not_outlive_its_table([[maybe_unused]] void **state)
{
    assert_true(store_delete_tree(table->location, &err));
    assert_null(commit(table, APPEND_ROWS));
    assert_string_equal(err.code, "DELTA_METADATA_CHANGED");
}

static void test_the_later_of_two_appends_arrives_later([[maybe_unused]] void **state)
{
    table->files.len = 0; /* so that the appended rows are numbered above all of the base's */
    for (int i = 0; i < 2; i++)
        assert_non_null(commit(table, APPEND_ROWS));
    const DeltaFile *later = LAST(delta_open(arena, table->duck, table->location, &err)->files);
    assert_int_equal(later->arrival_min, 110);
    assert_int_equal(later->arrival_shift, 10);
}

static void test_a_checkpoint_keeps_the_whole_state([[maybe_unused]] void **state)
{
    roaring64_bitmap_t *rows[] = { OWN(arena, roaring64_bitmap_from(1), roaring64_bitmap_free),
                                   OWN(arena, roaring64_bitmap_from_range(7, 1 << 20, 3),
                                       roaring64_bitmap_free) };
    DeletionVector vectors[2];
    assert_true(deletion_vectors_write(arena, table, rows, 2, vectors, &err));
    DeltaTransaction *change = delta_begin(arena, table, "DELETE");
    DeltaFile thinned = *table->files.items[0];
    thinned.deleted = &vectors[1];
    PUSH(arena, change->removes, table->files.items[0]);
    PUSH(arena, change->adds, &thinned);
    DeltaSnapshot *latest = delta_commit(change, &err);
    while (latest->version < 10)
        latest = commit(latest, STREAM);

    /* From the JSON copy first, and then from Parquet. */
    for (int source = 0; source < 2; source++) {
        const DeltaSnapshot *read = delta_open(arena, table->duck, table->location, &err);
        assert_int_equal(read->checkpoint_version, 10);
        assert_int_equal(read->files.len, 11);
        assert_int_equal(read->tombstones.len + (read->unread_tombstones != NULL), 1);
        assert_int_equal(delta_txn_version(read, "flow"), 9);
        assert_int_equal(delta_next_arrival(read), 110);
        assert_string_equal(read->metadata.id, table->metadata.id);
        assert_true(roaring64_bitmap_equals(
            deletion_vector_read(arena, read, read->files.items[1]->deleted, &err), rows[1]));
        const char *copy = store_join(arena, table->location, "_delta_log/.lochan_checkpoint");
        assert_true(store_exists(copy) && store_replace(copy, "{", 1, &err));
    }
}

static void test_every_type_survives_json([[maybe_unused]] void **state)
{
    Fields fields = { 0 };
    for (TypeKind kind = T_VOID; kind < T_ARRAY; kind++) {
        const Type *type = type_map(arena, type_of(T_STRING), type_array(arena, type_of(kind)));
        PUSH(arena, fields, (Field){ arena_printf(arena, "\"%d\"", kind), type, kind % 2, "é\n" });
    }
    const Type *schema = type_struct(arena, fields);
    const char *json = delta_schema_to_json(arena, schema);
    const Type *read = delta_schema_from_json(arena, json, &err);
    assert_true(read && type_equal(read, schema));
    assert_string_equal(delta_schema_to_json(arena, read), json);
}

static void test_a_lock_names_its_holder([[maybe_unused]] void **state)
{
    const char *path = store_join(arena, table->location, "locks/one");
    Arena *holder = arena_new();
    assert_true(store_lock(holder, path, &err));
    assert_false(store_lock(arena, path, &err));
    assert_true(g_str_has_prefix(err.message, arena_printf(arena, "process %d on", getpid())));
    arena_free(holder);
    assert_true(store_lock(arena, path, &err));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_loser_of_a_race_passes_or_names_the_conflict),
        TEST(test_only_one_creates_a_table),
        TEST(test_a_write_does_not_outlive_its_table),
        TEST(test_the_later_of_two_appends_arrives_later),
        TEST(test_a_checkpoint_keeps_the_whole_state),
        TEST(test_every_type_survives_json),
        TEST(test_a_lock_names_its_holder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
