/* base/threads.h: one function on several threads. */
#pragma once
#include <glib.h>

/* The caller is one of the `count`. Returns when all have. */
static inline void threads_run(const char *name, int count, GThreadFunc work, void *data)
{
    g_autofree GThread **others = g_new(GThread *, count);
    for (int i = 1; i < count; i++)
        others[i] = g_thread_new(name, work, data);
    work(data);
    for (int i = 1; i < count; i++)
        g_thread_join(others[i]);
}
