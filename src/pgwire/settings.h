/* pgwire/settings.h: what a client can SET and SHOW: PostgreSQL's settings and Spark's. */
#pragma once
#include "bind/session.h"

/* Tables from name to value. They are never changed but replaced, so that a transaction can keep
 * an earlier one by a reference. */
typedef struct SettingValues {
    GHashTable *now;
    GHashTable *lasting; /* without what holds for this transaction only */
} SettingValues;

typedef struct Settings {
    const Session *session;
    int64_t longest_statement;
    SettingValues values;
    GHashTable *defaults, *reported;
} Settings;

void settings_init(Settings *settings, const Session *session, int64_t longest_statement);
void settings_clear(Settings *settings);

/* NULL if there is no such setting. */
const char *settings_get(const Settings *settings, const char *name);
/* As PostgreSQL spells it, or as it is. */
const char *settings_spelling(const char *name);
/* Sorted. */
Options settings_list(Arena *arena, const Settings *settings);
/* A NULL value is the default. Refuses one that could change a result and is not followed. */
[[nodiscard]] bool settings_set(Settings *settings, const char *name, const char *value,
                                bool is_local, Error *err);
void settings_keep_as_defaults(Settings *settings);
void settings_reset(Settings *settings);

SettingValues settings_save(const Settings *settings);
void settings_restore(Settings *settings, SettingValues saved);
void settings_release(SettingValues *saved);

/* A ParameterStatus for each that clients follow and that has changed since the last call. */
void settings_report(Settings *settings, GString *out);

/* Gives a fork its catalog, schema, time zone and Spark's settings. */
[[nodiscard]] bool settings_apply(const Settings *settings, Session *session, Error *err);
/* The other way, after USE. */
void settings_adopt_schema(Settings *settings, const Session *session);
int64_t settings_statement_time(const Settings *settings);
bool settings_repeat_reads(const Settings *settings);

/* 30s or 10min, in microseconds; a bare number is of milliseconds. */
[[nodiscard]] bool settings_parse_time(const char *text, int64_t *micros);
