/* cli/output.c: the formats of `lochan sql`. */
#include "cli/output.h"

#include "base/json_text.h"
#include "base/value_text.h"
#include "cli/command.h"

#include <stdio.h>
#include <unistd.h>

/* A table takes its widths from its first rows, and a wider value sticks out of its column. */
enum { MEASURED_ROWS = 2000, MEASURED_BYTES = 1 << 22, MAX_PADDED_WIDTH = 160 };

typedef struct Output {
    Arena *arena;
    OutputFormat format;
    GTimeZone *zone;
    bool terminal;
    const Type *schema;
    int64_t rows;
    GString *out, *value;
    bool *is_plain; /* for each column: CSV takes its values as they are */
    /* A table: */
    GString *cells; /* not yet laid out, each ending with a NUL */
    int *widths;
    bool started;
} Output;

static Output *output_new(Arena *arena, OutputFormat format, GTimeZone *zone)
{
    return NEW(arena, Output, .arena = arena, .format = format, .zone = zone,
               .terminal = isatty(STDOUT_FILENO), .out = arena_string(arena),
               .value = arena_string(arena), .cells = arena_string(arena));
}

static void append_repeated(GString *out, char c, int count)
{
    for (int i = 0; i < count; i++)
        g_string_append_c(out, c);
}

static void append_rule(Output *output)
{
    for (int i = 0; i < output->schema->fields.len; i++) {
        g_string_append_c(output->out, '+');
        append_repeated(output->out, '-', output->widths[i] + 2);
    }
    g_string_append(output->out, "+\n");
}

/* Returns the cell after the row's last. */
static const char *append_table_row(Output *output, const char *cell)
{
    for (int i = 0; i < output->schema->fields.len; i++, cell += strlen(cell) + 1) {
        int padding = output->widths[i] - command_text_width(cell);
        bool right = type_is_numeric(output->schema->fields.items[i].type);
        g_string_append(output->out, "| ");
        append_repeated(output->out, ' ', right ? padding : 0);
        g_string_append(output->out, cell);
        append_repeated(output->out, ' ', 1 + (right ? 0 : MAX(padding, 0)));
    }
    g_string_append(output->out, "|\n");
    return cell;
}

static void lay_out_cells(Output *output)
{
    const char *cell = output->cells->str, *end = cell + output->cells->len;
    if (!output->started) {
        append_rule(output);
        cell = append_table_row(output, cell);
        append_rule(output);
        output->started = true;
    }
    while (cell < end)
        cell = append_table_row(output, cell);
    g_string_truncate(output->cells, 0);
}

static void append_table_cell(Output *output, int position, const char *text, size_t length)
{
    size_t start = output->cells->len;
    command_append_visible(output->cells, text, length);
    if (!output->started) {
        int width = command_text_width(output->cells->str + start);
        output->widths[position] = MAX(output->widths[position], MIN(width, MAX_PADDED_WIDTH));
    }
    g_string_append_c(output->cells, '\0');
}

/* An empty string is quoted, which tells it from NULL. */
static void append_csv_field(Output *output, const char *text, size_t length)
{
    bool quoted = !length || strcspn(text, ",\"\r\n") < length;
    append_repeated(output->out, '"', quoted);
    for (const char *end = text + length; text < end;) {
        const char *quote = memchr(text, '"', end - text), *next = quote ? quote + 1 : end;
        if (output->terminal)
            command_append_visible(output->out, text, next - text);
        else
            g_string_append_len(output->out, text, next - text);
        append_repeated(output->out, '"', quote != NULL);
        text = next;
    }
    append_repeated(output->out, '"', quoted);
}

/* `text` ends with a NUL. */
static void append_cell(Output *output, int position, const char *text, size_t length)
{
    bool csv = output->format == OUTPUT_CSV;
    if (output->format == OUTPUT_TABLE) {
        append_table_cell(output, position, text, length);
        return;
    }
    if (position > 0)
        g_string_append(output->out, csv ? "," : " | ");
    if (csv)
        append_csv_field(output, text, length);
    else
        command_append_visible(output->out, text, length);
    if (position == output->schema->fields.len - 1)
        g_string_append_c(output->out, '\n');
}

