/* DuckDB is given a function for each name, result type and volatility. */
#include "exec/callback.h"

static void define_callback(duckdb_connection connection, const char *name, const void *data)
{
    const Callback *callback = data;
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY);
    duckdb_logical_type result = duck_logical_type(callback->result);
    duckdb_scalar_function_set_name(function, name);
    duckdb_scalar_function_set_varargs(function, any);
    duckdb_scalar_function_set_return_type(function, result);
    duckdb_scalar_function_set_special_handling(function);
    if (callback->is_volatile)
        duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_function(function, callback->compute);
    duckdb_register_scalar_function(connection, function);
    duckdb_destroy_logical_type(&any);
    duckdb_destroy_logical_type(&result);
    duckdb_destroy_scalar_function(&function);
}

void emit_callback_start(Emitter *out, Callback callback, const void *handle)
{
    g_autoptr(GString) type = g_string_new(NULL);
    duck_type_sql(type, callback.result);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, type->str, type->len);
    g_autofree char *name = g_strdup_printf("%s%s_%.16s", callback.is_volatile ? "volatile_" : "",
                                            callback.name, digest);
    if (out->err->code ||
        !duck_define(out->session->duck, name, define_callback, &callback, out->err))
        return;
    emit(out, "%s(", name);
    emit_handle(out, handle);
}

Batch callback_arguments(Arena *arena, duckdb_data_chunk input, Exprs exprs)
{
    int width = duckdb_data_chunk_get_column_count(input) - 1;
    Batch batch = { duckdb_data_chunk_get_size(input), width, NEW_ARRAY(arena, Column, width) };
    for (int i = 0; i < width; i++)
        duck_view(arena, duckdb_data_chunk_get_vector(input, i + 1), exprs.items[i]->type,
                  batch.rows, &batch.columns[i]);
    return batch;
}

void callback_fail(duckdb_function_info info, Error *err)
{
    g_autofree char *text = duck_error_text(err);
    duckdb_scalar_function_set_error(info, text);
}
