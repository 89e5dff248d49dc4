/* connect/analyze.c: the questions about a DataFrame that compute no rows. */
#include "connect/methods.h"

#include "bind/access.h"
#include "bind/nullability.h"
#include "connect/cache.h"
#include "connect/outline.h"
#include "connect/translate.h"
#include "connect/types.h"
#include "delta/snapshot.h"
#include "source/file_source.h"
#include "store/remote.h"

#include <xxhash.h>

#define SPARK_VERSION "4.1.2"

#define ASKED(field) PB(AnalyzePlanRequest_##field)(message)
#define ANSWER(field) PB(AnalyzePlanResponse_mutable_##field)(response, request->messages)

typedef PB(AnalyzePlanRequest) Question;
typedef PB(AnalyzePlanResponse) Answer;

static Plan *bind_root(Request *request, const PB(Plan) * plan, Error *err)
{
    if (!plan || !PB(Plan_has_root)(plan))
        return request_refuse("Plan", plan ? PB(Plan_op_type_case)(plan) : 0, err);
    Plan *query = translate_relation(request, PB(Plan_root)(plan), err);
    return query ? request_analyze(request, query, err) : NULL;
}

static bool tell_schema(Request *request, const Question *message, Answer *response, Error *err)
{
    const Plan *plan = bind_root(request, PB(AnalyzePlanRequest_Schema_plan)(ASKED(schema)), err);
    if (!plan)
        return false;
    PB(DataType) *schema = type_to_message(request, plan_described_schema(request->arena, plan));
    PB(AnalyzePlanResponse_Schema_set_schema)(ANSWER(schema), schema);
    return true;
}

static bool tell_tree(Request *request, const Question *message, Answer *response, Error *err)
{
    const PB(AnalyzePlanRequest_TreeString) *asked = ASKED(tree_string);
    const Plan *plan = bind_root(request, PB(AnalyzePlanRequest_TreeString_plan)(asked), err);
    if (!plan)
        return false;
    int levels = PB(AnalyzePlanRequest_TreeString_level)(asked);
    const char *tree = outline_schema(request->arena, plan_described_schema(request->arena, plan),
                                      levels > 0 ? levels : INT_MAX);
    PB(AnalyzePlanResponse_TreeString_set_tree_string)(ANSWER(tree_string), VIEW(tree));
    return true;
}

static bool tell_plan(Request *request, const Question *message, Answer *response, Error *err)
{
    const Plan *plan = bind_root(request, PB(AnalyzePlanRequest_Explain_plan)(ASKED(explain)), err);
    if (!plan)
        return false;
    const char *text = outline_plan(request->arena, plan);
    PB(AnalyzePlanResponse_Explain_set_explain_string)(ANSWER(explain), VIEW(text));
    return true;
}

static bool tell_local(Request *request, const Question *message, Answer *response, Error *err)
{
    const Plan *plan =
        bind_root(request, PB(AnalyzePlanRequest_IsLocal_plan)(ASKED(is_local)), err);
    if (!plan)
        return false;
    Scans scans = plan_scans(request->arena, plan);
    bool local = scans.len;
    EACH (scan, scans)
        local &= (*scan)->rows != NULL;
    PB(AnalyzePlanResponse_IsLocal_set_is_local)(ANSWER(is_local), local);
    return true;
}

static bool tell_streaming(Request *request, const Question *message, Answer *response, Error *err)
{
    const PB(Plan) *asked = PB(AnalyzePlanRequest_IsStreaming_plan)(ASKED(is_streaming));
    const Plan *plan = bind_root(request, asked, err);
    if (!plan)
        return false;
    PB(AnalyzePlanResponse_IsStreaming_set_is_streaming)(ANSWER(is_streaming),
                                                         plan_is_streaming(plan));
    return true;
}

static bool add_files(Arena *arena, const Scan *scan, Names *paths, Error *err)
{
    if (scan->source)
        PUSH_ALL(arena, *paths, file_source_paths(arena, scan->source));
    if (!scan->snapshot)
        return true;
    DeltaFiles files = scan->files ? *scan->files : scan->snapshot->files;
    EACH (file, files) {
        const char *path = delta_file_location(arena, scan->snapshot, *file, err);
        if (!path)
            return false;
        PUSH(arena, *paths, store_uri(arena, path));
    }
    return true;
}

/* A file's path has the values of its partition columns, whatever a policy or a view hides. */
static bool may_list_files(const Session *session, const Scan *scan, Error *err)
{
    const Reading *reading = scan->reading;
    return !reading || !(reading->policies || reading->through) ||
           access_require_owner(session, "list the files behind a view, a mask or a row filter",
                                err);
}

static bool tell_files(Request *request, const Question *message, Answer *response, Error *err)
{
    const Plan *plan =
        bind_root(request, PB(AnalyzePlanRequest_InputFiles_plan)(ASKED(input_files)), err);
    if (!plan)
        return false;
    Scans scans = plan_scans(request->arena, plan);
    Names paths = { 0 };
    EACH (scan, scans)
        if (!may_list_files(request->session, *scan, err) ||
            !add_files(request->arena, *scan, &paths, err))
            return false;
    names_sort(paths);
    PB(AnalyzePlanResponse_InputFiles) *answer = ANSWER(input_files);
    for (int i = 0; i < paths.len; i++)
        if (!i || strcmp(paths.items[i - 1], paths.items[i]) != 0)
            PB(AnalyzePlanResponse_InputFiles_add_files)(answer, VIEW(paths.items[i]),
                                                         request->messages);
    return true;
}

