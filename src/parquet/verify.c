#include "parquet/verify.h"

#include "base/checksum.h"
#include "base/machine.h"
#include "parquet/reader.h"
#include "parquet/seal.h"

#include <stdatomic.h>

/* A thread is started for each so many bytes of files that have been begun. */
enum { BYTES_PER_THREAD = 32 << 20, MOST_THREADS = 16 };

typedef struct Verifier {
    Names paths;
    const Names *columns;
    atomic_int next_path;
    GMutex lock; /* over the failure */
    Error failure;
} Verifier;

static uint64_t key_of(const char *path, const StoreEntry *file, const char *part)
{
    return checksum_key(path, file->size, file->modified, part);
}

static bool check_column(const ParquetFooter *footer, const StoreReader *file,
                         const StoredColumn *column, Buffer *room, Error *err)
{
    EACH (group, footer->groups) {
        int end = column == &LAST(footer->columns) ? group->leaves.len : column[1].first_leaf;
        for (int leaf = column->first_leaf; leaf < MIN(end, group->leaves.len); leaf++) {
            PageRange pages = group->leaves.items[leaf];
            int64_t size = pages.size + pages.seals_size;
            uint8_t *bytes = buffer_scratch(room, size);
            if (!store_reader_read(file, pages.offset, bytes, size, err))
                return false;
            if (!seal_pages_hold(bytes, pages.size, &(Input){ bytes + pages.size, bytes + size }))
                return parquet_fail_damaged(footer->path, err);
        }
    }
    return true;
}

static bool check_file(const char *path, const StoreEntry *entry, const Names *columns,
                       Buffer *room, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names unchecked = { 0 };
    for (int i = 0; columns && i < columns->len; i++)
        if (!checksum_has_passed(key_of(path, entry, columns->items[i])))
            PUSH(arena, unchecked, columns->items[i]);
    if (columns && !unchecked.len && checksum_has_passed(key_of(path, entry, "")))
        return true;
    const ParquetFooter *footer = parquet_read_footer(arena, path, err);
    const StoreReader *file = NULL;
    if (!footer || (footer->is_sealed && !(file = store_open(arena, path, err))))
        return false;
    for (int i = 0; file && i < (columns ? unchecked.len : footer->columns.len); i++) {
        const StoredColumn *column =
            columns ? parquet_find_column(footer, unchecked.items[i]) : &footer->columns.items[i];
        if (column && !check_column(footer, file, column, room, err))
            return false;
    }
    PUSH(arena, unchecked, "");
    EACH (name, unchecked)
        checksum_note_passed(key_of(path, entry, *name));
    return true;
}

static void *help(void *verifier);

/* `helpers` is NULL in a thread that is one. */
static void check_files(Verifier *verifier, GPtrArray *helpers)
{
    g_auto(Buffer) room = { 0 };
    g_auto(Error) err = { 0 };
    int64_t begun = 0, count = verifier->paths.len;
    for (int i; !err.code && (i = verifier->next_path++) < count;) {
        const char *path = verifier->paths.items[i];
        StoreEntry entry;
        if (!store_stat(path, &entry, &err))
            break;
        if (!checksum_has_passed(key_of(path, &entry, "")))
            begun += entry.size;
        while (helpers && begun / BYTES_PER_THREAD > helpers->len &&
               verifier->next_path + helpers->len < count &&
               helpers->len + 1 < MIN(machine_own().processors, MOST_THREADS))
            g_ptr_array_add(helpers, g_thread_new("verify", help, verifier));
        check_file(path, &entry, verifier->columns, &room, &err);
    }
    if (!err.code)
        return;
    verifier->next_path = count;
    G_MUTEX_AUTO_LOCK(&verifier->lock, locked);
    error_move(&verifier->failure, &err);
}

static void *help(void *verifier)
{
    check_files(verifier, NULL);
    return NULL;
}

bool parquet_verify(Names paths, const Names *columns, Error *err)
{
    Verifier verifier = { paths, columns };
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    check_files(&verifier, helpers);
    for (guint i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
    g_mutex_clear(&verifier.lock);
    if (!verifier.failure.code)
        return true;
    error_move(err, &verifier.failure);
    return parquet_fail_unread(err);
}
