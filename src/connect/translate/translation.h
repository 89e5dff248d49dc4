/* connect/translate/translation.h: how the files behind connect/translate.h call each other. */
#pragma once
#include "connect/translate.h"
#include "plan/step.h"

typedef struct Translation {
    GHashTable *sources;                  /* the files that call sites name, by path */
    VEC(const PB(Relation) *) references; /* what the enclosing relations offer to subqueries */
    int uses;                             /* of those, so far */
} Translation;

Translation *translation_of(Request *request);

/* Plan.frame for a plan id of the client's, which may be 0. */
static inline int64_t frame_of(bool has_id, int64_t id)
{
    return has_id ? id % INT64_MAX + 1 : 0;
}

int64_t relation_frame(const PB(Relation) * relation);

/* Appends a repeated field of expressions: EXPRESSIONS(request, PB(Drop_columns), drop, &to, err).
 */
[[nodiscard]] bool translate_expressions(Request *request, const PB(Expression) *const *messages,
                                         size_t count, Exprs *exprs, Error *err);
#define REPEATED(translate, request, field, message, exprs, err)                                   \
    ({                                                                                             \
        size_t count_;                                                                             \
        __auto_type messages_ = field(message, &count_);                                           \
        translate(request, messages_, count_, exprs, err);                                         \
    })
#define EXPRESSIONS(...) REPEATED(translate_expressions, __VA_ARGS__)

[[nodiscard]] bool translate_orders(Request *request,
                                    const PB(Expression_SortOrder) *const *messages, size_t count,
                                    Exprs *order, Error *err);
[[nodiscard]] Expr *translate_alias(Request *request, const PB(Expression_Alias) * message,
                                    Error *err);
[[nodiscard]] Expr *translate_literal(Request *request, const PB(Expression_Literal) * literal,
                                      Error *err);
[[nodiscard]] bool translate_literals(Request *request,
                                      const PB(Expression_Literal) *const *messages, size_t count,
                                      Exprs *exprs, Error *err);
/* A column's name as a DataFrame takes it: dots part it, except between backticks. */
[[nodiscard]] Expr *translate_name(Arena *arena, const char *text, Error *err);
[[nodiscard]] bool translate_names(Request *request, const upb_StringView *texts, size_t count,
                                   Exprs *names, Error *err);

/* For a switch over the kinds of `relation`. */
#define CASE(field, translate)                                                                     \
    case PB(Relation_rel_type_##field):                                                            \
        return translate(request, PB(Relation_##field)(relation), err)

/* A step on the relation `input`; NULL if that fails. */
[[nodiscard]] Plan *translate_step(Request *request, StepKind kind, const PB(Relation) * input,
                                   Error *err);

/* createDataFrame, with its rows in the message or sent ahead. */
[[nodiscard]] Plan *translate_local_rows(Request *request, const PB(Relation) * relation,
                                         Error *err);
[[nodiscard]] Plan *translate_tail(Request *request, const PB(Tail) * message, Error *err);
[[nodiscard]] Plan *translate_aggregate(Request *request, const PB(Aggregate) * aggregate,
                                        Error *err);
[[nodiscard]] Plan *translate_observation(Request *request, const PB(CollectMetrics) * message,
                                          Error *err);
/* The methods under `na` and `stat`, and `sample`. Any other relation is refused. */
[[nodiscard]] Plan *translate_statistic(Request *request, const PB(Relation) * relation,
                                        Error *err);