static bool never_needs_quotes(const Type *type)
{
    return type_is_numeric(type) || type->kind == T_BOOLEAN || type->kind == T_DATE ||
           type->kind == T_TIMESTAMP || type->kind == T_TIMESTAMP_NTZ;
}

static void append_csv(Output *output, const Batch *batch, int64_t row)
{
    for (int i = 0; i < batch->width; i++) {
        const Column *column = &batch->columns[i];
        GString *value = output->is_plain[i] ? output->out : g_string_truncate(output->value, 0);
        bool is_null = column_is_null(column, row);
        if (!is_null)
            value_format(value, column, row, output->zone);
        if (!is_null && !output->is_plain[i])
            append_csv_field(output, value->str, value->len);
        g_string_append_c(output->out, i + 1 < batch->width ? ',' : '\n');
    }
}

static void append_cells(Output *output, const Batch *batch, int64_t row)
{
    for (int i = 0; i < batch->width; i++) {
        GString *value = g_string_truncate(output->value, 0);
        if (column_is_null(&batch->columns[i], row))
            g_string_append(value, "NULL");
        else
            value_format(value, &batch->columns[i], row, output->zone);
        append_cell(output, i, value->str, value->len);
    }
}

static void append_json(Output *output, const Batch *batch, int64_t row)
{
    const JsonStyle style = { output->zone, .keep_nulls = true, .microseconds = true };
    GString *line = output->terminal ? g_string_truncate(output->value, 0) : output->out;
    json_append_row(line, output->schema, batch->columns, row, &style);
    if (output->terminal)
        command_append_visible(output->out, line->str, line->len);
    g_string_append_c(output->out, '\n');
}

static bool flush(Output *output, Error *err)
{
    bool written = fwrite(output->out->str, 1, output->out->len, stdout) == output->out->len &&
                   fflush(stdout) == 0;
    g_string_truncate(output->out, 0);
    return written || fail_errno(err, "write to", "the standard output");
}

static bool begin(void *data, const Type *schema, [[maybe_unused]] Error *err)
{
    Output *output = data;
    output->schema = schema = type_copy(output->arena, schema);
    output->widths = NEW_ARRAY(output->arena, int, schema->fields.len);
    output->is_plain = NEW_ARRAY(output->arena, bool, schema->fields.len);
    for (int i = 0; i < schema->fields.len; i++)
        output->is_plain[i] = never_needs_quotes(schema->fields.items[i].type);
    if (output->format != OUTPUT_JSON && output->format != OUTPUT_NONE)
        EACH (field, schema->fields)
            append_cell(output, field - schema->fields.items, field->name, strlen(field->name));
    return true;
}

static bool print_rows(void *data, const Batch *batch, Error *err)
{
    Output *output = data;
    if (output->format == OUTPUT_NONE)
        return true;
    for (int64_t row = 0; row < batch->rows; row++)
        (output->format == OUTPUT_JSON  ? append_json
         : output->format == OUTPUT_CSV ? append_csv
                                        : append_cells)(output, batch, row);
    output->rows += batch->rows;
    if (output->format == OUTPUT_TABLE &&
        (output->started || output->rows >= MEASURED_ROWS || output->cells->len >= MEASURED_BYTES))
        lay_out_cells(output);
    return flush(output, err);
}

static bool finish(Output *output, Error *err)
{
    if (output->schema && output->format == OUTPUT_TABLE) {
        lay_out_cells(output);
        if (output->rows)
            append_rule(output);
        g_string_append_printf(output->out, "%" G_GINT64_FORMAT " row%s\n", output->rows,
                               output->rows == 1 ? "" : "s");
    }
    return flush(output, err);
}

bool output_statement(Session *session, const Statement *statement, OutputFormat format, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Output *output = output_new(arena, format, session->zone);
    StatementHooks hooks = command_statement_hooks();
    ResultSink sink = { begin, print_rows, output };
    return statement_run(session, statement, &hooks, &sink, err) && finish(output, err);
}
