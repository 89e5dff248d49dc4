/* catalog/attempts.h: slows down the guessing of passwords. All ports of a process count together.
 */
#pragma once
#include "catalog/catalog.h"

#define TOO_MANY_ATTEMPTS "TOO_MANY_ATTEMPTS"

/* To sign in. */
typedef struct Attempt {
    const char *address, *user, *way_in;
} Attempt;

/* Comes before the password is looked at, so that a refusal says nothing of it. */
[[nodiscard]] bool attempt_allow(Attempt attempt, Error *err);
/* Counts a wrong password, and records it in the audit log. */
void attempt_note_failure(Catalog *catalog, Attempt attempt);
