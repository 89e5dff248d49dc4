/* libcurl signs and sends. Its handles are kept in a pool, each with its connection, and there are
 * never more than a few dozen. */
#include "store/s3/request.h"

#include "store/descriptor.h"
#include "store/s3/settings.h"

#include <errno.h>

#include <curl/curl.h>
#include <openssl/evp.h>

enum {
    MOST_HANDLES = 48,
    FIRST_WAIT = 50 * 1000,
    LONGEST_WAIT = 4 * G_USEC_PER_SEC,
    OUTAGE = 5 * G_USEC_PER_SEC, /* after giving up on one request, others are not waited for */
    ATTEMPTS_IN_OUTAGE = 2,
    CONNECT_MILLIS = 5000,
    BUFFER_BYTES = 256 << 10,
    LONGEST_KEY = 1024,
    LONGEST_MESSAGE = 300,
};

typedef struct Learned {
    char *region; /* as the store has corrected it, or NULL */
    int64_t outage_until;
} Learned;

static struct {
    GMutex lock; /* over the rest */
    GCond returned;
    GSList *idle;
    int handles;
    GHashTable *learned; /* by endpoint and bucket */
} shared;

const char *s3_key(const char *path)
{
    const char *end = strchrnul(path + strlen(S3_SCHEME), '/');
    return *end ? end + 1 : end;
}

char *s3_bucket(Arena *arena, const char *path)
{
    const char *bucket = path + strlen(S3_SCHEME);
    return arena_strndup(arena, bucket, strcspn(bucket, "/"));
}

static char *escape(Arena *arena, const char *text, const char *kept)
{
    return arena_own(arena, g_uri_escape_string(text, kept, false), g_free);
}

char *s3_escaped_path(Arena *arena, const char *path)
{
    return escape(arena, path + strlen(S3_SCHEME) - 1, "/");
}

const char *s3_xml_value(Arena *arena, const XmlNode *element, const char *name)
{
    if (element)
        EACH_XML_CHILD(child, element)
    if (child->kind == XML_ELEMENT && g_str_equal(xml_local_name(child), name))
        return xml_text(arena, child);
    return NULL;
}

static void return_handle(CURL *curl)
{
    curl_easy_reset(curl);
    G_MUTEX_AUTO_LOCK(&shared.lock, locked);
    shared.idle = g_slist_prepend(shared.idle, curl);
    g_cond_signal(&shared.returned);
}

static CURL *borrow_handle(void)
{
    G_MUTEX_AUTO_LOCK(&shared.lock, locked);
    while (!shared.idle && shared.handles == MOST_HANDLES)
        g_cond_wait(&shared.returned, &shared.lock);
    if (shared.idle) {
        CURL *curl = shared.idle->data;
        shared.idle = g_slist_delete_link(shared.idle, shared.idle);
        return curl;
    }
    if (!shared.handles++)
        curl_global_init(CURL_GLOBAL_DEFAULT);
    CURL *curl = curl_easy_init();
    if (!curl)
        g_error("out of memory");
    return curl;
}

typedef struct Exchange {
    Arena *arena;
    S3Request request;
    S3Reply *reply;
    Error *err; /* set early if a local file fails */
    const char *bucket, *local_name, *digest;
    S3Settings settings;
    Learned *learned;

    /* Of the last attempt: */
    CURL *curl;
    CURLcode outcome;
    char problem[CURL_ERROR_SIZE];
    int64_t sent;
    const char *code, *region;
} Exchange;

/* Up to `room` bytes of the body from `at`; -1 if they cannot be read. */
static ssize_t read_body(const Exchange *exchange, int64_t at, char *buffer, size_t room)
{
    const S3Bytes *body = &exchange->request.body;
    ssize_t count = MIN((int64_t)room, body->size - at);
    if (body->file)
        return descriptor_read(*body->file, exchange->local_name, body->offset + at, buffer, count,
                               exchange->err)
                   ? count
                   : -1;
    if (count)
        memcpy(buffer, body->memory + body->offset + at, count);
    return count;
}

