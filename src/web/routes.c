/* web/routes.c: the table of paths, and the checks that come before any of them. */
#include "web/routes.h"

#include "bind/access.h"
#include "web/assets.h"
#include "web/dashboards.h"
#include "web/jobs.h"
#include "web/metrics.h"
#include "web/pipelines.h"
#include "web/query.h"
#include "web/sign_in.h"
#include "web/volumes.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

static const Route ROUTES[] = {
    { "GET", "/sign-in", FOR_ANYONE, assets_send },
    { "GET", "/sign-in.js", FOR_ANYONE, assets_send },
    { "GET", "/base.css", FOR_ANYONE, assets_send },
    { "GET", "/logo.svg", FOR_ANYONE, assets_send },
    { "GET", "/vendor/fonts.css", FOR_ANYONE, assets_send },
    { "GET", "/vendor/inter-latin-wght-normal.woff2", FOR_ANYONE, assets_send },
    { "POST", "/api/sign-in", FOR_ANYONE, sign_in_begin },
    { "POST", "/api/sign-out", FOR_USERS, sign_in_end },
    { "GET", "/api/user", FOR_USERS, sign_in_describe },
    { "POST", "/api/sql", FOR_USERS, query_answer },
    { "GET", "/api/dashboards", FOR_USERS, dashboards_list },
    { "GET", "/api/dashboard", FOR_USERS, dashboards_describe },
    { "GET", "/api/dashboard/panel", FOR_USERS, dashboards_query },
    { "GET", "/metrics", FOR_USERS, metrics_send },
    { "GET", "/api/pipelines", FOR_OWNER, pipelines_list },
    { "GET", "/api/pipeline", FOR_OWNER, pipelines_describe },
    { "GET", "/api/pipeline/events", FOR_OWNER, pipelines_events },
    { "POST", "/api/pipeline/start", FOR_OWNER, pipelines_start },
    { "POST", "/api/pipeline/stop", FOR_OWNER, pipelines_stop },
    { "GET", "/api/jobs", FOR_OWNER, jobs_list },
    { "GET", "/api/job", FOR_OWNER, jobs_describe },
    { "GET", "/api/job/output", FOR_OWNER, jobs_output },
    { "POST", "/api/job/run", FOR_OWNER, jobs_run },
    { "POST", "/api/job/resume", FOR_OWNER, jobs_resume },
    { "POST", "/api/job/stop", FOR_OWNER, jobs_stop },
    { "GET", "/api/volume", FOR_USERS, volumes_list },
    { "PUT", "/api/volume", FOR_USERS, volumes_finish_upload, volumes_begin_upload },
    { "POST", "/api/volume/preview", FOR_USERS, volumes_preview_csv },
    { "POST", "/api/volume/load", FOR_USERS, volumes_load_csv },
};

static const Route ANY_OTHER = { "GET", NULL, FOR_USERS, assets_send };

/* Any port will do, since a tunnel may change it. */
static bool is_our_host(const Exchange *exchange, const char *host)
{
    size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    const char *port = host + MIN(length, strlen(host));
    if (*port && (*port != ':' || port[1 + strspn(port + 1, G_CSET_DIGITS)]))
        return false;
    const WebOptions *options = &exchange->web->options;
    const char *name = arena_strndup(exchange->arena, host, port - host);
    if (names_find(VEC_OF(exchange->arena, Names, "localhost", "127.0.0.1", "[::1]", options->name),
                   name) >= 0)
        return true;
    if (!options->tls || strlen(name) < strlen("[]"))
        return false;
    X509 *certificate = SSL_CTX_get0_certificate(options->tls->context);
    const char *address =
        *name == '[' ? arena_strndup(exchange->arena, name + 1, strlen(name) - 2) : name;
    return X509_check_host(certificate, name, 0, 0, NULL) == 1 ||
           X509_check_ip_asc(certificate, address, 0) == 1;
}

static bool is_page_load(const Exchange *exchange)
{
    return g_str_equal(exchange->path, "/") || g_str_equal(exchange->path, "/sign-in");
}

/* Another site may link to a page. It may ask for nothing else, nor have its name lead here. */
static bool check_source(Exchange *exchange, Error *err)
{
    const char *host = exchange_header(exchange, MHD_HTTP_HEADER_HOST);
    if (!host || !is_our_host(exchange, host))
        return reply_refuse(exchange, MHD_HTTP_FORBIDDEN, err, "UNKNOWN_HOST",
                            "the Host header is not a name of this server");
    const char *origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN);
    const char *site = exchange_header(exchange, "Sec-Fetch-Site") ?: "none";
    const char *own = arena_printf(exchange->arena, "%s://%s",
                                   exchange->web->options.tls ? "https" : "http", host);
    if ((origin && !name_equal(origin, own)) ||
        (!g_str_equal(site, "none") && !g_str_equal(site, "same-origin") &&
         !is_page_load(exchange)))
        return reply_refuse(exchange, MHD_HTTP_FORBIDDEN, err, "FOREIGN_ORIGIN",
                            "the request comes from another site");
    return true;
}

static enum MHD_Result check_parameter(void *valid, [[maybe_unused]] enum MHD_ValueKind kind,
                                       [[maybe_unused]] const char *key,
                                       [[maybe_unused]] size_t key_size, const char *value,
                                       size_t size)
{
    *(bool *)valid &= !value || g_utf8_validate_len(value, size, NULL);
    return MHD_YES;
}

static bool check_parameters(const Exchange *exchange, Error *err)
{
    bool valid = true;
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                &valid);
    return valid || fail(err, "BAD_REQUEST", NOWHERE, "a parameter in the URL is not UTF-8 text");
}

/* A browser is shown the way to sign in, but never its own dialog for passwords. */
static void *ask_for_credential(Exchange *exchange)
{
    if (exchange->status != MHD_HTTP_UNAUTHORIZED)
        return NULL;
    if (is_page_load(exchange) &&
        strstr(exchange_header(exchange, MHD_HTTP_HEADER_ACCEPT) ?: "", "text/html")) {
        exchange->status = MHD_HTTP_SEE_OTHER;
        reply_header(exchange, MHD_HTTP_HEADER_LOCATION, "/sign-in");
    } else {
        reply_header(exchange, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                     g_str_equal(exchange->path, "/metrics") ? "Basic realm=\"lochan\""
                                                             : "Bearer realm=\"lochan\"");
    }
    return NULL;
}

const Route *routes_admit(Exchange *exchange, const char *method, Error *err)
{
    if (!check_source(exchange, err))
        return NULL;
    method = g_str_equal(method, "HEAD") ? "GET" : method;
    const Route *found = &ANY_OTHER;
    for (const Route *route = ROUTES; route < ROUTES + G_N_ELEMENTS(ROUTES); route++)
        if (g_str_equal(route->path, exchange->path) &&
            (found == &ANY_OTHER || g_str_equal(route->method, method)))
            found = route;
    if (found->audience != FOR_ANYONE && !sign_in_identify(exchange, err))
        return ask_for_credential(exchange);
    if (!g_str_equal(found->method, method)) {
        reply_header(exchange, MHD_HTTP_HEADER_ALLOW, found->method);
        return reply_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, err, "METHOD_NOT_ALLOWED",
                            "this path does not take that method");
    }
    if (found->audience == FOR_OWNER &&
        !access_require_owner(exchange->session, "see or control pipelines and jobs", err))
        return NULL;
    return check_parameters(exchange, err) ? found : NULL;
}
