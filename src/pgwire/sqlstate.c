/* pgwire/sqlstate.c: gives each class of error the code by which PostgreSQL's clients know it. */
#include "pgwire/sqlstate.h"

#include "base/names.h"
#include "pgwire/wire.h"

/* The first whose key starts the class counts. */
static const Option states[] = {
    { "PROTOCOL_VIOLATION", "08P01" },
    { "MESSAGE_TOO_LARGE", "08P01" },
    { "CLIENT_GONE", "08006" },
    { "CLIENT_TIMEOUT", "57P05" },
    { "UNSUPPORTED_DATATYPE", "42704" },
    { "UNSUPPORTED_EXPR", "42803" },
    { "UNSUPPORTED", "0A000" },
    { "RESULT_TYPE_CHANGED", "0A000" },
    { "SCALAR_SUBQUERY_TOO_MANY_ROWS", "21000" },
    { "ARITHMETIC_OVERFLOW", "22003" },
    { "BINARY_ARITHMETIC_OVERFLOW", "22003" },
    { "CAST_OVERFLOW", "22003" },
    { "NUMERIC_VALUE_OUT_OF_RANGE", "22003" },
    { "INVALID_NUMERIC_LITERAL_RANGE", "22003" },
    { "DECIMAL_PRECISION", "22003" },
    { "CANNOT_PARSE_TIMESTAMP", "22007" },
    { "INVALID_TYPED_LITERAL", "22007" },
    { "INVALID_INTERVAL_FORMAT", "22007" },
    { "DATETIME_", "22008" },
    { "DIVIDE_BY_ZERO", "22012" },
    { "REMAINDER_BY_ZERO", "22012" },
    { "INVALID_UTF8_STRING", "22021" },
    { "INVALID_CONF_VALUE", "22023" },
    { "INVALID_TIMEZONE", "22023" },
    { "INVALID_PARAMETER_VALUE", "22023" },
    { "INVALID_EXTRACT_FIELD", "22023" },
    { "INVALID_LIMIT", "2201W" },
    { "INVALID_ARRAY_INDEX", "2202E" },
    { "CAST_INVALID_INPUT", "22P02" },
    { "INVALID_BINARY_VALUE", "22P03" },
    { "READ_ONLY", "25006" },
    { "NO_ACTIVE_TRANSACTION", "25P01" },
    { "IN_FAILED_TRANSACTION", "25P02" },
    { "PREPARED_STATEMENT_NOT_FOUND", "26000" },
    { "SIGN_IN_REFUSED", "28000" },
    { "TOO_MANY_ATTEMPTS", "28000" },
    { "INVALID_CREDENTIALS", "28P01" },
    { "CURSOR_NOT_FOUND", "34000" },
    { "SAVEPOINT_NOT_FOUND", "3B001" },
    { "NO_SUCH_CATALOG", "3D000" },
    { "CATALOG_NOT_FOUND", "3D000" },
    { "SCHEMA_NOT_FOUND", "3F000" },
    { "INSUFFICIENT_PERMISSIONS", "42501" },
    { "PARSE_", "42601" },
    { "INVALID_SQL_SYNTAX", "42601" },
    { "TRAILING_COMMA", "42601" },
    { "UNCLOSED_", "42601" },
    { "AMBIGUOUS_", "42702" },
    { "UNRESOLVED_ROUTINE", "42883" },
    { "UNRESOLVABLE_TABLE_VALUED_FUNCTION", "42883" },
    { "WRONG_NUM_ARGS", "42883" },
    { "UNRESOLVED_", "42703" },
    { "FIELD_NOT_FOUND", "42703" },
    { "SETTING_NOT_FOUND", "42704" },
    { "MISSING_AGGREGATION", "42803" },
    { "MISSING_GROUP_BY", "42803" },
    { "NESTED_AGGREGATE", "42803" },
    { "INVALID_WHERE_CONDITION", "42803" },
    { "DATATYPE_MISMATCH", "42804" },
    { "TABLE_OR_VIEW_NOT_FOUND", "42P01" },
    { "UNBOUND_SQL_PARAMETER", "42P02" },
    { "CURSOR_ALREADY_EXISTS", "42P03" },
    { "PREPARED_STATEMENT_ALREADY_EXISTS", "42P05" },
    { "OUT_OF_MEMORY", "53200" },
    { "TOO_MANY_CONNECTIONS", "53300" },
    { "CONNECTION_LIMIT_EXCEEDED", "54000" },
    { "QUERY_TOO_COMPLEX", "54001" },
    { "FAILED_TO_PARSE_TOO_COMPLEX", "54001" },
    { "CURSOR_ONLY_MOVES_FORWARD", "55000" },
    { "OPERATION_CANCELED", "57014" },
    { "STATEMENT_TIMEOUT", "57014" },
    { "IO_ERROR", "58030" },
    { "FAILED_READ_FILE", "58030" },
    { "PATH_NOT_FOUND", "58P01" },
    { "USER_RAISED_EXCEPTION", "P0001" },
    { "EXECUTION_ERROR", "22000" },
    { "INTERNAL_ERROR", "XX000" },
    { "", "42000" },
};

static void put_field(GString *out, char field, const char *text)
{
    if (!text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(out, field);
    put_string(out, valid);
}

static void put_report(GString *out, char type, const char *severity, const char *sqlstate,
                       const Error *report)
{
    size_t start = put_begin(out, type);
    put_field(out, 'S', severity);
    put_field(out, 'V', severity);
    put_field(out, 'C', sqlstate);
    put_field(out, 'M', report->message);
    put_field(out, 'D', report->place);
    put_field(out, 'H', report->hint);
    /* Drivers know by this name that they should prepare the statement again. */
    put_field(out, 'R', error_is(report, "RESULT_TYPE_CHANGED") ? "RevalidateCachedQuery" : NULL);
    put_integer(out, 0, 1);
    put_end(out, start);
}

void put_error(GString *out, const char *severity, const Error *err)
{
    const Option *state = states;
    while (!g_str_has_prefix(err->code, state->key))
        state++;
    g_autofree char *message = g_strdup_printf("[%s] %s", err->code, err->message);
    put_report(out, 'E', severity, state->value,
               &(Error){ err->code, message, err->place, err->hint });
}

void put_warning(GString *out, const char *sqlstate, const char *text)
{
    put_report(out, 'N', "WARNING", sqlstate, &(Error){ .message = (char *)text });
}
