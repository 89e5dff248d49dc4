/* store/s3/aws.h: AWS's shared files, and the credentials that they or the machine provide. */
#pragma once
#include "base/error.h"

typedef struct AwsCredentials {
    const char *key, *secret, *token; /* the last may be NULL */
} AwsCredentials;

/* A variable of the environment; NULL if it is empty. */
const char *aws_variable(const char *name);

/* A value of the profile in use, or NULL. `inner` may name one that is nested in it. */
const char *aws_profile_value(Arena *arena, const char *name, const char *inner);

/* From the profile, a web identity, a container, or else, if `may_ask_instance`, the metadata
 * service. They are kept until shortly before they expire. */
[[nodiscard]] bool aws_find_credentials(Arena *arena, bool may_ask_instance, AwsCredentials *found,
                                        Error *err);
/* Makes the next search start afresh. */
void aws_forget_credentials(void);
