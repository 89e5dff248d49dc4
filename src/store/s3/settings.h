/* store/s3/settings.h: how a bucket is reached. Spark's settings come first, then the environment,
 * then the profile; docs/s3.md lists them. */
#pragma once
#include "base/names.h"
#include "store/s3/aws.h"

typedef struct S3Settings {
    const char *scheme;
    const char *host; /* with any port and path; NULL for AWS's own, which depends on the region */
    const char *region;
    bool path_style;
    const char *authorities;    /* the file of those that TLS trusts, or NULL */
    AwsCredentials credentials; /* NULLs for none */
    int attempts, timeout_millis;
    Names new_object_headers;
} S3Settings;

[[nodiscard]] bool s3_settings(Arena *arena, const char *bucket, S3Settings *settings, Error *err);

/* Whether the text may stand in a host's name, as a bucket's or a region's does. */
bool s3_is_plain_name(const char *text);
