/* cli/deferred.c: the first call of a function whose library is loaded on first use. */
#include "cli/deferred.h"

#include "cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The caller expects no failure. Ending here is as safe as a kill. */
static void *require(void *found)
{
    if (found)
        return found;
    fprintf(stderr,
            "error: [LIBRARY_NOT_LOADED] %s\n"
            "  hint: Check the limits on memory and open files, or install lochan again.\n",
            dlerror());
    _exit(EXIT_FAILED);
}

/* DuckDB loads twice as fast if its many references to itself are first sought in itself. That
 * would pass over a library that was preloaded to stand in for others, such as an allocator. */
static void *load(const char *library)
{
    bool looks_inward = g_str_has_prefix(library, "libduckdb") && !g_getenv("LD_PRELOAD") &&
                        access("/etc/ld.so.preload", F_OK) != 0;
    return require(dlopen(library, RTLD_LAZY | (looks_inward ? RTLD_DEEPBIND : 0)));
}

void deferred_load_all(void)
{
    for (const char *const *library = deferred_libraries; *library; library++)
        load(*library);
}

#ifdef __x86_64__
/* `names` are those of the library and of the function, one after the other. */
__attribute__((used)) static void *deferred_find(void **slot, const char *names)
{
    int saved = errno;
    void *function = require(dlsym(load(names), strchr(names, '\0') + 1));
    g_atomic_pointer_set(slot, function);
    errno = saved;
    return function;
}

/* Keeps the registers that hold the call's arguments, and in rax the count of a variadic one. */
__asm__(".pushsection .text\n"
        ".globl deferred_enter\n"
        ".hidden deferred_enter\n"
        "deferred_enter:\n"
        ".irp name, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "   push %\\name\n"
        ".endr\n"
        "   sub $128, %rsp\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "   movups %xmm\\n, 16 * \\n(%rsp)\n"
        ".endr\n"
        "   mov %r10, %rdi\n"
        "   mov %r11, %rsi\n"
        "   call deferred_find\n"
        "   mov %rax, %r11\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "   movups 16 * \\n(%rsp), %xmm\\n\n"
        ".endr\n"
        "   add $128, %rsp\n"
        ".irp name, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "   pop %\\name\n"
        ".endr\n"
        "   jmp *%r11\n"
        ".popsection");
#endif
