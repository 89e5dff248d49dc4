/* pgwire/callbacks.h: the functions by which a sealed DuckDB learns anything. */
#pragma once
#include "pgwire/directory.h"

typedef struct KnownFact {
    const char *kind, *key, *value;
} KnownFact;

/* DuckDB computes fact() of constants as it plans, so a plan holds only while these do. */
typedef struct Premises {
    Arena *arena;
    VEC(KnownFact) facts;
} Premises;

/* For whom the functions answer. */
typedef struct Asker {
    PgClient *client;
    Directory *directory;
    Premises *premises; /* to add to, or NULL */
} Asker;

/* *asker is read at each call. */
[[nodiscard]] bool callbacks_define(Duck *duck, const Asker *asker, Error *err);
bool premises_hold(const Premises *premises, Directory *directory);
