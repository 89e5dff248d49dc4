/* A request whose reply was lost is sent again, and may then be refused because of its own first
 * success. So each object carries a random mark, by which its writer knows it. */
#include "store/s3/upload.h"

#include "store/remote.h"
#include "store/s3/cache.h"
#include "store/watch.h"

#include <fcntl.h>

#include <glib/gstdio.h>

enum { PART_BYTES = 8 << 20, MOST_PARTS = 10000 };
#define MOST_COPIED (INT64_C(5) << 30) /* by the store itself */

typedef struct Upload {
    Arena *arena;
    const char *path, *mark;
    S3Bytes bytes;
    const char *etag;
    /* In parts: */
    const char *id;
    int64_t part_bytes;
    char **etags;
} Upload;

static Upload upload_of(Arena *arena, const char *path, S3Bytes bytes)
{
    return (Upload){ arena, path, store_unique_name(arena), bytes };
}

static S3Request creation(const Upload *upload, const char *method)
{
    const char *header = arena_printf(upload->arena, S3_MARK_HEADER ": %s", upload->mark);
    return (S3Request){ method, upload->path, "write",
                        .headers = VEC_OF(upload->arena, Names, header), .creates = true };
}

static bool put(Upload *upload, bool if_absent, S3Reply *reply, Error *err)
{
    S3Request request = creation(upload, "PUT");
    request.body = upload->bytes;
    if (if_absent)
        PUSH(upload->arena, request.headers, "If-None-Match: *");
    store_crash_point();
    bool done = s3_send(upload->arena, request, reply, err);
    upload->etag = reply->etag;
    return done;
}

/* Sets *is_ours by the object that is at the path now. */
static bool check_mark(Upload *upload, bool *is_ours, Error *err)
{
    S3Reply reply;
    if (!s3_send(upload->arena, (S3Request){ "HEAD", upload->path, "read" }, &reply, err))
        return false;
    *is_ours = !g_strcmp0(reply.mark, upload->mark);
    upload->etag = reply.etag;
    return true;
}

static bool send_part(void *data, int index, Error *err)
{
    const Upload *upload = data;
    g_autoptr(Arena) arena = arena_new();
    S3Bytes part = upload->bytes;
    part.offset += index * upload->part_bytes;
    part.size = MIN(upload->part_bytes, part.size - index * upload->part_bytes);
    Options query = VEC_OF(arena, Options, { "partNumber", arena_printf(arena, "%d", index + 1) },
                           { "uploadId", upload->id });
    S3Reply reply;
    store_crash_point();
    return s3_send(arena, (S3Request){ "PUT", upload->path, "write", query, .body = part }, &reply,
                   err) &&
           (upload->etags[index] = g_markup_escape_text(reply.etag ?: "", -1));
}

static S3Request about_parts(const Upload *upload, const char *method)
{
    return (S3Request){ method, upload->path, "write",
                        VEC_OF(upload->arena, Options, { "uploadId", upload->id }) };
}

static bool complete(Upload *upload, int parts, Error *err)
{
    GString *list = g_string_append(arena_string(upload->arena), "<CompleteMultipartUpload>");
    for (int i = 0; i < parts; i++)
        g_string_append_printf(list, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>",
                               i + 1, upload->etags[i]);
    g_string_append(list, "</CompleteMultipartUpload>");
    S3Request request = about_parts(upload, "POST");
    request.body = (S3Bytes){ list->str, .size = list->len };
    request.answers_xml = true;
    S3Reply reply;
    store_crash_point();
    if (s3_send(upload->arena, request, &reply, err)) {
        upload->etag = s3_xml_value(upload->arena, reply.xml, "ETag");
        return true;
    }
    g_auto(Error) absent = { 0 };
    bool is_ours = false;
    if (reply.status == S3_NOT_FOUND && check_mark(upload, &is_ours, &absent) && is_ours)
        error_clear(err);
    return is_ours;
}

static bool put_in_parts(Upload *upload, Error *err)
{
    Arena *arena = upload->arena;
    S3Request start = creation(upload, "POST");
    start.query = VEC_OF(arena, Options, { "uploads", "" });
    start.answers_xml = true;
    S3Reply reply;
    store_crash_point();
    if (!s3_send(arena, start, &reply, err))
        return false;
    upload->id = s3_xml_value(arena, reply.xml, "UploadId");
    if (!upload->id || !*upload->id)
        return fail_unsupported(err, NOWHERE, "an object store without multipart uploads");
    upload->part_bytes = MAX(PART_BYTES, upload->bytes.size / MOST_PARTS + 1);
    int parts = (upload->bytes.size + upload->part_bytes - 1) / upload->part_bytes;
    upload->etags = NEW_ARRAY(arena, char *, parts);
    bool done = store_in_parallel(parts, send_part, upload, err) && complete(upload, parts, err);
    for (int i = 0; i < parts; i++)
        g_free(upload->etags[i]);
    g_auto(Error) left = { 0 };
    if (!done && !s3_send(arena, about_parts(upload, "DELETE"), &reply, &left))
        notice("the parts of an unfinished upload may be left at %s.", upload->path);
    return done;
}

