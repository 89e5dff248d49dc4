/* connect/errors.c: a failure in the form from which pyspark makes its own exceptions. */
#include "connect/methods.h"

#include <google/rpc/error_details.upb.h>
#include <google/rpc/status.upb.h>

/* gRPC's trailers are small, so a longer text is fetched by a call of its own. */
enum { MOST_TRAILER_TEXT = 1000, KEPT_ERRORS = 16 };

#define ANALYSIS "org.apache.spark.sql.AnalysisException"
#define RUNTIME "org.apache.spark.SparkRuntimeException"
#define GENERAL "org.apache.spark.SparkException"

/* The JVM's exception, and the error classes that come as it, each by how it starts. */
static const Option exceptions[] = {
    { "org.apache.spark.sql.catalyst.parser.ParseException",
      "PARSE_SYNTAX PARSE_EMPTY INVALID_SQL_SYNTAX UNCLOSED_ INVALID_TYPED_LITERAL INVALID_ESC "
      "UNSUPPORTED_DATATYPE INVALID_NUMERIC_LITERAL DATATYPE_MISSING_SIZE INCOMPLETE_TYPE "
      "DUPLICATE_CLAUSES DUPLICATED_CTE INVALID_IDENTIFIER INVALID_SET_SYNTAX TRAILING_COMMA "
      "MERGE_WITHOUT_WHEN FAILED_TO_PARSE DUPLICATE_KEY" },
    { "java.lang.ArithmeticException",
      "ARITHMETIC_OVERFLOW BINARY_ARITHMETIC DIVIDE_BY_ZERO REMAINDER_BY_ZERO CAST_OVERFLOW "
      "NUMERIC_VALUE_OUT_OF_RANGE INTERVAL_ARITHMETIC INTERVAL_DIVIDED DATETIME_OVERFLOW "
      "DECIMAL_PRECISION_EXCEEDS" },
    { "java.lang.NumberFormatException", "CAST_INVALID_INPUT" },
    { "java.time.DateTimeException",
      "CANNOT_PARSE_TIMESTAMP DATETIME_FIELD_OUT_OF_BOUNDS INVALID_TIMEZONE" },
    { "java.lang.ArrayIndexOutOfBoundsException", "INVALID_ARRAY_INDEX" },
    { "java.lang.IllegalArgumentException",
      "INVALID_CONF_VALUE CONVERSION_INVALID_INPUT INVALID_URL CANNOT_DECODE_URL ILLEGAL_DAY "
      "INVALID_FORMAT.MISMATCH INVALID_ARGUMENT_TYPE DELTA_ILLEGAL_OPTION "
      "STREAMING_OUTPUT_MODE.INVALID STREAMING_QUERY_NAME_IN_USE" },
    { "org.apache.spark.SparkNoSuchElementException", "SQL_CONF_NOT_FOUND" },
    { "org.apache.spark.api.python.PythonException", "PYTHON_EXCEPTION" },
    { "org.apache.spark.sql.streaming.StreamingQueryException", "STREAM_FAILED" },
    { "org.apache.spark.sql.connect.common.InvalidPlanInput", "CONNECT_INVALID_PLAN" },
    { RUNTIME, "USER_RAISED_EXCEPTION DUPLICATED_MAP_KEY NULL_MAP_KEY MAP_KEY_VALUE_DIFF "
               "EXCEED_LIMIT_LENGTH INVALID_INDEX_OF_ZERO SCALAR_SUBQUERY_TOO_MANY_ROWS "
               "COLLECTION_SIZE_LIMIT" },
    { GENERAL, "OPERATION_CANCELED INVALID_HANDLE OUT_OF_MEMORY EXECUTION_ERROR INTERNAL_ERROR "
               "IO_ERROR FAILED_READ_FILE MALFORMED_RECORD DELTA_CONCURRENT DELTA_METADATA_CHANGED "
               "DELTA_PROTOCOL_CHANGED DELTA_VIOLATE_CONSTRAINT DELTA_NOT_NULL_CONSTRAINT" },
    { "java.lang.UnsupportedOperationException", "DELTA_MULTIPLE_SOURCE DELTA_CANNOT_MODIFY" },
};

