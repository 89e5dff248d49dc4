/* base/secrets.h: keeps credentials out of the source text that errors and logs quote. */
#pragma once

/* A copy of the same length, with stars for users' passwords and, if the text mentions Kafka, for
 * the value of each password, JAAS entry and private key. g_free it. */
char *secrets_hide(const char *text);
