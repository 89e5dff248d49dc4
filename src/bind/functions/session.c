/* Functions whose values come from the session, or from chance. */
#include "bind/function.h"
#include "bind/functions/value_hash.h"
#include "bind/steps/steps.h"
#include "catalog/users.h"

#include <math.h>
#include <xxhash.h>

static Expr *resolve_typeof(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    return expr_string(binder->arena, type_name(binder->arena, call->args.items[0]->type));
}

enum { FACT_USER, FACT_CATALOG, FACT_SCHEMA };

static Expr *resolve_fact(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    const char *facts[] = { binder->session->user, binder->session->current_catalog,
                            binder->session->current_schema };
    if (call->function->variant == FACT_USER)
        PUSH(binder->arena, binder->view_texts, binder->session->user);
    return expr_string(binder->arena, arena_strdup(binder->arena, facts[call->function->variant]));
}

/* The groups are part of what a query means, so a materialized view follows a change of them. */
static Expr *resolve_membership(Binder *binder, Expr *call, Error *err)
{
    Arena *arena = binder->arena;
    Names groups;
    if (!users_groups_of(arena, binder->session->catalog, binder->session->user, &groups, err))
        return NULL;
    const Expr *name = call->args.items[0];
    if (name->kind == EXPR_LITERAL && !name->value.is_null) {
        bool is_member = names_find(groups, arena_lower(arena, name->value.text)) >= 0;
        if (is_member)
            PUSH(arena, binder->view_texts, name->value.text);
        return expr_boolean(arena, is_member);
    }
    PUSH_ALL(arena, binder->view_texts, groups);
    Exprs operands = VEC_OF(arena, Exprs, FUNCTION(binder, err, "lower", call->args.items[0]));
    EACH (group, groups)
        PUSH(arena, operands, expr_string(arena, *group));
    return groups.len ? function_call(binder, "in", operands, err) : expr_boolean(arena, false);
}

static Expr *resolve_input_file(Binder *binder, Expr *call, Error *err)
{
    Expr *path = NEW(binder->arena, Expr, .kind = EXPR_NAME, .span = call->span,
                     .names = VEC_OF(binder->arena, Names, "_metadata", "file_path"));
    if (!scope_find(binder, binder->scope, path, &path, err) || path)
        return path;
    fail_unsupported(err, call->span, "input_file_name() away from the files that it names");
    return error_hint(err, "Call it in the SELECT that reads them.");
}

static Expr *find_row_number(Binder *binder)
{
    const Plan *input = binder->scope ? binder->scope->input : NULL;
    for (int i = input ? input->hidden.len - 1 : -1; i >= 0; i--)
        if (strcmp(input->hidden.items[i]->name, ROW_NUMBER_NAME) == 0)
            return expr_column(binder->arena, input->hidden.items[i]);
    return NULL;
}

/* A seed is followed by the row's number, if the rows have one. */
static Expr *resolve_random(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    Expr *number = call->args.len ? find_row_number(binder) : NULL;
    if (number)
        PUSH(binder->arena, call->args, number);
    return call;
}

static Expr *resolve_increasing_id(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    return find_row_number(binder) ?: call;
}

/* Spark's generator, so that a seed gives the numbers that it gives in one partition there. */
typedef struct Generator {
    uint64_t state;
    double spare; /* Gaussian numbers come in pairs */
    bool has_spare;
} Generator;

static void seed_generator(KernelCall *call)
{
    enum { SCALA_ARRAY_SEED = 0x3c074a61 };
    uint64_t seed = call->arg_count ? (uint64_t)kernel_constant(call, 0)->integer + call->instance
                                    : (uint64_t)g_random_int() << 32 | g_random_int();
    seed = GUINT64_TO_BE(seed);
    Text bytes = text_view((const char *)&seed, sizeof seed);
    Column column = { .type = type_of(T_BINARY), .rows = 1, .values = &bytes };
    uint32_t low = value_hash(HASH_MURMUR3, &column, 0, SCALA_ARRAY_SEED);
    call->state =
        NEW(call->arena, Generator, .state = value_hash(HASH_MURMUR3, &column, 0, low) << 32 | low);
}

static uint64_t next_bits(Generator *generator, int count)
{
    generator->state ^= generator->state << 21;
    generator->state ^= generator->state >> 35;
    generator->state ^= generator->state << 4;
    return generator->state & ((UINT64_C(1) << count) - 1);
}

