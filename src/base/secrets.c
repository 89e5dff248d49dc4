/* The text may be SQL, Python or JSON, and need not parse, so this goes by the look of it: a name
 * that tells of a secret, some punctuation, and a value. */
#include "base/secrets.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define SPACE " \t\r\n"

/* The quote that ends the string at `quote`. That one may itself be escaped, in another string. */
static const char *string_end(const char *quote)
{
    bool is_escaped = quote[-1] == '\\';
    const char *at = quote + 1;
    for (; *at; at++)
        if (*at == '\\' && at[1]) {
            if (*++at == *quote && is_escaped)
                break;
        } else if (*at == *quote) {
            if (at[1] != *quote)
                break;
            at++;
        }
    return at;
}

/* `at` is just behind the name. */
static void hide_value(const char *text, const char *at, char *copy)
{
    bool is_bare = *at == '=' && at[1] != '>';
    at += strspn(at, "\\");
    at += *at && strchr("'\"`", *at);
    at += strspn(at, SPACE "=>,:(\\");
    at += *at && strchr("fFrR", *at) && at[1] && strchr("'\"", at[1]);
    if (*at == '\'' || *at == '"') {
        while (at[1] == *at)
            at++;
        memset(copy + (at + 1 - text), '*', string_end(at) - (at + 1));
    } else if (is_bare) {
        memset(copy + (at - text), '*', strcspn(at, SPACE ";'\""));
    }
}

/* What follows a user's name, which may be misspelt in any way, up to the end of a string. */
static void hide_user_clauses(const char *text, const char *at, char *copy)
{
    const char *end = at + strcspn(at, "'\";\n");
    memset(copy + (at - text), '*', end - at);
    if (*end != '\'' && *end != '"')
        return;
    const char *close = MIN(string_end(end), strchrnul(end, '\n'));
    memset(copy + (end + 1 - text), '*', close - (end + 1));
}

static void hide_passwords(const char *text, char *copy)
{
    static const char pattern[] =
        "\\b(create|alter|replace)\\s+user\\s+(if\\s+not\\s+exists\\s+)?(`[^`]*`|[^\\s;]+)\\s*"
        "((with|set)\\s+)?(password\\b\\s*)?|\\bpassword\\s+(?=['\"])";
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        if (g_match_info_fetch_pos(match, 0, NULL, &end))
            hide_user_clauses(text, text + end, copy);
}

static const char *const s3_names[] = { "secret.key",     "access.key", "session.token",
                                        "encryption.key", "access_key", "access_key_id",
                                        "session_token" };

const char *secrets_shown_value(const char *key, const char *value)
{
    for (size_t i = 0; value && i < G_N_ELEMENTS(s3_names); i++)
        if ((strcasestr(key, "s3") || strcasestr(key, "aws")) && strcasestr(key, s3_names[i]))
            return "*********(redacted)";
    return value;
}

/* SET and YAML take a value without quotes, and old URLs have the keys before the bucket. */
static void hide_s3_keys(const char *text, char *copy)
{
    for (size_t i = 0; i < G_N_ELEMENTS(s3_names); i++)
        for (const char *at = text; (at = strcasestr(at, s3_names[i]));) {
            hide_value(text, at += strlen(s3_names[i]), copy);
            const char *value = at + strspn(at, "`'\" \t");
            if (*value != '=' && *value != ':')
                continue;
            value += strspn(value, "=:> \t");
            memset(copy + (value - text), '*', strcspn(value, SPACE ";'\""));
        }
    for (const char *at = text; (at = strstr(at, "s3")); at++) {
        const char *start = at + strspn(at, "s3an");
        if (!g_str_has_prefix(start, "://"))
            continue;
        start += strlen("://");
        size_t length = strcspn(start, SPACE "@'\"`");
        if (start[length] == '@' && start[strcspn(start, ":/")] == ':')
            memset(copy + (start - text), '*', length);
    }
}

char *secrets_hide(const char *text)
{
    static const char *const names[] = { "password", "jaas.config", "keystore.key" };
    char *copy = g_strdup(text);
    if (text && (strcasestr(text, "user") || strcasestr(text, "password")))
        hide_passwords(text, copy);
    if (text && (strcasestr(text, "s3") || strcasestr(text, "aws")))
        hide_s3_keys(text, copy);
    if (!text || !strcasestr(text, "kafka"))
        return copy;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        for (const char *at = text; (at = strcasestr(at, names[i]));)
            hide_value(text, at += strlen(names[i]), copy);
    return copy;
}
