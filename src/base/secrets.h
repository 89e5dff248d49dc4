/* base/secrets.h: keeps credentials out of the source text that errors and logs quote. */
#pragma once

/* A copy of the same length, with stars for users' passwords and, if the text mentions Kafka, for
 * the value of each password, JAAS entry and private key; likewise for the credentials of S3.
 * g_free it. */
char *secrets_hide(const char *text);
/* A setting's value, which may be NULL; or stars, if its key is that of a credential for S3. */
const char *secrets_shown_value(const char *key, const char *value);
