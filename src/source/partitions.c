/* Finds partition columns, infers their types and converts their values. */
#include "source/partitions.h"

#include "base/value_text.h"
#include "source/scalar.h"

static bool same_keys(Options a, Options b)
{
    for (int i = 0; i < MIN(a.len, b.len); i++)
        if (!name_equal(a.items[i].key, b.items[i].key))
            return false;
    return a.len == b.len;
}

bool partitions_find(Arena *arena, const ReadOptions *options, LandingFiles files, Names *names,
                     Error *err)
{
    *names = (Names){ 0 };
    if (options->listing.partition_columns) {
        char **listed =
            OWN(arena, g_strsplit(options->listing.partition_columns, ",", -1), g_strfreev);
        for (; *listed; listed++)
            if (*g_strstrip(*listed))
                PUSH(arena, *names, *listed);
        return true;
    }
    if (!files.len)
        return true;
    EACH (file, files) {
        if (same_keys(file->partition, files.items->partition))
            continue;
        const char *conflict = arena_printf(arena, "%s and %s are in different partition folders",
                                            files.items->shown, file->shown);
        if (!options->auto_loader)
            return fail(err, "CONFLICTING_PARTITION_COLUMN_NAMES", options->span, "%s", conflict);
        notice("%s, so none becomes a column. The option partitionColumns can name them.",
               conflict);
        return true;
    }
    EACH (folder, files.items->partition)
        if (names_find(*names, folder->key) < 0)
            PUSH(arena, *names, folder->key);
    return true;
}

const Type *partition_type(Arena *arena, const ReadOptions *options, LandingFiles files,
                           const char *name)
{
    if (options->auto_loader && !options->infer_types)
        return type_of(T_STRING);
    /* The options for the files' contents do not apply to their folders. */
    ReadOptions plain = { .csv = options->csv };
    plain.csv.prefer_date = true;
    Guess guess = { T_VOID };
    EACH (file, files) {
        const char *value = options_get(file->partition, name);
        if (!value)
            continue;
        size_t length = strlen(value);
        Guess seen = scalar_guess(&plain, value, length);
        bool is_text = seen.kind == T_BOOLEAN ||
                       (seen.kind == T_TIMESTAMP &&
                        (length < strlen("2024-01-31 10:00:00") || value[10] != ' '));
        guess = guess_join(guess, is_text ? (Guess){ T_STRING } : seen);
    }
    return guess.kind == T_VOID ? type_of(T_STRING) : guess_type(arena, guess);
}

bool partition_append(Column *column, const ReadOptions *options, const LandingFile *file,
                      const char *name, Error *err)
{
    const char *value = options_get(file->partition, name);
    if (!value) {
        column_append_null(column);
        return true;
    }
    if (!type_is_nested(column->type) &&
        value_parse(column, value, strlen(value), options->zone) == PARSE_OK)
        return true;
    g_autoptr(Arena) arena = arena_new();
    fail(err, "INVALID_PARTITION_VALUE", options->span, "in %s, '%s' is not a valid %s for `%s`",
         file->shown, value, type_sql(arena, column->type), name);
    return error_hint(err, "Rename the folder, or give the column another type in schemaHints.");
}
