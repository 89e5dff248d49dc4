/* base/checksum.h: tells stored bytes that have changed from those that were written. */
#pragma once
#include "base/arena.h"

uint64_t checksum_of(const void *data, size_t size);
uint64_t checksum_with_avx2(const void *data, size_t size); /* which that calls where it can */

/* Gives the JSON object that opens with the last byte of `opening`, which `text` starts with, a
 * first member that holds a checksum of all the text after it. The object must have others. */
void checksum_add_member(GString *text, const char *opening);
/* What follows that member, or NULL if it does not fit. Text without one, which another program
 * has written or laid out anew, passes. */
const char *checksum_check_member(const char *text, size_t size, const char *opening);

/* A process checks a part of a file once, unless the file's size or time changes. */
uint64_t checksum_key(const char *path, int64_t size, int64_t modified, const char *part);
bool checksum_has_passed(uint64_t key);
void checksum_note_passed(uint64_t key);
