/* Only the first source of credentials that is configured is asked: if it fails, going on to the
 * next would act as somebody else. */
#include "store/s3/aws.h"

#include <aws/auth/credentials.h>
#include <aws/common/string.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/io/tls_channel_handler.h>
#include <aws/sdkutils/aws_profile.h>

enum {
    PROFILE_SECONDS = 60, /* between readings of the files, where keys may be rotated */
    LONGEST_SECONDS = 15 * 60,
    MARGIN_SECONDS = 5 * 60,
};

static struct {
    GMutex lock; /* over the rest */
    struct aws_client_bootstrap *bootstrap;
    struct aws_tls_ctx *tls;
    struct aws_profile_collection *profiles;
    int64_t profiles_until;
    char *key, *secret, *token;
    int64_t good_until;
} state;

static int64_t seconds_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

const char *aws_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static struct aws_string *string_of(Arena *arena, const char *text)
{
    return OWN(arena, aws_string_new_from_c_str(aws_default_allocator(), text), aws_string_destroy);
}

static struct aws_profile_collection *read_file(Arena *arena, const char *variable,
                                                const char *name, enum aws_profile_source_type kind)
{
    const char *path =
        aws_variable(variable) ?: arena_printf(arena, "%s/.aws/%s", g_get_home_dir(), name);
    if (g_str_has_prefix(path, "~/"))
        path = arena_printf(arena, "%s%s", g_get_home_dir(), path + 1);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    return OWN(
        arena,
        aws_profile_collection_new_from_file(aws_default_allocator(), string_of(arena, path), kind),
        aws_profile_collection_release);
}

static const char *profile_name(void)
{
    return aws_variable("AWS_PROFILE") ?: "default";
}

static const struct aws_profile *current_profile(Arena *arena)
{
    if (seconds_now() >= state.profiles_until) {
        void *config = read_file(arena, "AWS_CONFIG_FILE", "config", AWS_PST_CONFIG);
        void *keys =
            read_file(arena, "AWS_SHARED_CREDENTIALS_FILE", "credentials", AWS_PST_CREDENTIALS);
        if (state.profiles)
            aws_profile_collection_release(g_steal_pointer(&state.profiles));
        if (config || keys)
            state.profiles =
                aws_profile_collection_new_from_merge(aws_default_allocator(), config, keys);
        state.profiles_until = seconds_now() + PROFILE_SECONDS;
    }
    return state.profiles ? aws_profile_collection_get_profile(state.profiles,
                                                               string_of(arena, profile_name()))
                          : NULL;
}

static const char *value_of(Arena *arena, const char *name, const char *inner)
{
    const struct aws_profile *profile = current_profile(arena);
    const struct aws_profile_property *property =
        profile ? aws_profile_get_property(profile, string_of(arena, name)) : NULL;
    if (!property)
        return NULL;
    const struct aws_string *value =
        inner ? aws_profile_property_get_sub_property(property, string_of(arena, inner))
              : aws_profile_property_get_value(property);
    return value && value->len ? arena_strdup(arena, (const char *)value->bytes) : NULL;
}

const char *aws_profile_value(Arena *arena, const char *name, const char *inner)
{
    G_MUTEX_AUTO_LOCK(&state.lock, locked);
    return value_of(arena, name, inner);
}

typedef enum Source {
    NONE,
    WEB_IDENTITY,
    ROLE,
    KEYS,
    SIGN_ON,
    PROCESS,
    CONTAINER,
    INSTANCE
} Source;

static const char *const source_names[] = {
    [WEB_IDENTITY] = "the web identity token",
    [ROLE] = "the profile's role_arn",
    [SIGN_ON] = "single sign-on",
    [PROCESS] = "the profile's credential_process",
    [CONTAINER] = "the container",
    [INSTANCE] = "the instance metadata service",
};

