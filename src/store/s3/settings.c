#include "store/s3/settings.h"

#include "base/number.h"
#include "store/remote.h"

#define SPARK_PREFIX "spark.hadoop."
#define HADOOP_PREFIX "fs.s3a."
#define USUAL_CACHE_BYTES (INT64_C(4) << 30)

enum { USUAL_ATTEMPTS = 10, MOST_ATTEMPTS = 1000, USUAL_TIMEOUT_MILLIS = 30000 };

static GMutex lock;
static GHashTable *given; /* by key in lower case, without SPARK_PREFIX */

static const char *skip_prefix(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

bool store_is_setting(const char *key)
{
    const char *own = skip_prefix(key, SPARK_PREFIX);
    return skip_prefix(own, HADOOP_PREFIX) != own || name_equal(key, STORE_CACHE_SETTING);
}

void store_configure(const char *key, const char *value)
{
    if (!store_is_setting(key))
        return;
    G_MUTEX_AUTO_LOCK(&lock, locked);
    given = given ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(given, g_ascii_strdown(skip_prefix(key, SPARK_PREFIX), -1),
                        value ? g_strstrip(g_strdup(value)) : NULL);
}

static const char *look_up(Arena *arena, const char *key)
{
    G_MUTEX_AUTO_LOCK(&lock, locked);
    const char *value = given ? g_hash_table_lookup(given, key) : NULL;
    return value && *value ? arena_strdup(arena, value) : NULL;
}

int64_t store_cache_limit(void)
{
    g_autoptr(Arena) arena = arena_new();
    const char *size = look_up(arena, STORE_CACHE_SETTING);
    return size ? number_parse_size(size) : USUAL_CACHE_BYTES;
}

typedef struct Reader {
    Arena *arena;
    const char *bucket;
    Error *err;
} Reader;

static const char *for_bucket(const Reader *in, const char *name)
{
    const char *key = arena_printf(in->arena, HADOOP_PREFIX "bucket.%s.%s", in->bucket, name);
    return look_up(in->arena, arena_lower(in->arena, key));
}

static const char *setting(const Reader *in, const char *name)
{
    return for_bucket(in, name)
               ?: look_up(in->arena, arena_printf(in->arena, HADOOP_PREFIX "%s", name));
}

static bool is_made_of(const char *text, const char *punctuation)
{
    for (const char *c = text; *c; c++)
        if (!g_ascii_isalnum(*c) && !strchr(punctuation, *c))
            return false;
    return *text;
}

bool s3_is_plain_name(const char *text)
{
    return g_ascii_isalnum(*text) && is_made_of(text, "-._");
}

/* The value is left out, since it may hold a secret. */
static bool fail_value(const Reader *in, const char *what, const char *wanted)
{
    return fail(in->err, "INVALID_CONF_VALUE", NOWHERE, "%s must be %s", what, wanted);
}

static bool is_amazon(const S3Settings *settings)
{
    return !settings->host || strstr(settings->host, ".amazonaws.com");
}

static bool read_endpoint(const Reader *in, S3Settings *settings)
{
    Arena *arena = in->arena;
    const char *url = setting(in, "endpoint") ?: aws_variable("AWS_ENDPOINT_URL_S3");
    url = url ?: aws_variable("AWS_ENDPOINT_URL") ?: aws_profile_value(arena, "endpoint_url", NULL);
    bool is_plain = name_equal(setting(in, "connection.ssl.enabled") ?: "", "false");
    settings->scheme = is_plain ? "http" : "https";
    if (!url)
        return true;
    const char *divide = strstr(url, "://");
    if (divide)
        settings->scheme = arena_lower(arena, arena_strndup(arena, url, divide - url));
    char *host = arena_strdup(arena, divide ? divide + strlen("://") : url);
    while (g_str_has_suffix(host, "/"))
        *strrchr(host, '/') = '\0';
    if (!is_made_of(host, "-._:/[]") ||
        !(g_str_equal(settings->scheme, "http") || g_str_equal(settings->scheme, "https")))
        return fail_value(in, "the endpoint for S3", "a URL such as https://host:9000");
    /* The global name serves only one region. */
    settings->host = g_str_equal(host, "s3.amazonaws.com") ? NULL : host;
    return true;
}

static bool read_address(const Reader *in, S3Settings *settings)
{
    Arena *arena = in->arena;
    if (!read_endpoint(in, settings))
        return false;
    const char *region = setting(in, "endpoint.region") ?: aws_variable("AWS_REGION");
    region = region ?: aws_variable("AWS_DEFAULT_REGION");
    settings->region = region ?: aws_profile_value(arena, "region", NULL) ?: "us-east-1";
    settings->authorities = aws_variable("AWS_CA_BUNDLE");
    if (!settings->authorities)
        settings->authorities =
            aws_profile_value(arena, "ca_bundle", NULL) ?: aws_variable("SSL_CERT_FILE");
    const char *style = setting(in, "path.style.access");
    style = style ?: aws_profile_value(arena, "s3", "addressing_style") ?: "auto";
    bool by_host = name_equal(style, "auto")
                       ? is_amazon(settings)
                       : name_equal(style, "false") || name_equal(style, "virtual");
    /* No certificate covers a bucket with a dot, and an address has no names below it. */
    const char *host = settings->host ?: "";
    g_autofree char *name = g_strndup(host, strcspn(host, ":/"));
    settings->path_style = !by_host || strpbrk(in->bucket, "._" G_CSET_A_2_Z) || *name == '[' ||
                           g_hostname_is_ip_address(name);
    return s3_is_plain_name(settings->region) ||
           fail_value(in, "the region for S3", "a name such as eu-west-2");
}

/* A key, its secret and its token all come from one place. */
static bool read_credentials(const Reader *in, S3Settings *settings)
{
    AwsCredentials *found = &settings->credentials;
    const char *providers = setting(in, "aws.credentials.provider") ?: "";
    const char *anonymous = strstr(providers, "Anonymous");
    if (anonymous && !memchr(providers, ',', anonymous - providers))
        return true;
    typeof(setting) *get = for_bucket(in, "access.key") ? for_bucket : setting;
    *found =
        (AwsCredentials){ get(in, "access.key"), get(in, "secret.key"), get(in, "session.token") };
    if (!found->key != !found->secret)
        return fail_value(in, "fs.s3a.access.key and fs.s3a.secret.key", "given together");
    if (!found->key)
        *found = (AwsCredentials){ aws_variable("AWS_ACCESS_KEY_ID"),
                                   aws_variable("AWS_SECRET_ACCESS_KEY"),
                                   aws_variable("AWS_SESSION_TOKEN") };
    if (!found->key != !found->secret)
        return fail_value(in, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", "given together");
    /* An instance's role means nothing to another maker's store. */
    if (!found->key && !aws_find_credentials(in->arena, is_amazon(settings), found, in->err))
        return false;
    return (!strpbrk(found->key, "\r\n") && !strpbrk(found->token ?: "", "\r\n")) ||
           fail_value(in, "an access key or a session token", "one line");
}

static bool read_patience(const Reader *in, S3Settings *settings)
{
    const char *attempts = setting(in, "attempts.maximum") ?: aws_variable("AWS_MAX_ATTEMPTS");
    attempts = attempts ?: aws_profile_value(in->arena, "max_attempts", NULL);
    guint64 count = USUAL_ATTEMPTS;
    if (attempts && !g_ascii_string_to_unsigned(attempts, 10, 0, MOST_ATTEMPTS, &count, NULL))
        return fail_value(in, "the most attempts for S3", "a number up to 1000");
    settings->attempts = MAX(count, 1);
    const char *timeout = setting(in, "connection.timeout");
    char *unit = "";
    int64_t millis = timeout ? g_ascii_strtoll(timeout, &unit, 10) : USUAL_TIMEOUT_MILLIS;
    int scale = g_str_equal(unit, "m")              ? 60000
                : g_str_equal(unit, "s")            ? 1000
                : g_str_equal(unit, "ms") || !*unit ? 1
                                                    : 0;
    if (!scale || millis < 1 || millis > INT_MAX / scale)
        return fail_value(in, HADOOP_PREFIX "connection.timeout", "a time such as 30s");
    settings->timeout_millis = millis * scale;
    return true;
}

static bool add_header(const Reader *in, S3Settings *settings, const char *name, const char *value)
{
    if (value)
        PUSH(in->arena, settings->new_object_headers,
             arena_printf(in->arena, "x-amz-%s: %s", name, value));
    return !value || is_made_of(value, "-_:/") ||
           fail_value(in, "an encryption key or an ACL for S3", "a name or an ARN");
}

/* BucketOwnerFullControl is bucket-owner-full-control. */
static const char *with_hyphens(Arena *arena, const char *name)
{
    GString *text = arena_string(arena);
    for (const char *c = name; c && *c; c++)
        g_string_append_printf(text, "%s%c", c != name && g_ascii_isupper(*c) ? "-" : "",
                               g_ascii_tolower(*c));
    return name ? text->str : NULL;
}

static bool read_protection(const Reader *in, S3Settings *settings)
{
    static Option algorithms[] = { { "AES256", "AES256" },
                                   { "SSE-KMS", "aws:kms" },
                                   { "DSSE-KMS", "aws:kms:dsse" } };
    const char *wanted =
        setting(in, "encryption.algorithm") ?: setting(in, "server-side-encryption-algorithm");
    const char *algorithm =
        wanted ? options_get((Options){ algorithms, G_N_ELEMENTS(algorithms) }, wanted) : NULL;
    if (wanted && !algorithm)
        return fail_unsupported(in->err, NOWHERE,
                                "encryption in S3 other than AES256, SSE-KMS and DSSE-KMS");
    const char *key = setting(in, "encryption.key") ?: setting(in, "server-side-encryption.key");
    return add_header(in, settings, "server-side-encryption", algorithm) &&
           add_header(in, settings, "server-side-encryption-aws-kms-key-id",
                      algorithm && strstr(algorithm, "kms") ? key : NULL) &&
           add_header(in, settings, "acl", with_hyphens(in->arena, setting(in, "acl.default")));
}

/* Ignoring these would send requests as somebody else, or by another way. */
static bool refuse_others(const Reader *in)
{
    static const Option refused[] = {
        { "assumed.role.arn", "Put role_arn in a profile, and set AWS_PROFILE." },
        { "proxy.host", "Set the variable https_proxy." },
        { "accesspoint.arn", "Write the access point's alias as the bucket." },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        if (setting(in, refused[i].key)) {
            fail_unsupported(
                in->err, NOWHERE,
                arena_printf(in->arena, "the setting " HADOOP_PREFIX "%s", refused[i].key));
            return error_hint(in->err, "%s", refused[i].value);
        }
    return true;
}

bool s3_settings(Arena *arena, const char *bucket, S3Settings *settings, Error *err)
{
    const Reader in = { arena, bucket, err };
    *settings = (S3Settings){ 0 };
    return refuse_others(&in) && read_address(&in, settings) && read_patience(&in, settings) &&
           read_protection(&in, settings) && read_credentials(&in, settings);
}
