/* Functions whose values come from chance. A row's variant is the position of its seed. */
#include "bind/coerce.h"
#include "bind/functions/collection.h"
#include "bind/functions/value_hash.h"
#include "bind/steps/steps.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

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
    Expr *number = call->args.len > call->function->variant ? find_row_number(binder) : NULL;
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
    GRand *twister; /* what Spark uses for uuid and shuffle */
} Generator;

static void seed_generator(KernelCall *call)
{
    enum { SCALA_ARRAY_SEED = 0x3c074a61 };
    int at = call->expr->function->variant;
    uint64_t seed = call->arg_count > at
                        ? (uint64_t)kernel_constant(call, at)->integer + call->instance
                        : (uint64_t)g_random_int() << 32 | g_random_int();
    GRand *twister = g_rand_new_with_seed_array((guint32[]){ seed >> 32, seed }, 2);
    seed = GUINT64_TO_BE(seed);
    Text bytes = text_view((const char *)&seed, sizeof seed);
    Column column = { .type = type_of(T_BINARY), .rows = 1, .values = &bytes };
    uint32_t low = value_hash(HASH_MURMUR3, &column, 0, SCALA_ARRAY_SEED);
    call->state =
        NEW(call->arena, Generator, .state = value_hash(HASH_MURMUR3, &column, 0, low) << 32 | low,
            .twister = OWN(call->arena, twister, g_rand_free));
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
    int at = call->expr->function->variant;
    if (call->arg_count > at + 1) {
        int64_t parts[] = { kernel_constant(call, at)->integer,
                            column_integer(&call->args[at + 1], row) };
        *generator = (Generator){ XXH3_64bits(parts, sizeof parts) };
    }
    return generator;
}

static uint32_t next_word(Generator *generator)
{
    if (generator->twister)
        return g_rand_int(generator->twister);
    next_bits(generator, 1);
    return XXH3_64bits(&generator->state, sizeof generator->state);
}

static uint32_t next_below(Generator *generator, uint32_t limit)
{
    if (!(limit & (limit - 1)))
        return (uint64_t)limit * (next_word(generator) >> 1) >> 31;
    for (;;) {
        uint32_t bits = next_word(generator) >> 1;
        if (bits - bits % limit + (limit - 1) <= INT32_MAX)
            return bits % limit;
    }
}

static void uuid_row(KernelCall *call, int64_t row)
{
    Generator *generator = generator_for(call, row);
    uint32_t words[4];
    if (generator->twister) {
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            words[i] = next_word(generator);
    } else {
        next_bits(generator, 1);
        XXH128_hash_t bits = XXH3_128bits(&generator->state, sizeof generator->state);
        words[0] = bits.high64 >> 32;
        words[1] = bits.high64;
        words[2] = (bits.low64 >> 50 << 16) | (bits.low64 >> 32 & 0xffff);
        words[3] = bits.low64;
    }
    g_string_printf(call->buffer, "%08x-%04x-4%03x-%04x-%04x%08x", words[0], words[1] >> 16,
                    words[1] & 0xfff, (words[2] >> 16 & 0x3fff) | 0x8000, words[2] & 0xffff,
                    words[3]);
    kernel_append_buffer(call);
}

static void shuffle_row(KernelCall *call, int64_t row)
{
    Generator *generator = generator_for(call, row);
    Slice slice = kernel_slice(call, 0, row);
    Column *items = call->result->children;
    int64_t first = items->rows, *order = NEW_ARRAY(call->scratch, int64_t, slice.length);
    for (uint64_t i = 0; i < slice.length; i++) {
        uint32_t other = next_below(generator, i + 1);
        order[i] = order[other];
        order[other] = slice.offset + i;
    }
    for (uint64_t i = 0; i < slice.length; i++)
        column_append_from(items, call->args->children, order[i]);
    column_append_slice(call->result, first);
}

static void randstr_row(KernelCall *call, int64_t row)
{
    static const char alphabet[] = G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z;
    Generator *generator = generator_for(call, row);
    int length = ARG(int32_t, call, 0, row);
    if (length < 0)
        return kernel_fail(call, "INVALID_PARAMETER_VALUE.LENGTH",
                           "the length must not be negative");
    while (length--)
        g_string_append_c(call->buffer,
                          alphabet[abs((int32_t)next_bits(generator, 32) % (int)strlen(alphabet))]);
    kernel_append_buffer(call);
}

static Expr *resolve_uniform(Binder *binder, Expr *call, Error *err)
{
    Expr **args = call->args.items;
    const Type *type = coerce_wider(binder, args[0]->type, args[1]->type);
    if (!function_coerce_arg(binder, call, 0, "double", err) ||
        !function_coerce_arg(binder, call, 1, "double", err))
        return NULL;
    Expr *draw = function_call(binder, "rand", (Exprs){ args + 2, call->args.len - 2 }, err);
    Expr *offset = FUNCTION(binder, err, "*", FUNCTION(binder, err, "-", args[1], args[0]), draw);
    return cast_to(binder, FUNCTION(binder, err, "+", args[0], offset), type, CAST_SESSION, err);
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

const Function random_functions[] = {
    { "monotonically_increasing_id", "", "bigint", FN_RANDOM | FN_SEES_NULLS, resolve_increasing_id,
      .row = increasing_id_row, .doc = "A number that no other row of the query gets." },
    { "rand random", "const bigint?", "double", FN_RANDOM | FN_SEES_NULLS, resolve_random,
      .row = rand_row, .setup = seed_generator, .doc = "A random number from 0 up to 1." },
    { "randn", "const bigint?", "double", FN_RANDOM | FN_SEES_NULLS, resolve_random,
      .row = randn_row, .setup = seed_generator,
      .doc = "A random number from the standard normal distribution." },
    { "uniform", "const numeric, const numeric, const bigint?", NULL, FN_RANDOM, resolve_uniform,
      .variant = 2, .doc = "A random number between two, of their type." },
    { "randstr", "const int, const bigint?", "string", FN_RANDOM | FN_RAISES, resolve_random,
      .row = randstr_row, .setup = seed_generator, .variant = 1,
      .doc = "That many random letters and digits." },
    { "shuffle", "array, const bigint?", "$1", FN_RANDOM, resolve_random, .row = shuffle_row,
      .setup = seed_generator, .variant = 1, .doc = "The array in random order." },
    { "uuid", "", "string", FN_RANDOM, .sql = "uuid()", .doc = "A random UUID." },
    { "uuid", "const bigint", "string", FN_RANDOM | FN_SEES_NULLS, resolve_random, .row = uuid_row,
      .setup = seed_generator },
    { 0 },
};
