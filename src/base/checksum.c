#include "base/checksum.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <xxhash.h>

#define MEMBER_START "\"lochanChecksum\":\""

enum { MEMBER_SIZE = sizeof(MEMBER_START "0123456789abcdef\",") - 1, REMEMBERED = 1 << 16 };

uint64_t checksum_of(const void *data, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return checksum_with_avx2(data, size);
#endif
    return XXH3_64bits(data, size);
}

static void print_member(char member[MEMBER_SIZE + 1], const char *rest, size_t size)
{
    snprintf(member, MEMBER_SIZE + 1, MEMBER_START "%016" PRIx64 "\",", checksum_of(rest, size));
}

void checksum_add_member(GString *text, const char *opening)
{
    char member[MEMBER_SIZE + 1];
    size_t at = strlen(opening);
    print_member(member, text->str + at, text->len - at);
    g_string_insert(text, (gssize)at, member);
}

const char *checksum_check_member(const char *text, size_t size, const char *opening)
{
    size_t at = strlen(opening), end = at + MEMBER_SIZE;
    if (memchr(text, '\0', size))
        return NULL;
    if (!g_str_has_prefix(text, opening))
        return text;
    if (!g_str_has_prefix(text + at, MEMBER_START))
        return text + at;
    if (size < end)
        return NULL;
    char member[MEMBER_SIZE + 1];
    print_member(member, text + end, size - end);
    return memcmp(member, text + at, MEMBER_SIZE) == 0 ? text + end : NULL;
}

uint64_t checksum_key(const char *path, int64_t size, int64_t modified, const char *part)
{
    const uint64_t words[] = { checksum_of(path, strlen(path)), size, modified,
                               checksum_of(part, strlen(part)) };
    return checksum_of(words, sizeof words) ?: 1;
}

/* A key takes the place of whichever had its slot, and that one is checked again. */
static _Atomic uint64_t passed[REMEMBERED];

bool checksum_has_passed(uint64_t key)
{
    return passed[key % REMEMBERED] == key;
}

void checksum_note_passed(uint64_t key)
{
    passed[key % REMEMBERED] = key;
}
