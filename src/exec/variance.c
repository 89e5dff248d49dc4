#include "exec/variance.h"

#include <math.h>

/* Welford's running values: the two means, and the sum of the products of deviations. */
typedef struct Spread {
    double count, x, y, products;
} Spread;

static idx_t spread_size([[maybe_unused]] duckdb_function_info info)
{
    return sizeof(Spread);
}

static void start([[maybe_unused]] duckdb_function_info info, duckdb_aggregate_state state)
{
    *(Spread *)state = (Spread){ 0 };
}

static Column argument(duckdb_data_chunk input, idx_t index)
{
    duckdb_vector vector = duckdb_data_chunk_get_vector(input, index);
    return (Column){ .values = duckdb_vector_get_data(vector),
                     .validity = duckdb_vector_get_validity(vector) };
}

static void add_values([[maybe_unused]] duckdb_function_info info, duckdb_data_chunk input,
                       duckdb_aggregate_state *states)
{
    idx_t last = duckdb_data_chunk_get_column_count(input) - 1;
    Column xs = argument(input, 0), ys = argument(input, last);
    for (int64_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        if (column_is_null(&xs, row) || column_is_null(&ys, row))
            continue;
        Spread *spread = (Spread *)states[row];
        double y = VALUES(double, &ys)[row], dx = VALUES(double, &xs)[row] - spread->x;
        double step = dx / ++spread->count;
        spread->x += step;
        spread->y = last ? spread->y + (y - spread->y) / spread->count : spread->x;
        spread->products += dx * (last ? y - spread->y : dx - step);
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
            double all = to->count + from.count, dx = from.x - to->x, step = (from.y - to->y) / all;
            to->products = to->products + from.products + dx * step * to->count * from.count;
            to->x += dx / all * from.count;
            to->y += step * from.count;
            to->count = all;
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
            variances[offset + i] = isfinite(spread->x) && isfinite(spread->y)
                                        ? spread->products / (spread->count - is_sample)
                                        : NAN;
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(result), offset + i);
    }
}

void variance_define(duckdb_connection connection, const char *name, const void *data)
{
    const VarianceKind *kind = data;
    static char sample_mark;
    duckdb_aggregate_function function = duckdb_create_aggregate_function();
    duckdb_logical_type real = duckdb_create_logical_type(DUCKDB_TYPE_DOUBLE);
    duckdb_aggregate_function_set_name(function, name);
    for (int i = 0; i <= kind->is_pair; i++)
        duckdb_aggregate_function_add_parameter(function, real);
    duckdb_aggregate_function_set_return_type(function, real);
    duckdb_aggregate_function_set_functions(function, spread_size, start, add_values, merge,
                                            finish);
    if (kind->is_sample)
        duckdb_aggregate_function_set_extra_info(function, &sample_mark, NULL);
    duckdb_register_aggregate_function(connection, function);
    duckdb_destroy_logical_type(&real);
    duckdb_destroy_aggregate_function(&function);
}