/* Spark has one class for a bad cast, and an exception for each kind of target. */
static const char *exception_of_cast(const char *message)
{
    const char *target = g_strrstr(message, "' to ");
    target = target ? target + strlen("' to ") : "";
    return g_str_has_prefix(target, "DATE") || g_str_has_prefix(target, "TIMESTAMP")
               ? "java.time.DateTimeException"
           : g_str_has_prefix(target, "BOOLEAN") ? RUNTIME
                                                 : "java.lang.NumberFormatException";
}

static const char *exception_of(const Request *request, const Error *failure)
{
    if (error_is(failure, "CAST_INVALID_INPUT"))
        return exception_of_cast(failure->message);
    for (size_t i = 0; i < G_N_ELEMENTS(exceptions); i++) {
        g_auto(GStrv) classes = g_strsplit(exceptions[i].value, " ", 0);
        for (char **class = classes; *class; class++)
            if (g_str_has_prefix(failure->code, *class))
                return exceptions[i].key;
    }
    return request->computing ? RUNTIME : ANALYSIS;
}

static const char *error_key(const Request *request, const char *id)
{
    return arena_printf(request->arena, "error/%s", id);
}

/* Only the last few are kept, each in an arena that holds nothing else. */
static const char *keep_text(const Request *failed, const char *text)
{
    static int count;
    const char *id =
        arena_printf(failed->arena, "%u", (unsigned)g_atomic_int_add(&count, 1) % KEPT_ERRORS);
    Arena *own = arena_new();
    client_store(failed->client, error_key(failed, id), own, arena_strdup(own, text), NULL);
    return id;
}

void finish_with_error(Request *request, const Error *failure)
{
    Arena *arena = request->arena;
    upb_Arena *messages = request->messages;
    const char *exception = exception_of(request, failure);
    const char *text = arena_utf8(arena, error_text(arena, failure));
    Options facts =
        VEC_OF(arena, Options, { "classes", arena_printf(arena, "[\"%s\"]", exception) },
               { "errorClass", failure->code }, { "messageParameters", "{}" });
    if (strlen(text) > MOST_TRAILER_TEXT) {
        if (request->client)
            PUSH(arena, facts, (Option){ "errorId", keep_text(request, text) });
        text = OWN(arena, g_utf8_make_valid(text, MOST_TRAILER_TEXT), g_free);
    }

    google_rpc_ErrorInfo *info = google_rpc_ErrorInfo_new(messages);
    google_rpc_ErrorInfo_set_reason(info, VIEW(exception));
    google_rpc_ErrorInfo_set_domain(info, VIEW("org.apache.spark"));
    EACH (fact, facts)
        google_rpc_ErrorInfo_metadata_set(info, VIEW(fact->key), VIEW(fact->value), messages);
    google_rpc_Status *status = google_rpc_Status_new(messages);
    google_rpc_Status_set_code(status, RPC_INTERNAL);
    google_rpc_Status_set_message(status, VIEW(text));
    google_protobuf_Any *detail = google_rpc_Status_add_details(status, messages);
    google_protobuf_Any_set_type_url(detail, VIEW("type.googleapis.com/google.rpc.ErrorInfo"));
    google_protobuf_Any_set_value(detail,
                                  request_encode(request, &google__rpc__ErrorInfo_msg_init, info));
    upb_StringView bytes = request_encode(request, &google__rpc__Status_msg_init, status);
    rpc_finish(request->call, RPC_INTERNAL, text, (RpcMessage){ bytes.data, bytes.size });
}

bool fetch_error_details(Request *request, const void *message, void *response,
                         [[maybe_unused]] Error *err)
{
    const char *id = request_text(request, PB(FetchErrorDetailsRequest_error_id)(message));
    const char *text = request_stored(request, error_key(request, id));
    if (text) {
        PB(FetchErrorDetailsResponse_Error) *error =
            PB(FetchErrorDetailsResponse_add_errors)(response, request->messages);
        PB(FetchErrorDetailsResponse_Error_set_message)(error, VIEW(text));
        PB(FetchErrorDetailsResponse_Error_add_error_type_hierarchy)(error, VIEW(GENERAL),
                                                                     request->messages);
        PB(FetchErrorDetailsResponse_set_root_error_idx)(response, 0);
    }
    return true;
}
