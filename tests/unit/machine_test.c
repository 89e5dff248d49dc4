/* The limits of a container, read from a copy of the kernel's files. */
#include "base/machine.h"
#include "store/store.h"

#include <cmocka.h>

static Machine machine_with(const char *const *files)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    const char *root = store_delete_later(arena, OWN(arena, g_dir_make_tmp(NULL, NULL), g_free));
    for (; *files; files += 2)
        assert_true(
            store_replace(store_join(arena, root, files[0]), files[1], strlen(files[1]), &err));
    return machine_find(root);
}

static void the_least_limit_of_all_groups_holds([[maybe_unused]] void **state)
{
    Machine machine = machine_with(
        (const char *[]){ "proc/self/cgroup", "0::/pod/task\n", "sys/fs/cgroup/pod/task/memory.max",
                          "max\n", "sys/fs/cgroup/pod/memory.max", "300000\n",
                          "sys/fs/cgroup/memory.max", "400000\n", "sys/fs/cgroup/pod/task/cpu.max",
                          "max 100000\n", "sys/fs/cgroup/cpu.max", "50000 100000\n", NULL });
    assert_int_equal(machine.memory, 300000);
    assert_int_equal(machine.processors, 1);
}

static void the_first_version_is_read_too([[maybe_unused]] void **state)
{
    Machine machine =
        machine_with((const char *[]){ "sys/fs/cgroup/memory/memory.limit_in_bytes", "500000\n",
                                       "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
                                       "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n", NULL });
    assert_int_equal(machine.memory, 500000);
    assert_int_equal(machine.processors, g_get_num_processors());
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_least_limit_of_all_groups_holds),
                                        cmocka_unit_test(the_first_version_is_read_too) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
