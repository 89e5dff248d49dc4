/* A container's limits are those of its control group, and of every group above it. */
#include "base/machine.h"

#include <unistd.h>

/* The file's first number, or 0 for "max", for -1 and for no file. *second may follow it. */
static int64_t read_number(const char *folder, const char *name, int64_t *second)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    char *rest;
    int64_t first = g_ascii_strtoll(text, &rest, 10);
    if (second)
        *second = g_ascii_strtoll(rest, NULL, 10);
    return MAX(first, 0);
}

static void limit(Machine *machine, int64_t memory, int64_t quota, int64_t period)
{
    if (memory)
        machine->memory = MIN(machine->memory, memory);
    if (quota && period > 0)
        machine->processors = MIN(machine->processors, (quota + period - 1) / period);
}

Machine machine_find(const char *root)
{
    Machine machine = { g_get_num_processors(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) };
    g_autofree char *groups = g_build_filename(root, "sys/fs/cgroup", NULL);
    limit(&machine, read_number(groups, "memory/memory.limit_in_bytes", NULL),
          read_number(groups, "cpu/cpu.cfs_quota_us", NULL),
          read_number(groups, "cpu/cpu.cfs_period_us", NULL));

    /* In the second version of control groups, the line `0::PATH` names ours. */
    g_autofree char *list = g_build_filename(root, "proc/self/cgroup", NULL), *text = NULL;
    char *path = g_file_get_contents(list, &text, NULL, NULL) ? strstr(text, "0::/") : NULL;
    for (char *end = path ? strchrnul(path += strlen("0::"), '\n') : NULL; end;
         end = strrchr(path, '/')) {
        *end = '\0';
        g_autofree char *group = g_build_filename(groups, path, NULL);
        int64_t period = 0, quota = read_number(group, "cpu.max", &period);
        limit(&machine, read_number(group, "memory.max", NULL), quota, period);
    }
    return machine;
}

Machine machine_own(void)
{
    static Machine machine;
    static gsize is_found;
    if (g_once_init_enter(&is_found)) {
        machine = machine_find("/");
        g_once_init_leave(&is_found, true);
    }
    return machine;
}