bool upload_bytes(Arena *arena, const char *path, S3Bytes bytes, const char **etag, Error *err)
{
    Upload upload = upload_of(arena, path, bytes);
    S3Reply reply;
    bool done =
        bytes.size > 2 * PART_BYTES ? put_in_parts(&upload, err) : put(&upload, false, &reply, err);
    cache_forget(path);
    *etag = upload.etag;
    return done;
}

/* Writes a name twice, beside the path, since a policy may allow nothing elsewhere. */
static bool try_conditions(Arena *arena, const char *path, Error *err)
{
    const char *trial =
        arena_printf(arena, "%s/.%s.tmp", store_parent(arena, path), store_unique_name(arena));
    Upload upload = upload_of(arena, trial, (S3Bytes){ "", .size = 1 });
    S3Reply reply;
    bool overwrites = true;
    for (int i = 0; overwrites && i < 2; i++)
        overwrites = put(&upload, true, &reply, err);
    if (!overwrites && reply.status != S3_PRECONDITION_FAILED && reply.status != S3_UNIMPLEMENTED)
        return false;
    error_clear(err);
    g_auto(Error) left = { 0 };
    if (!store_delete(trial, &left))
        g_debug("%s", left.message);
    if (reply.status == S3_PRECONDITION_FAILED)
        return true;
    fail(err, "S3_CONDITIONAL_PUT_UNSUPPORTED", NOWHERE,
         "cannot write %s: the store does not honour If-None-Match, so two writers could "
         "overwrite each other's commits",
         path);
    return error_hint(err, "Use a store with conditional writes, or a newer release of this one.");
}

static bool check_conditions(Arena *arena, const char *path, Error *err)
{
    static GMutex lock;
    static GHashTable *proven;
    const char *bucket = s3_bucket(arena, path);
    G_MUTEX_AUTO_LOCK(&lock, locked);
    proven = proven ?: g_hash_table_new(g_str_hash, g_str_equal);
    return g_hash_table_contains(proven, bucket) ||
           (try_conditions(arena, path, err) && g_hash_table_add(proven, g_strdup(bucket)));
}

bool upload_if_absent(const char *path, const void *data, size_t size, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!check_conditions(arena, path, err))
        return false;
    Upload upload = upload_of(arena, path, (S3Bytes){ data, .size = size });
    S3Reply reply;
    bool is_ours = put(&upload, true, &reply, err);
    if (!is_ours && (reply.status != S3_PRECONDITION_FAILED || !check_mark(&upload, &is_ours, err)))
        return false;
    if (!is_ours)
        return fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s exists", path);
    error_clear(err);
    cache_keep_bytes(path, upload.etag, data, size);
    watch_tell(store_parent(arena, path));
    store_crash_point();
    return true;
}

static bool copy_within_bucket(Arena *arena, const char *from, const char *to, Error *err)
{
    const char *source = arena_printf(arena, "x-amz-copy-source: %s", s3_escaped_path(arena, from));
    S3Request request = { "PUT",           to,
                          "write",         .headers = VEC_OF(arena, Names, source),
                          .creates = true, .answers_xml = true };
    S3Reply reply;
    store_crash_point();
    if (!s3_send(arena, request, &reply, err))
        return false;
    cache_move(from, to, s3_xml_value(arena, reply.xml, "ETag"));
    return true;
}

/* Another bucket may be in another store, or take other credentials. */
bool upload_copy(const char *from, const char *to, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t size;
    if (!store_size(from, &size, err))
        return false;
    if (store_is_remote(from) && size <= MOST_COPIED &&
        g_str_equal(s3_bucket(arena, from), s3_bucket(arena, to)))
        return copy_within_bucket(arena, from, to, err);
    Names local = VEC_OF(arena, Names, from);
    if (!store_localize(arena, &local, err))
        return false;
    g_autofd int file = open(local.items[0], O_RDONLY | O_CLOEXEC);
    const char *etag;
    return file < 0 ? (bool)fail_errno(err, "read", from)
                    : upload_bytes(arena, to, (S3Bytes){ NULL, &file, 0, size }, &etag, err);
}