/* The store checks it, so nothing is kept that was damaged on the way.  */
static const char *digest_body(const Exchange *exchange)
{
    Arena *arena = exchange->arena;
    const S3Bytes *body = &exchange->request.body;
    EVP_MD_CTX *context = OWN(arena, EVP_MD_CTX_new(), EVP_MD_CTX_free);
    char *buffer = arena_bytes(arena, MIN(body->size, BUFFER_BYTES));
    EVP_DigestInit(context, EVP_sha256());
    for (int64_t at = 0, count; at < body->size; at += count) {
        if ((count = read_body(exchange, at, buffer, BUFFER_BYTES)) < 0)
            return NULL;
        EVP_DigestUpdate(context, buffer, count);
    }
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    EVP_DigestFinal(context, digest, &length);
    GString *text = arena_string(arena);
    for (unsigned i = 0; i < length; i++)
        g_string_append_printf(text, "%02x", digest[i]);
    return text->str;
}

static size_t give_body(char *buffer, size_t unit, size_t units, void *data)
{
    Exchange *exchange = data;
    ssize_t count = read_body(exchange, exchange->sent, buffer, unit * units);
    if (count < 0)
        return CURL_READFUNC_ABORT;
    exchange->sent += count;
    return count;
}

static int rewind_body(void *exchange, curl_off_t offset, [[maybe_unused]] int origin)
{
    ((Exchange *)exchange)->sent = offset;
    return CURL_SEEKFUNC_OK;
}

static int status_of(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_success(int status)
{
    return status / 100 == 2;
}

static size_t take_body(char *bytes, size_t unit, size_t units, void *data)
{
    Exchange *exchange = data;
    const S3Bytes *into = &exchange->request.into;
    size_t size = unit * units;
    int64_t at = exchange->reply->received;
    if (!into->size || !is_success(status_of(exchange->curl)))
        g_string_append_len(exchange->reply->body, bytes, size);
    else if (into->memory && at < into->size)
        memcpy((char *)into->memory + at, bytes, MIN((int64_t)size, into->size - at));
    else if (into->file && !descriptor_write(*into->file, exchange->local_name, into->offset + at,
                                             bytes, size, exchange->err))
        return CURL_WRITEFUNC_ERROR;
    exchange->reply->received += size;
    return size;
}

static const char *host_of(const Exchange *exchange)
{
    const char *region = exchange->settings.region;
    return exchange->settings.host
               ?: arena_printf(exchange->arena, "s3.%s.amazonaws.com%s", region,
                               g_str_has_prefix(region, "cn-") ? ".cn" : "");
}

static const char *url_of(const Exchange *exchange)
{
    Arena *arena = exchange->arena;
    const S3Request *request = &exchange->request;
    const S3Settings *settings = &exchange->settings;
    GString *url = arena_string(arena);
    g_string_printf(url, settings->path_style ? "%1$s://%3$s/%2$s/%4$s" : "%1$s://%2$s.%3$s/%4$s",
                    settings->scheme, exchange->bucket, host_of(exchange),
                    request->of_bucket ? "" : escape(arena, s3_key(request->path), "/"));
    Options query = options_sorted(arena, request->query);
    EACH (part, query)
        g_string_append_printf(url, "%c%s=%s", part == query.items ? '?' : '&', part->key,
                               escape(arena, part->value, NULL));
    return url->str;
}

static struct curl_slist *headers_of(const Exchange *exchange)
{
    Arena *arena = exchange->arena;
    const char *token = exchange->settings.credentials.token;
    Names lines = VEC_COPY(arena, exchange->request.headers);
    PUSH(arena, lines, "Expect:");
    PUSH(arena, lines, arena_printf(arena, "x-amz-content-sha256: %s", exchange->digest));
    if (token)
        PUSH(arena, lines, arena_printf(arena, "x-amz-security-token: %s", token));
    if (exchange->request.creates)
        PUSH_ALL(arena, lines, exchange->settings.new_object_headers);
    struct curl_slist *headers = NULL;
    EACH (line, lines)
        headers = curl_slist_append(headers, *line);
    return OWN(arena, headers, curl_slist_free_all);
}

#define SET(option, value) curl_easy_setopt(exchange->curl, CURLOPT_##option, value)

static void prepare_handle(Exchange *exchange)
{
    const S3Settings *settings = &exchange->settings;
    const char *method = exchange->request.method;
    SET(URL, url_of(exchange));
    SET(HTTPHEADER, headers_of(exchange));
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(USERAGENT, "lochan");
    SET(NOSIGNAL, 1L);
    SET(ERRORBUFFER, exchange->problem);
    SET(CONNECTTIMEOUT_MS, (long)MIN(settings->timeout_millis, CONNECT_MILLIS));
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, (long)MAX(settings->timeout_millis / 1000, 1));
    SET(BUFFERSIZE, (long)BUFFER_BYTES);
    SET(WRITEFUNCTION, take_body);
    SET(WRITEDATA, exchange);
    if (settings->authorities)
        SET(CAINFO, settings->authorities);
    if (settings->credentials.key) {
        SET(AWS_SIGV4, arena_printf(exchange->arena, "aws:amz:%s:s3", settings->region));
        SET(USERNAME, settings->credentials.key);
        SET(PASSWORD, settings->credentials.secret);
    }
    if (g_str_equal(method, "PUT") || g_str_equal(method, "POST")) {
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, (curl_off_t)exchange->request.body.size);
        SET(READFUNCTION, give_body);
        SET(READDATA, exchange);
        SET(SEEKFUNCTION, rewind_body);
        SET(SEEKDATA, exchange);
    }
    if (g_str_equal(method, "HEAD"))
        SET(NOBODY, 1L);
    SET(CUSTOMREQUEST, method);
}