static bool tell_parsed(Request *request, const Question *message, Answer *response, Error *err)
{
    upb_StringView text = PB(AnalyzePlanRequest_DDLParse_ddl_string)(ASKED(ddl_parse));
    const Type *type = type_from_text(request->arena, request_text(request, text), err);
    if (!type)
        return false;
    PB(AnalyzePlanResponse_DDLParse_set_parsed)(ANSWER(ddl_parse), type_to_message(request, type));
    return true;
}

static bool tell_ddl(Request *request, const Question *message, Answer *response, Error *err)
{
    upb_StringView text = PB(AnalyzePlanRequest_JsonToDDL_json_string)(ASKED(json_to_ddl));
    const Type *type = type_from_text(request->arena, request_text(request, text), err);
    if (!type)
        return false;
    const char *ddl = outline_ddl(request->arena, type);
    PB(AnalyzePlanResponse_JsonToDDL_set_ddl_string)(ANSWER(json_to_ddl), VIEW(ddl));
    return true;
}

static uint64_t plan_hash(Request *request, const PB(Plan) * plan)
{
    const PB(Relation) *relation = plan ? PB(Plan_root)(plan) : NULL;
    const char *text = relation ? relation_text(request, relation) : "";
    return XXH3_64bits(text, strlen(text));
}

static bool tell_same(Request *request, const Question *message, Answer *response)
{
    const PB(AnalyzePlanRequest_SameSemantics) *asked = ASKED(same_semantics);
    bool same = plan_hash(request, PB(AnalyzePlanRequest_SameSemantics_target_plan)(asked)) ==
                plan_hash(request, PB(AnalyzePlanRequest_SameSemantics_other_plan)(asked));
    PB(AnalyzePlanResponse_SameSemantics_set_result)(ANSWER(same_semantics), same);
    return true;
}

static bool tell_hash(Request *request, const Question *message, Answer *response)
{
    const PB(Plan) *asked = PB(AnalyzePlanRequest_SemanticHash_plan)(ASKED(semantic_hash));
    PB(AnalyzePlanResponse_SemanticHash_set_result)(ANSWER(semantic_hash),
                                                    (int32_t)plan_hash(request, asked));
    return true;
}

static bool persist(Request *request, const Question *message, Answer *response)
{
    const PB(AnalyzePlanRequest_Persist) *asked = ASKED(persist);
    cache_set_level(request, PB(AnalyzePlanRequest_Persist_relation)(asked),
                    PB(AnalyzePlanRequest_Persist_storage_level)(asked));
    return ANSWER(persist);
}

static bool unpersist(Request *request, const Question *message, Answer *response)
{
    const PB(Relation) *relation = PB(AnalyzePlanRequest_Unpersist_relation)(ASKED(unpersist));
    cache_set_level(request, relation, NULL);
    return ANSWER(unpersist);
}

static bool tell_level(Request *request, const Question *message, Answer *response)
{
    const PB(Relation) *relation =
        PB(AnalyzePlanRequest_GetStorageLevel_relation)(ASKED(get_storage_level));
    PB(StorageLevel) *level = (PB(StorageLevel) *)cache_level(request, relation);
    if (!level) {
        level = PB(StorageLevel_new)(request->messages);
        PB(StorageLevel_set_replication)(level, 1);
    }
    PB(AnalyzePlanResponse_GetStorageLevel_set_storage_level)(ANSWER(get_storage_level), level);
    return true;
}

bool analyze_plan(Request *request, const void *message, void *response, Error *err)
{
    int kind = PB(AnalyzePlanRequest_analyze_case)(message);
    switch (kind) {
    case PB(AnalyzePlanRequest_analyze_schema):
        return tell_schema(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_tree_string):
        return tell_tree(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_explain):
        return tell_plan(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_is_local):
        return tell_local(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_is_streaming):
        return tell_streaming(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_input_files):
        return tell_files(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_ddl_parse):
        return tell_parsed(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_json_to_ddl):
        return tell_ddl(request, message, response, err);
    case PB(AnalyzePlanRequest_analyze_same_semantics):
        return tell_same(request, message, response);
    case PB(AnalyzePlanRequest_analyze_semantic_hash):
        return tell_hash(request, message, response);
    case PB(AnalyzePlanRequest_analyze_persist):
        return persist(request, message, response);
    case PB(AnalyzePlanRequest_analyze_unpersist):
        return unpersist(request, message, response);
    case PB(AnalyzePlanRequest_analyze_get_storage_level):
        return tell_level(request, message, response);
    case PB(AnalyzePlanRequest_analyze_spark_version):
        PB(AnalyzePlanResponse_SparkVersion_set_version)(ANSWER(spark_version),
                                                         VIEW(SPARK_VERSION));
        return true;
    default:
        return request_refuse("AnalyzePlanRequest", kind, err);
    }
}