static Source choose_source(Arena *arena, bool may_ask_instance)
{
    if (value_of(arena, "role_arn", NULL))
        return value_of(arena, "web_identity_token_file", NULL) ? WEB_IDENTITY : ROLE;
    if (value_of(arena, "aws_access_key_id", NULL) &&
        value_of(arena, "aws_secret_access_key", NULL))
        return KEYS;
    if (value_of(arena, "sso_session", NULL) || value_of(arena, "sso_start_url", NULL))
        return SIGN_ON;
    if (value_of(arena, "credential_process", NULL))
        return PROCESS;
    if (aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE"))
        return WEB_IDENTITY;
    if (aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
        aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        return CONTAINER;
    const char *disabled = aws_variable("AWS_EC2_METADATA_DISABLED") ?: "false";
    return may_ask_instance && !g_ascii_strcasecmp(disabled, "false") ? INSTANCE : NONE;
}

/* These last as long as the process. */
static bool start_network(void)
{
    if (state.bootstrap)
        return true;
    aws_auth_library_init(aws_default_allocator());
    struct aws_event_loop_group *loops =
        aws_event_loop_group_new_default(aws_default_allocator(), 1, NULL);
    if (!loops)
        return false;
    struct aws_host_resolver_default_options names = { .max_entries = 8, .el_group = loops };
    struct aws_client_bootstrap_options options = {
        .event_loop_group = loops,
        .host_resolver = aws_host_resolver_new_default(aws_default_allocator(), &names),
    };
    struct aws_tls_ctx_options tls;
    aws_tls_ctx_options_init_default_client(&tls, aws_default_allocator());
    state.tls = aws_tls_client_ctx_new(aws_default_allocator(), &tls);
    aws_tls_ctx_options_clean_up(&tls);
    return (state.bootstrap = aws_client_bootstrap_new(aws_default_allocator(), &options));
}

#define PROVIDER(kind, ...)                                                                        \
    (aws_default_allocator(), &(struct aws_credentials_provider_##kind##_options){ __VA_ARGS__ })
#define OVER_TLS .bootstrap = state.bootstrap, .tls_ctx = state.tls

static struct aws_credentials_provider *new_provider(Source source)
{
    switch (source) {
    case WEB_IDENTITY:
        return aws_credentials_provider_new_sts_web_identity PROVIDER(sts_web_identity, OVER_TLS);
    case ROLE:
        return aws_credentials_provider_new_profile PROVIDER(profile, OVER_TLS);
    case SIGN_ON:
        return aws_credentials_provider_new_sso PROVIDER(sso, OVER_TLS);
    case PROCESS:
        return aws_credentials_provider_new_process PROVIDER(
            process, .config_profile_collection_cached = state.profiles);
    case CONTAINER:
        return aws_credentials_provider_new_ecs_from_environment PROVIDER(ecs_environment,
                                                                          OVER_TLS);
    default:
        return aws_credentials_provider_new_imds PROVIDER(imds, .bootstrap = state.bootstrap);
    }
}

static void keep(char **kept, struct aws_byte_cursor text)
{
    g_free(*kept);
    *kept = text.len ? g_strndup((const char *)text.ptr, text.len) : NULL;
}

/* Runs on any thread, while the one that holds the lock waits for the queue. */
static void receive(struct aws_credentials *credentials, int code, void *answers)
{
    if (credentials) {
        keep(&state.key, aws_credentials_get_access_key_id(credentials));
        keep(&state.secret, aws_credentials_get_secret_access_key(credentials));
        keep(&state.token, aws_credentials_get_session_token(credentials));
        int64_t now = seconds_now();
        int64_t left = MIN(aws_credentials_get_expiration_timepoint_seconds(credentials),
                           (uint64_t)now + LONGEST_SECONDS) -
                       now;
        state.good_until = now + MAX(left - MARGIN_SECONDS, left / 2);
    }
    g_async_queue_push(answers, (void *)(credentials ? "" : aws_error_str(code)));
    g_async_queue_unref(answers);
}

static bool ask_provider(Source source, Error *err)
{
    struct aws_credentials_provider *provider = start_network() ? new_provider(source) : NULL;
    g_autoptr(GAsyncQueue) answers = g_async_queue_new();
    const char *problem = NULL;
    if (provider) {
        if (aws_credentials_provider_get_credentials(provider, receive, g_async_queue_ref(answers)))
            g_async_queue_unref(answers);
        else
            problem = g_async_queue_pop(answers);
    }
    problem = problem ?: aws_error_str(aws_last_error());
    if (provider)
        aws_credentials_provider_release(provider);
    return (!*problem && state.key && state.secret) ||
           fail(err, "S3_NO_CREDENTIALS", NOWHERE, "got no credentials for S3 from %s: %s",
                source_names[source], problem);
}

bool aws_find_credentials(Arena *arena, bool may_ask_instance, AwsCredentials *found, Error *err)
{
    G_MUTEX_AUTO_LOCK(&state.lock, locked);
    if (!current_profile(arena) && !g_str_equal(profile_name(), "default"))
        return fail(err, "S3_NO_CREDENTIALS", NOWHERE,
                    "AWS_PROFILE is `%s`, but the shared files have no such profile",
                    profile_name());
    Source source = choose_source(arena, may_ask_instance);
    if (source == KEYS) {
        *found = (AwsCredentials){ value_of(arena, "aws_access_key_id", NULL),
                                   value_of(arena, "aws_secret_access_key", NULL),
                                   value_of(arena, "aws_session_token", NULL) };
        return true;
    }
    if (source == NONE)
        fail(err, "S3_NO_CREDENTIALS", NOWHERE, "there are no credentials for S3");
    if (source == NONE || (seconds_now() >= state.good_until && !ask_provider(source, err)))
        return error_hint(err, "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. "
                               "To use a local folder instead, map the bucket to it with the "
                               "setting mounts.");
    *found = (AwsCredentials){ arena_strdup(arena, state.key), arena_strdup(arena, state.secret),
                               arena_strdup(arena, state.token) };
    return true;
}

void aws_forget_credentials(void)
{
    G_MUTEX_AUTO_LOCK(&state.lock, locked);
    state.good_until = state.profiles_until = 0;
}
