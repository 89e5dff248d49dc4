/* Merges the files' schemas and checks each file against the result. */
#include "source/parquet_files.h"

#include "source/scalar.h"
#include "source/schema.h"

typedef struct Check {
    const ReadOptions *options;
    const LandingFile *file;
    Error *err;
} Check;

ParquetOutline *parquet_files_read(Arena *arena, LandingFiles files, Error *err)
{
    Names paths = { 0 };
    EACH (file, files)
        PUSH(arena, paths, file->path);
    ParquetOutline *outlines = parquet_read_outlines(arena, paths, err);
    int64_t arrival = 0;
    for (int i = 0; outlines && i < files.len; arrival += outlines[i++].rows)
        files.items[i].first_arrival = arrival;
    return outlines;
}

const Type *parquet_files_merge(Arena *arena, const ParquetOutline *outlines, int count)
{
    const Type *merged = type_struct(arena, (Fields){ 0 });
    for (int i = 0; i < count; i++)
        if (!i || !type_equal(outlines[i].schema, outlines[i - 1].schema))
            merged = schema_evolve(arena, merged, outlines[i].schema, true);
    return merged;
}

static bool is_time(const Type *type)
{
    return type->kind == T_TIMESTAMP || type->kind == T_TIMESTAMP_NTZ;
}

/* An integer that is too large for a narrower column fails when it is read. */
static bool converts_safely(const Type *from, const Type *to)
{
    if (type_is_numeric(from) && type_is_numeric(to))
        return type_is_integral(from) || guess_covers(guess_of(to), guess_of(from));
    return from->kind == to->kind || from->kind == T_VOID || (is_time(from) && is_time(to)) ||
           (to->kind == T_STRING && (type_is_integral(from) || from->kind == T_DATE));
}

static bool accepts_new_column(const Check *check, const char *name)
{
    Evolution evolution = check->options->evolution;
    if (evolution != EVOLVE_FAIL && evolution != EVOLVE_RESCUE)
        return true;
    fail(check->err, "UNKNOWN_FIELD_EXCEPTION", check->options->span, "%s has the new column `%s`",
         check->file->shown, name);
    return error_hint(check->err, "%sAdd the column to the schema or to schemaHints.",
                      evolution == EVOLVE_RESCUE ? "Columns of Parquet files are not rescued. "
                                                 : "");
}

static bool check_type(const Check *check, const char *name, const Type *from, const Type *to)
{
    if (!converts_safely(from, to)) {
        g_autoptr(Arena) arena = arena_new();
        return fail(check->err, "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                    check->options->span, "in %s, `%s` is %s, which cannot be read as %s",
                    check->file->shown, name, type_sql(arena, from), type_sql(arena, to));
    }
    EACH (field, from->fields) {
        int at = type_find_field_near(to, field->name, field - from->fields.items);
        if (at < 0 ? !accepts_new_column(check, field->name)
                   : !check_type(check, field->name, field->type, to->fields.items[at].type))
            return false;
    }
    return !from->element || check_type(check, name, from->element, to->element);
}

bool parquet_files_check(const ReadOptions *options, LandingFiles files,
                         const ParquetOutline *outlines, const Type *schema, Error *err)
{
    for (int i = 0; i < files.len; i++)
        if ((!i || outlines[i].schema != outlines[i - 1].schema) &&
            !check_type(&(Check){ options, &files.items[i], err }, "", outlines[i].schema, schema))
            return false;
    return true;
}
