/* pgwire/settings.c: the table of settings, and what each value does to a session. */
#include "pgwire/settings.h"

#include "base/cursor.h"
#include "base/interval.h"
#include "base/number.h"
#include "base/zone.h"
#include "bind/access.h"
#include "bind/settings.h"
#include "pgwire/wire.h"
#include "sql/postgres.h"

enum { MOST_SETTINGS = 200, MOST_SETTING_BYTES = 1000 };

#define SPARK_ZONE "spark.sql.session.timeZone"

/* The value to keep for one that is given; NULL if it is not followed. */
typedef const char *SettingCheck(Arena *arena, const char *value);

typedef struct Setting {
    const char *name, *value;
    SettingCheck *check; /* NULL if it is fixed */
    const char *aliases; /* of a fixed one's value, with spaces between */
    bool is_reported;
} Setting;

static const char *any_value([[maybe_unused]] Arena *arena, const char *value)
{
    return value;
}

static const char *check_time([[maybe_unused]] Arena *arena, const char *value)
{
    return settings_parse_time(value, &(int64_t){ 0 }) ? value : NULL;
}

/* The order of day and month concerns only dates that Spark does not read. */
static const char *check_date_style(Arena *arena, const char *value)
{
    bool is_other =
        strcasestr(value, "sql") || strcasestr(value, "postgres") || strcasestr(value, "german");
    return is_other ? NULL : arena_strdup(arena, "ISO, MDY");
}

/* To PostgreSQL, and so to its drivers, GMT-05:30 is east of Greenwich. */
static const char *check_zone(Arena *arena, const char *value)
{
    if ((g_str_has_prefix(value, "GMT") || g_str_has_prefix(value, "UTC")) &&
        (value[3] == '+' || value[3] == '-'))
        value = arena_printf(arena, "%c%s", value[3] == '+' ? '-' : '+', value + 4);
    else if (g_ascii_isdigit(*value))
        value = arena_printf(arena, "+%s", value);
    else if (name_equal(value, "utc"))
        value = "UTC";
    return zone_find(value, strlen(value)) ? value : NULL;
}

static const char *check_isolation(Arena *arena, const char *value)
{
    Names levels = VEC_OF(arena, Names, "read committed", "read uncommitted", "repeatable read",
                          "serializable");
    return names_find(levels, value) >= 0 ? arena_lower(arena, value) : NULL;
}

static const Setting known[] = {
    { "application_name", "", any_value, .is_reported = true },
    { "client_encoding", "UTF8", NULL, "utf-8 'utf-8' 'utf8' unicode sql_ascii", true },
    { "DateStyle", "ISO, MDY", check_date_style, .is_reported = true },
    { "default_transaction_read_only", "on", NULL, "off true false", true },
    { "in_hot_standby", "off", .is_reported = true },
    { "integer_datetimes", "on", .is_reported = true },
    { "IntervalStyle", "postgres", .is_reported = true },
    { "is_superuser", "off", .is_reported = true },
    { "server_encoding", "UTF8", .is_reported = true },
    { "server_version", POSTGRES_VERSION, .is_reported = true },
    { "session_authorization", "", .is_reported = true },
    { "standard_conforming_strings", "on", NULL, "true", true },
    { "TimeZone", "UTC", check_zone, .is_reported = true },
    { "bytea_output", "hex" },
    { "database", "" },
    { "default_transaction_isolation", "read committed", check_isolation },
    { "lc_collate", "C" },
    { "lc_ctype", "C" },
    { "max_identifier_length", "255" },
    { "max_index_keys", "32" },
    { "role", "none" },
    { "row_security", "on", NULL, "true" },
    { "search_path", "default", any_value },
    { "server_version_num", "140000" },
    { "statement_timeout", "0", check_time },
    { "transaction_isolation", "read committed", check_isolation },
    { "transaction_read_only", "on", NULL, "off true false" },
    /* These can change no result here. */
    { "client_min_messages", "notice", any_value },
    { "default_tablespace", "", any_value },
    { "default_transaction_deferrable", "off", any_value },
    { "enable_seqscan", "on", any_value },
    { "escape_string_warning", "on", any_value },
    { "extra_float_digits", "1", any_value },
    { "geqo", "off", any_value },
    { "idle_in_transaction_session_timeout", "0", any_value },
    { "jit", "off", any_value },
    { "lc_messages", "C", any_value },
    { "lc_monetary", "C", any_value },
    { "lock_timeout", "0", any_value },
    { "synchronous_commit", "on", any_value },
    { "work_mem", "4MB", any_value },
    { 0 },
};

static const Setting *find_known(const char *name)
{
    name = name_equal(name, SPARK_ZONE) ? "TimeZone" : name;
    for (const Setting *setting = known; setting->name; setting++)
        if (name_equal(setting->name, name))
            return setting;
    return NULL;
}

