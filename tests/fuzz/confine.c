/* confine.c: keeps a fuzzer's inputs from the rest of the machine, by Landlock and seccomp. */
#include "fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The build's kernel headers are older than Landlock. */
enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF, RULE_PATH_BENEATH = 1 };
enum { EXECUTE = 1, WRITE_FILE = 2, READ_FILE = 4, READ_FOLDER = 8, ALL_RIGHTS = (1 << 15) - 1 };

typedef struct __attribute__((packed)) PathRule {
    uint64_t rights;
    int32_t descriptor;
} PathRule;

static void allow(int rules, const char *path, uint64_t rights)
{
    PathRule rule = { rights, open(path, O_PATH | O_CLOEXEC) };
    if (rule.descriptor < 0)
        return;
    REQUIRE(syscall(ADD_RULE, rules, RULE_PATH_BENEATH, &rule, 0) == 0);
    close(rule.descriptor);
}

static bool confine_files(void)
{
    static const char *const readable[] = { "/usr", "/proc", "/sys", BUILT_ENVIRONMENT };
    int rules = syscall(CREATE_RULESET, &(uint64_t){ ALL_RIGHTS }, sizeof(uint64_t), 0);
    if (rules < 0)
        return false;
    allow(rules, ".", ALL_RIGHTS & ~EXECUTE);
    allow(rules, "/dev/null", READ_FILE | WRITE_FILE);
    allow(rules, "/dev/urandom", READ_FILE);
    for (size_t i = 0; i < G_N_ELEMENTS(readable); i++)
        allow(rules, readable[i], READ_FILE | READ_FOLDER);
    return syscall(RESTRICT_SELF, rules, 0) == 0 && close(rules) == 0;
}

#define DENY(call)                                                                                 \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

static bool confine_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        DENY(SYS_socket),
        DENY(SYS_connect),
        DENY(SYS_execve),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){ G_N_ELEMENTS(filter), filter }) == 0;
}

bool confine_process(void)
{
    clearenv();
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && confine_files() && confine_calls();
}
