/* cli/deferred.h: libraries that are loaded when one of their functions is first called.
 * Loading them all takes far longer than a short command does, and most commands need few. So the
 * program defines their functions itself, as jumps, and the linker leaves the libraries out.
 * Callers see no difference. cmake/deferred.cmake writes the list, which is empty but on x86-64. */
#pragma once

/* Their file names, and then NULL. */
extern const char *const deferred_libraries[];

/* For a server, which may have no file descriptor to spare later. */
void deferred_load_all(void);

/* Jumps to the address in the function's slot. While that is 0, it goes to deferred_enter with the
 * slot in r10 and the two names in r11, where no call has an argument. */
#define DEFER(library, function)                                                                   \
    __asm__(".lcomm .L" function ", 8\n"                                                           \
            ".pushsection .text." function ", \"ax\"\n"                                            \
            ".globl " function "\n"                                                                \
            ".hidden " function "\n"                                                               \
            ".type " function ", @function\n" function ":\n"                                       \
            "   mov .L" function "(%rip), %r11\n"                                                  \
            "   test %r11, %r11\n"                                                                 \
            "   jz 1f\n"                                                                           \
            "   jmp *%r11\n"                                                                       \
            "1: lea .L" function "(%rip), %r10\n"                                                  \
            "   lea 2f(%rip), %r11\n"                                                              \
            "   jmp deferred_enter\n"                                                              \
            "2: .asciz \"" library "\", \"" function "\"\n"                                        \
            ".popsection");
