/* store/s3/request.h: one signed request, sent again while it fails in a way that may pass.
 * It may therefore take effect more than once. */
#pragma once
#include "base/names.h"
#include "base/xml_tree.h"

#define S3_SCHEME "s3://"
#define LOCAL_COPY_OF "the local copy of "
/* Metadata that tells an object of ours from another writer's, when a reply was lost. */
#define S3_MARK_HEADER "x-amz-meta-lochan-write"

enum {
    S3_NOT_FOUND = 404,
    S3_PRECONDITION_FAILED = 412,
    S3_BAD_RANGE = 416,
    S3_UNIMPLEMENTED = 501
};

/* Bytes of memory, or else of an open file. */
typedef struct S3Bytes {
    const char *memory;
    const int *file;
    int64_t offset, size;
} S3Bytes;

typedef struct S3Request {
    const char *method, *path;
    const char *action; /* for errors: "read" */
    Options query;
    Names headers;
    S3Bytes body;
    S3Bytes into;     /* where the reply's body goes, as far as it fits, in place of `body` */
    bool of_bucket;   /* the path's key is no part of the URL */
    bool creates;     /* it starts a new object */
    bool answers_xml; /* which may tell of a failure even so */
} S3Request;

typedef struct S3Reply {
    int status; /* 0 if none came */
    GString *body;
    const XmlNode *xml; /* its outermost element */
    const char *etag, *mark;
    int64_t received; /* bytes */
    int64_t size;     /* of the whole object, for a GET or a HEAD */
} S3Reply;

/* Fails unless the status is one of success; *reply is filled in either way. */
[[nodiscard]] bool s3_send(Arena *arena, S3Request request, S3Reply *reply, Error *err);

/* "" for a bucket itself. */
const char *s3_key(const char *path);
char *s3_bucket(Arena *arena, const char *path);
/* "/bucket/key" as it stands in a URL. */
char *s3_escaped_path(Arena *arena, const char *path);
/* The text of the first child of that name, or NULL. `element` may be NULL. */
const char *s3_xml_value(Arena *arena, const XmlNode *element, const char *name);