static double next_uniform(Generator *generator)
{
    uint64_t high = next_bits(generator, 26);
    return (high << 27 | next_bits(generator, 27)) * 0x1p-53;
}

/* Marsaglia's polar method. */
static double next_gaussian(Generator *generator)
{
    generator->has_spare = !generator->has_spare;
    if (!generator->has_spare)
        return generator->spare;
    double x, y, square;
    do {
        x = 2 * next_uniform(generator) - 1;
        y = 2 * next_uniform(generator) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double factor = sqrt(-2 * log(square) / square);
    generator->spare = y * factor;
    return x * factor;
}

/* With a row's number, what is drawn for it does not depend on the rows before it. */
static Generator *generator_for(KernelCall *call, int64_t row)
{
    Generator *generator = call->state;
    if (call->arg_count > 1) {
        int64_t parts[] = { kernel_constant(call, 0)->integer,
                            column_integer(&call->args[1], row) };
        *generator = (Generator){ XXH3_64bits(parts, sizeof parts) };
    }
    return generator;
}

static void uuid_row(KernelCall *call, int64_t row)
{
    Generator *generator = generator_for(call, row);
    next_bits(generator, 1);
    XXH128_hash_t bits = XXH3_128bits(&generator->state, sizeof generator->state);
    uint64_t high = bits.high64, low = bits.low64;
    column_append_string(call->result,
                         arena_printf(call->scratch, "%08x-%04x-4%03x-%04x-%04x%08x",
                                      (unsigned)(high >> 32), (unsigned)(high >> 16) & 0xffff,
                                      (unsigned)high & 0xfff, (unsigned)(low >> 50) | 0x8000,
                                      (unsigned)(low >> 32) & 0xffff, (unsigned)low));
}

static void rand_row(KernelCall *call, int64_t row)
{
    APPEND(double, call->result, next_uniform(generator_for(call, row)));
}

static void randn_row(KernelCall *call, int64_t row)
{
    APPEND(double, call->result, next_gaussian(generator_for(call, row)));
}

/* Like a partition in Spark, each thread has a range of its own. */
static void increasing_id_row(KernelCall *call, [[maybe_unused]] int64_t row)
{
    enum { ROW_BITS = 33 };
    if (!call->state)
        call->state = NEW_ARRAY(call->arena, int64_t, 1);
    int64_t *count = call->state;
    APPEND(int64_t, call->result, ((int64_t)call->instance << ROW_BITS) + (*count)++);
}

const Function session_functions[] = {
    { "is_member is_account_group_member", "string", "boolean", .resolve = resolve_membership,
      .doc = "Whether the user is in a group." },
    { "input_file_name", "", .resolve = resolve_input_file,
      .doc = "The same as _metadata.file_path." },
    { "monotonically_increasing_id", "", "bigint", FN_RANDOM | FN_SEES_NULLS, resolve_increasing_id,
      .row = increasing_id_row, .doc = "A number that no other row of the query gets." },
    { "spark_partition_id", "", "int", .sql = "0", .doc = "0, as all rows are one partition." },
    { "typeof", "any", .resolve = resolve_typeof, .doc = "The name of the value's type." },
    { "current_user user session_user", "", .resolve = resolve_fact, .variant = FACT_USER,
      .doc = "The name of the session's user." },
    { "current_catalog", "", .resolve = resolve_fact, .variant = FACT_CATALOG,
      .doc = "The catalog in use." },
    { "current_schema current_database", "", .resolve = resolve_fact, .variant = FACT_SCHEMA,
      .doc = "The schema in use." },
    { "rand random", "const bigint?", "double", FN_RANDOM | FN_SEES_NULLS, resolve_random,
      .row = rand_row, .setup = seed_generator, .doc = "A random number from 0 up to 1." },
    { "randn", "const bigint?", "double", FN_RANDOM | FN_SEES_NULLS, resolve_random,
      .row = randn_row, .setup = seed_generator,
      .doc = "A random number from the standard normal distribution." },
    { "uuid", "", "string", FN_RANDOM, .sql = "uuid()", .doc = "A random UUID." },
    { "uuid", "const bigint", "string", FN_RANDOM | FN_SEES_NULLS, resolve_random, .row = uuid_row,
      .setup = seed_generator },
    { 0 },
};
