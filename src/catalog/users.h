/* catalog/users.h: who may sign in, and the groups that they are in.
 * Of a password only its SCRAM-SHA-256 secret is kept. Names are in lower case. */
#pragma once
#include "catalog/catalog.h"

/* The group that every user is in. */
#define EVERYONE "account users"

/* 64 random hexadecimal digits. */
char *users_new_token(Arena *arena);
/* The password of OWNER_USER: $LOCHAN_TOKEN, else the lakehouse's own, which is made on first use.
 * *source says which, for people; `source` may be NULL. */
[[nodiscard]] const char *users_owner_token(Arena *arena, const Catalog *catalog,
                                            const char **source, Error *err);

/* Whether that is the user's password now; the owner's is `owner_token`. A password that was
 * right before is checked in microseconds, so this may be called for every request. */
bool users_check_password(Catalog *catalog, const char *owner_token, const char *user,
                          const char *password);

enum { SCRAM_SALT_BYTES = 16, SCRAM_KEY_BYTES = 32 };

/* As RFC 5802 names them. */
typedef struct ScramSecret {
    int iterations;
    uint8_t salt[SCRAM_SALT_BYTES];
    uint8_t stored_key[SCRAM_KEY_BYTES], server_key[SCRAM_KEY_BYTES];
} ScramSecret;

/* A name that is no user's gets a steady secret that no password fits, so the exchange need not
 * show which users exist. */
ScramSecret users_scram_secret(Catalog *catalog, const char *owner_token, const char *user);

typedef enum PrincipalKind { PRINCIPAL_NONE, PRINCIPAL_USER, PRINCIPAL_GROUP } PrincipalKind;

[[nodiscard]] bool users_find(Catalog *catalog, const char *name, PrincipalKind *kind, Error *err);
/* Fails unless it is one of that kind; PRINCIPAL_NONE takes either. */
[[nodiscard]] bool users_require(Catalog *catalog, PrincipalKind kind, const char *name,
                                 Error *err);
/* Sorted. */
[[nodiscard]] bool users_list(Arena *arena, Catalog *catalog, PrincipalKind kind, Names *names,
                              Error *err);
/* The groups that hold a user or group, directly or through other groups; sorted. */
[[nodiscard]] bool users_groups_of(Arena *arena, Catalog *catalog, const char *name, Names *groups,
                                   Error *err);

/* A user without a password cannot sign in. */
[[nodiscard]] bool users_create(Catalog *catalog, PrincipalKind kind, const char *name,
                                const char *password, Error *err);
[[nodiscard]] bool users_set_password(Catalog *catalog, const char *user, const char *password,
                                      Error *err);
/* With its grants and memberships. Refuses one that owns anything. */
[[nodiscard]] bool users_drop(Catalog *catalog, PrincipalKind kind, const char *name, Error *err);
[[nodiscard]] bool users_set_members(Catalog *catalog, const char *group, PrincipalKind kind,
                                     Names members, bool are_members, Error *err);
