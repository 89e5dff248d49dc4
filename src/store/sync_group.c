/* A pool of threads waits for the disk, while the writers go on to their next files. */
#include "store/sync_group.h"

#include <unistd.h>

#include <glib/gstdio.h>

enum { THREADS = 32 }; /* and as many open files */

struct SyncGroup {
    const char *root;
    GThreadPool *pool;

    GMutex lock; /* over the rest */
    GCond one_done;
    int waiting;
    GHashTable *folders;
    Error failure;
};

typedef struct Job {
    int file;                               /* -1 for a folder */
    bool (*finish)(void *data, Error *err); /* if set, in place of the file */
    void *data;
    char *path;
} Job;

static void run_job(void *handle, void *data)
{
    g_autofree Job *job = handle;
    g_autofree char *path = job->path;
    SyncGroup *group = data;
    g_auto(Error) err = { 0 };
    bool synced = job->finish     ? job->finish(job->data, &err)
                  : job->file < 0 ? store_sync_folder(path, &err)
                                  : ((!store_is_durable() || fdatasync(job->file) == 0) &&
                                     g_clear_fd(&job->file, NULL)) ||
                                        fail_errno(&err, "write", path);
    g_clear_fd(&job->file, NULL);
    G_MUTEX_AUTO_LOCK(&group->lock, locked);
    if (!synced && !group->failure.code)
        error_move(&group->failure, &err);
    group->waiting--;
    g_cond_signal(&group->one_done);
}

static void start_job(SyncGroup *group, const char *path, Job wanted)
{
    wanted.path = g_strdup(path);
    Job *job = g_memdup2(&wanted, sizeof wanted);
    G_MUTEX_AUTO_LOCK(&group->lock, locked);
    while ((job->file >= 0 || job->finish) && group->waiting >= THREADS)
        g_cond_wait(&group->one_done, &group->lock);
    group->waiting++;
    g_thread_pool_push(group->pool, job, NULL);
}

static void await_jobs(SyncGroup *group)
{
    if (group->pool)
        g_thread_pool_free(g_steal_pointer(&group->pool), false, true);
}

static void release_group(SyncGroup *group)
{
    await_jobs(group);
    g_hash_table_unref(group->folders);
    error_clear(&group->failure);
    g_cond_clear(&group->one_done);
    g_mutex_clear(&group->lock);
}

SyncGroup *sync_group_new(Arena *arena, const char *root)
{
    SyncGroup *group = NEW(arena, SyncGroup, root,
                           .folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
    group->pool = g_thread_pool_new(run_job, group, THREADS, false, NULL);
    g_mutex_init(&group->lock);
    g_cond_init(&group->one_done);
    return OWN(arena, group, release_group);
}

bool sync_group_make_folders(SyncGroup *group, const char *path, Error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return store_make_folder(group->root, err) &&
           (g_mkdir_with_parents(folder, 0777) == 0 || fail_errno(err, "make the folder", folder));
}

void sync_group_add(SyncGroup *group, const char *path, int file)
{
    start_job(group, path, (Job){ file });
    G_MUTEX_AUTO_LOCK(&group->lock, locked);
    for (const char *end = path + strlen(group->root) - 1; (end = strchr(end, '/')); end++)
        g_hash_table_add(group->folders, g_strndup(path, MAX(end - path, 1)));
}

void sync_group_run(SyncGroup *group, bool (*finish)(void *file, Error *err), void *file)
{
    start_job(group, "", (Job){ -1, finish, file });
}

bool sync_group_finish(SyncGroup *group, Error *err)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, group->folders);
    for (void *folder; g_hash_table_iter_next(&each, &folder, NULL);)
        start_job(group, folder, (Job){ -1 });
    await_jobs(group);
    if (!group->failure.code)
        return true;
    error_move(err, &group->failure);
    return false;
}
