/* bind/settings.h: Spark's settings: their defaults, and those that a session may take. */
#pragma once
#include "bind/session.h"

/* The value of a setting that has not been set, or NULL. */
const char *setting_default(const char *key);
/* Refuses one that could change a result, unless lochan behaves so anyway. */
[[nodiscard]] bool setting_check(Arena *arena, const char *key, const char *value, Error *err);
/* Makes a new fork of the server's session that user's. For any but OWNER_USER, it keeps only the
 * settings that say how statements run: the others may be secrets. */
void settings_hand_over(Session *session, const char *user);

/* A setting that is a number of seconds, or `usual` if it is not set; 0 on error. */
int64_t settings_seconds(Options conf, const char *key, int64_t usual, Error *err);
/* Spark's settings that lochan follows at one value, with that value. */
Options settings_fixed(void);
