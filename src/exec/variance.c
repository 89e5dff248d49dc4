#include "exec/variance.h"

/* Welford's running values. */
typedef struct Spread {
    double count, mean, squares;
} Spread;

static idx_t spread_size([[maybe_unused]] duckdb_function_info info)
{
    return sizeof(Spread);
}

static void start([[maybe_unused]] duckdb_function_info info, duckdb_aggregate_state state)
{
    *(Spread *)state = (Spread){ 0 };
}

static void add_values([[maybe_unused]] duckdb_function_info info, duckdb_data_chunk input,
                       duckdb_aggregate_state *states)
{
    duckdb_vector vector = duckdb_data_chunk_get_vector(input, 0);
    Column column = { .values = duckdb_vector_get_data(vector),
                      .validity = duckdb_vector_get_validity(vector) };
    for (int64_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        if (column_is_null(&column, row))
            continue;
        Spread *spread = (Spread *)states[row];
        double distance = VALUES(double, &column)[row] - spread->mean;
        double step = distance / ++spread->count;
        spread->mean += step;
        spread->squares += distance * (distance - step);
    }
}

static void merge([[maybe_unused]] duckdb_function_info info, duckdb_aggregate_state *sources,
                  duckdb_aggregate_state *targets, idx_t count)
{
    for (idx_t i = 0; i < count; i++) {
        Spread *to = (Spread *)targets[i], from = *(Spread *)sources[i];
        if (!to->count) {
            *to = from;
        } else if (from.count) {
            double distance = from.mean - to->mean, step = distance / (to->count + from.count);
            to->squares = to->squares + from.squares + distance * step * to->count * from.count;
            to->mean += step * from.count;
            to->count += from.count;
        }
    }
}

static void finish(duckdb_function_info info, duckdb_aggregate_state *states, duckdb_vector result,
                   idx_t count, idx_t offset)
{
    bool is_sample = duckdb_aggregate_function_get_extra_info(info);
    double *variances = duckdb_vector_get_data(result);
    duckdb_vector_ensure_validity_writable(result);
    for (idx_t i = 0; i < count; i++) {
        const Spread *spread = (Spread *)states[i];
        if (spread->count > is_sample)
            variances[offset + i] = spread->squares / (spread->count - is_sample);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(result), offset + i);
    }
}

void variance_define(duckdb_connection connection, const char *name, const void *is_sample)
{
    static char sample_mark;
    duckdb_aggregate_function function = duckdb_create_aggregate_function();
    duckdb_logical_type real = duckdb_create_logical_type(DUCKDB_TYPE_DOUBLE);
    duckdb_aggregate_function_set_name(function, name);
    duckdb_aggregate_function_add_parameter(function, real);
    duckdb_aggregate_function_set_return_type(function, real);
    duckdb_aggregate_function_set_functions(function, spread_size, start, add_values, merge,
                                            finish);
    if (*(const bool *)is_sample)
        duckdb_aggregate_function_set_extra_info(function, &sample_mark, NULL);
    duckdb_register_aggregate_function(connection, function);
    duckdb_destroy_logical_type(&real);
    duckdb_destroy_aggregate_function(&function);
}