const char *settings_spelling(const char *name)
{
    const Setting *setting = find_known(name);
    return setting ? setting->name : name;
}

static unsigned hash_name(const void *name)
{
    unsigned hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + g_ascii_tolower(*at);
    return hash;
}

static int equal_names(const void *a, const void *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

static void copy_entry(void *name, void *value, void *table)
{
    g_hash_table_insert(table, g_ref_string_acquire(name), g_ref_string_acquire(value));
}

/* Replaces the table with one that differs in that value; NULL removes it. */
static void change(GHashTable **table, const char *name, const char *value)
{
    g_autoptr(GHashTable) old = *table;
    *table = g_hash_table_new_full(hash_name, equal_names, (GDestroyNotify)g_ref_string_release,
                                   (GDestroyNotify)g_ref_string_release);
    if (old)
        g_hash_table_foreach(old, copy_entry, *table);
    if (value)
        g_hash_table_insert(*table, g_ref_string_new(name), g_ref_string_new(value));
    else
        g_hash_table_remove(*table, name);
}

static void share(GHashTable **to, GHashTable *from)
{
    GHashTable *old = *to;
    *to = from ? g_hash_table_ref(from) : NULL;
    if (old)
        g_hash_table_unref(old);
}

static void put(Settings *settings, const char *name, const char *value, bool is_local)
{
    change(&settings->values.now, name, value);
    if (!is_local)
        change(&settings->values.lasting, name, value);
}

void settings_init(Settings *settings, const Session *session, int64_t longest_statement)
{
    *settings = (Settings){ session, longest_statement };
    put(settings, "session_authorization", session->user, false);
    put(settings, "TimeZone", options_get(session->conf, SPARK_ZONE), false);
    settings_adopt_schema(settings, session);
    settings_keep_as_defaults(settings);
}

void settings_clear(Settings *settings)
{
    settings_release(&settings->values);
    share(&settings->defaults, NULL);
    share(&settings->reported, NULL);
}

static const char *value_in(GHashTable *table, const Setting *setting)
{
    return g_hash_table_lookup(table, setting->name) ?: setting->value;
}

const char *settings_get(const Settings *settings, const char *name)
{
    const Setting *setting = find_known(name);
    const char *value = g_hash_table_lookup(settings->values.now, setting ? setting->name : name);
    if (!value && name_equal(name, "transaction_isolation"))
        return settings_get(settings, "default_transaction_isolation");
    if (value || setting)
        return value ?: setting->value;
    const char *usual = setting_default(name); /* the server's other settings may be secret */
    return usual ? options_get(settings->session->conf, name) ?: usual : NULL;
}

Options settings_list(Arena *arena, const Settings *settings)
{
    Options all = { 0 };
    for (const Setting *setting = known; setting->name; setting++)
        PUSH(arena, all,
             (Option){ setting->name, arena_strdup(arena, settings_get(settings, setting->name)) });
    return options_sorted(arena, all);
}

static bool is_sparks(const char *name)
{
    return g_ascii_strncasecmp(name, "spark.", strlen("spark.")) == 0;
}

/* As in PostgreSQL, any name with a dot may be given a value. */
static bool check_dotted(Arena *arena, const Settings *settings, const char *name,
                         const char *value, Error *err)
{
    if (!strchr(name, '.'))
        return fail(err, "SETTING_NOT_FOUND", NOWHERE, "there is no setting %s here", name);
    if (g_ascii_strncasecmp(name, "lochan.", strlen("lochan.")) == 0)
        return access_deny(settings->session, "SET", NULL, err, "%s is set when the server starts",
                           name);
    return !value || !is_sparks(name) ||
           session_set(session_fork(arena, settings->session), name, value, err);
}

/* Under Spark's name, a time zone is written as Spark has it. */
static const char *checked_value(Arena *arena, const Setting *setting, const char *name,
                                 const char *value)
{
    if (name_equal(name, SPARK_ZONE))
        return zone_find(value, strlen(value)) ? value : NULL;
    return setting ? setting->check(arena, value) : value;
}

bool settings_set(Settings *settings, const char *name, const char *value, bool is_local,
                  Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const Setting *setting = find_known(name);
    if (value && (strlen(name) + strlen(value) > MOST_SETTING_BYTES ||
                  g_hash_table_size(settings->values.now) > MOST_SETTINGS))
        return fail(err, "CONNECTION_LIMIT_EXCEEDED", NOWHERE,
                    "a connection can have %d settings of %d bytes", MOST_SETTINGS,
                    MOST_SETTING_BYTES);
    if (!setting && !check_dotted(arena, settings, name, value, err))
        return false;
    if (setting && !setting->check) {
        const char *fixed = settings_get(settings, name);
        return !value || name_equal(value, fixed) ||
               (setting->aliases && is_one_of(value, strlen(value), setting->aliases)) ||
               fail(err, "UNSUPPORTED_FEATURE", NOWHERE, "%s is always %s here", name, fixed);
    }
    const char *kept = value ? checked_value(arena, setting, name, value)
                             : g_hash_table_lookup(settings->defaults, settings_spelling(name));
    if (value && !kept)
        return fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s cannot be '%s' here", name, value);
    put(settings, settings_spelling(name), kept,
        is_local || name_equal(name, "transaction_isolation"));
    return true;
}

void settings_keep_as_defaults(Settings *settings)
{
    share(&settings->defaults, settings->values.now);
}

void settings_reset(Settings *settings)
{
    settings_restore(settings, (SettingValues){ settings->defaults, settings->defaults });
}

SettingValues settings_save(const Settings *settings)
{
    return (SettingValues){ g_hash_table_ref(settings->values.now),
                            g_hash_table_ref(settings->values.lasting) };
}

void settings_restore(Settings *settings, SettingValues saved)
{
    share(&settings->values.now, saved.now);
    share(&settings->values.lasting, saved.lasting);
}

void settings_release(SettingValues *saved)
{
    share(&saved->now, NULL);
    share(&saved->lasting, NULL);
}

void settings_report(Settings *settings, GString *out)
{
    if (settings->reported == settings->values.now)
        return;
    for (const Setting *setting = known; setting->is_reported; setting++) {
        const char *value = value_in(settings->values.now, setting);
        if (settings->reported && g_str_equal(value, value_in(settings->reported, setting)))
            continue;
        size_t start = put_begin(out, 'S');
        put_string(out, setting->name);
        put_string(out, value);
        put_end(out, start);
    }
    share(&settings->reported, settings->values.now);
}

static Names search_path(Arena *arena, const char *text)
{
    Names schemas = { 0 };
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    for (char **part = parts; *part; part++) {
        char *name = arena_lower(arena, g_strstrip(*part));
        name = *name == '"' && name[1] && g_str_has_suffix(name, "\"") ? lexer_unquote(name) : name;
        if (*name && !is_one_of(name, strlen(name), "$user pg_catalog pg_temp"))
            PUSH(arena, schemas, name);
    }
    return schemas;
}

/* The first of the path that the user can see. `public`, where there is none, is `default`. */
static bool choose_schema(Session *session, Names path, Error *err)
{
    bool is_public = !path.len || g_str_equal(path.items[0], "public");
    session->current_schema = is_public ? "default" : path.items[0];
    if (!path.len || (path.len == 1 && !is_public))
        return true;
    const Rights *rights = rights_load(session->arena, session->catalog, session->user, err);
    EACH (schema, path) {
        Names name = VEC_OF(session->arena, Names, session->current_catalog, *schema);
        CatalogEntry *entry;
        if (!rights ||
            !catalog_find(session->arena, session->catalog, ENTRY_SCHEMA, name, &entry, err))
            return false;
        if (entry && rights_show(rights, ENTRY_SCHEMA, name)) {
            session->current_schema = *schema;
            break;
        }
    }
    return true;
}

bool settings_apply(const Settings *settings, Session *session, Error *err)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, settings->values.now);
    for (void *name, *value; g_hash_table_iter_next(&entries, &name, &value);) {
        const char *key = g_str_equal(name, "TimeZone") ? SPARK_ZONE : name;
        if (is_sparks(key) && !session_set(session, key, value, err))
            return false;
    }
    session->current_catalog = arena_strdup(session->arena, settings_get(settings, "database"));
    return choose_schema(session,
                         search_path(session->arena, settings_get(settings, "search_path")), err);
}

void settings_adopt_schema(Settings *settings, const Session *session)
{
    put(settings, "database", session->current_catalog, false);
    put(settings, "search_path", session->current_schema, false);
}

int64_t settings_statement_time(const Settings *settings)
{
    const char *wish = g_hash_table_lookup(settings->values.now, "statement_timeout");
    int64_t micros = 0;
    return wish && settings_parse_time(wish, &micros) && micros
               ? MIN(micros, settings->longest_statement)
               : settings->longest_statement;
}

bool settings_repeat_reads(const Settings *settings)
{
    return !g_str_has_prefix(settings_get(settings, "transaction_isolation"), "read ");
}

bool settings_parse_time(const char *text, int64_t *micros)
{
    const int64_t longest = INT64_C(1) << 50;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) ignored = { 0 };
    if (number_parse_long(text, strlen(text), micros))
        text = arena_printf(arena, "%s ms", text);
    return interval_parse_duration(postgres_interval_units(arena, text), micros, &ignored) &&
           *micros >= 0 && *micros < longest;
}