static const char *reply_header(const Exchange *exchange, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(exchange->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? arena_strdup(exchange->arena, header->value)
               : NULL;
}

static const XmlNode *outermost_element(Arena *arena, const GString *body)
{
    g_auto(Error) not_xml = { 0 };
    /* A slow answer begins with blanks, which keep the connection alive. */
    size_t blanks = strspn(body->str, " \t\r\n");
    const XmlNode *document =
        xml_tree_parse(arena, (Bytes){ body->str + blanks, body->len - blanks }, &not_xml);
    if (document)
        EACH_XML_CHILD(child, document)
    if (child->kind == XML_ELEMENT)
        return child;
    return NULL;
}

static void read_reply(Exchange *exchange)
{
    Arena *arena = exchange->arena;
    S3Reply *reply = exchange->reply;
    reply->status = status_of(exchange->curl);
    reply->etag = reply_header(exchange, "ETag");
    reply->mark = reply_header(exchange, S3_MARK_HEADER);
    const char *total = strrchr(reply_header(exchange, "Content-Range") ?: "", '/');
    const char *size = total ? total + 1 : reply_header(exchange, "Content-Length");
    reply->size = size ? g_ascii_strtoll(size, NULL, 10) : exchange->reply->received;
    if (exchange->request.answers_xml || !is_success(reply->status))
        reply->xml = outermost_element(arena, reply->body);
    if (reply->xml && g_str_equal(xml_local_name(reply->xml), "Error"))
        exchange->code = s3_xml_value(arena, reply->xml, "Code") ?: "Error";
    exchange->region =
        s3_xml_value(arena, reply->xml, "Region") ?: reply_header(exchange, "x-amz-bucket-region");
}

static bool attempt(Exchange *exchange)
{
    const S3Request *request = &exchange->request;
    S3Reply *reply = exchange->reply;
    *reply = (S3Reply){ .body = g_string_truncate(reply->body, 0) };
    exchange->sent = 0;
    exchange->code = exchange->region = NULL;
    *exchange->problem = '\0';
    exchange->curl = borrow_handle();
    prepare_handle(exchange);
    if ((exchange->outcome = curl_easy_perform(exchange->curl)) == CURLE_OK)
        read_reply(exchange);
    return_handle(g_steal_pointer(&exchange->curl));
    g_debug("S3 %s %s%s: %d", request->of_bucket ? "LIST" : request->method, request->path,
            request->query.len && !request->of_bucket ? " (in parts)" : "", reply->status);
    return is_success(reply->status) && !exchange->code && (reply->xml || !request->answers_xml);
}

static bool has_code(const Exchange *exchange, const char *code)
{
    return !g_strcmp0(exchange->code, code);
}

static bool is_local_failure(const Exchange *exchange)
{
    return exchange->outcome == CURLE_WRITE_ERROR || exchange->outcome == CURLE_ABORTED_BY_CALLBACK;
}

static bool may_pass(const Exchange *exchange)
{
    int status = exchange->reply->status;
    if (exchange->outcome != CURLE_OK)
        return !is_local_failure(exchange) && exchange->outcome != CURLE_PEER_FAILED_VERIFICATION &&
               exchange->outcome != CURLE_SSL_CACERT_BADFILE &&
               exchange->outcome != CURLE_URL_MALFORMAT;
    return is_success(status) || status == 408 || status == 409 || status == 429 ||
           (status >= 500 && status != S3_UNIMPLEMENTED && status != 507) ||
           has_code(exchange, "RequestTimeout") || has_code(exchange, "IncompleteBody");
}

/* Takes in what earlier requests have found out about the bucket. */
static bool read_settings(Exchange *exchange, Error *err)
{
    S3Settings *settings = &exchange->settings;
    if (!s3_settings(exchange->arena, exchange->bucket, settings, err))
        return false;
    const char *key =
        arena_printf(exchange->arena, "%s/%s", settings->host ?: "", exchange->bucket);
    G_MUTEX_AUTO_LOCK(&shared.lock, locked);
    shared.learned = shared.learned ?: g_hash_table_new(g_str_hash, g_str_equal);
    if (!(exchange->learned = g_hash_table_lookup(shared.learned, key)))
        g_hash_table_insert(shared.learned, g_strdup(key), exchange->learned = g_new0(Learned, 1));
    settings->region = arena_strdup(exchange->arena, exchange->learned->region) ?: settings->region;
    if (g_get_monotonic_time() < exchange->learned->outage_until)
        settings->attempts = MIN(settings->attempts, ATTEMPTS_IN_OUTAGE);
    return true;
}

/* Whether the reply shows what to do otherwise: go to another region, or renew credentials. */
static bool learn_from_refusal(const Exchange *exchange)
{
    int status = exchange->reply->status;
    const char *region = exchange->region;
    if ((status == 400 || status / 100 == 3) && region && s3_is_plain_name(region) &&
        !g_str_equal(region, exchange->settings.region)) {
        G_MUTEX_AUTO_LOCK(&shared.lock, locked);
        g_set_str(&exchange->learned->region, region);
        return true;
    }
    if (!has_code(exchange, "ExpiredToken"))
        return false;
    aws_forget_credentials();
    return true;
}

static void note_outage(const Exchange *exchange, bool is_out)
{
    G_MUTEX_AUTO_LOCK(&shared.lock, locked);
    int64_t *until = &exchange->learned->outage_until, now = g_get_monotonic_time();
    if (!is_out || now >= *until)
        *until = is_out ? now + OUTAGE : 0;
}

/* A store may quote what it was sent. */
static const char *describe_refusal(const Exchange *exchange)
{
    const S3Reply *reply = exchange->reply;
    const AwsCredentials *own = &exchange->settings.credentials;
    GString *text = arena_string(exchange->arena);
    const char *message = s3_xml_value(exchange->arena, reply->xml, "Message");
    if (exchange->outcome != CURLE_OK)
        g_string_printf(text, "%s: %s", host_of(exchange),
                        *exchange->problem ? exchange->problem
                                           : curl_easy_strerror(exchange->outcome));
    else if (exchange->code)
        g_string_printf(text, "%s (%d): %s", exchange->code, reply->status, message ?: "");
    else
        g_string_printf(text, "%s answered with the status %d%s", host_of(exchange), reply->status,
                        is_success(reply->status) ? ", but not as S3 does" : "");
    const char *secrets[] = { own->token, own->secret, own->key };
    for (size_t i = 0; exchange->code && i < G_N_ELEMENTS(secrets); i++)
        if (secrets[i])
            g_string_replace(text, secrets[i], "***", 0);
    return OWN(exchange->arena, g_utf8_make_valid(text->str, MIN(text->len, LONGEST_MESSAGE)),
               g_free);
}

static bool fail_exchange(const Exchange *exchange, int attempts, Error *err)
{
    const S3Request *request = &exchange->request;
    int status = exchange->reply->status;
    if (is_local_failure(exchange) && err->code)
        return false;
    bool lacks_bucket = has_code(exchange, "NoSuchBucket");
    if (status == S3_NOT_FOUND && !lacks_bucket && !request->of_bucket &&
        !has_code(exchange, "NoSuchUpload")) {
        errno = ENOENT;
        return fail_errno(err, request->action, request->path);
    }
    bool is_denied = status == 401 || status == 403 || has_code(exchange, "ExpiredToken");
    fail(err,
         lacks_bucket ? "S3_BUCKET_NOT_FOUND"
         : is_denied  ? "S3_ACCESS_DENIED"
                      : "IO_ERROR",
         NOWHERE, "cannot %s %s%s: %s", request->action, request->path,
         attempts > 1 ? arena_printf(exchange->arena, " in %d attempts", attempts) : "",
         describe_refusal(exchange));
    if (is_denied)
        error_hint(err, "Check the credentials, and what they may do in this bucket.");
    else if (exchange->outcome == CURLE_PEER_FAILED_VERIFICATION)
        error_hint(err, "For a private authority, name its certificate in AWS_CA_BUNDLE.");
    else if (lacks_bucket || !status)
        error_hint(err, "Check the bucket's name, and AWS_ENDPOINT_URL or fs.s3a.endpoint.");
    return error_blame_input(err);
}

static bool check_path(const Exchange *exchange, Error *err)
{
    const char *key = s3_key(exchange->request.path);
    if (!s3_is_plain_name(exchange->bucket))
        return fail(err, "INVALID_PATH", NOWHERE, "%s names no bucket", exchange->request.path);
    /* libcurl would follow such a part, to another object. */
    const char *parts = arena_printf(exchange->arena, "/%s/", key);
    if (strstr(parts, "/./") || strstr(parts, "/../"))
        return fail(err, "INVALID_PATH", NOWHERE, "the key of %s has a part that is only dots",
                    exchange->request.path);
    return ((*key || exchange->request.of_bucket) && strlen(key) <= LONGEST_KEY) ||
           fail(err, "INVALID_PATH", NOWHERE, "%s needs a key of 1 to %d bytes",
                exchange->request.path, LONGEST_KEY);
}

bool s3_send(Arena *arena, S3Request request, S3Reply *reply, Error *err)
{
    *reply = (S3Reply){ .body = arena_string(arena) };
    Exchange exchange = { arena,
                          request,
                          reply,
                          err,
                          s3_bucket(arena, request.path),
                          arena_printf(arena, LOCAL_COPY_OF "%s", request.path) };
    if (!check_path(&exchange, err) || !(exchange.digest = digest_body(&exchange)))
        return false;
    if (!read_settings(&exchange, err))
        return error_blame_input(err);
    bool has_learned = false;
    for (int attempts = 1, wait = FIRST_WAIT; !attempt(&exchange); attempts++) {
        if (!has_learned && (has_learned = learn_from_refusal(&exchange))) {
            if (!read_settings(&exchange, err))
                return error_blame_input(err);
            continue;
        }
        if (!may_pass(&exchange) || attempts >= exchange.settings.attempts) {
            note_outage(&exchange, may_pass(&exchange));
            return fail_exchange(&exchange, attempts, err);
        }
        g_usleep(g_random_int_range(wait / 2, wait));
        wait = MIN(wait * 2, LONGEST_WAIT);
    }
    note_outage(&exchange, false);
    return true;
}
