/* Tidies a header's names, and chooses between going by name and going by position. */
#include "source/csv/header.h"

char *csv_unnamed_column(Arena *arena, int position)
{
    return arena_printf(arena, "_c%d", position);
}

static const char *trim_name(Arena *arena, const CsvOptions *csv, const char *name)
{
    const char *end = name + strlen(name);
    while (!csv->keeps_left && name < end && g_unichar_isspace(g_utf8_get_char(name)))
        name = g_utf8_next_char(name);
    while (!csv->keeps_right && name < end &&
           g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return *end ? arena_strndup(arena, name, end - name) : name;
}

/* As in Spark, a name that is empty or repeated takes its position. */
static Names distinct_names(Arena *arena, const CsvOptions *csv, Names spelt)
{
    g_autoptr(GHashTable) first_use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Names names = VEC_COPY(arena, spelt);
    for (int i = 0; i < spelt.len; i++) {
        if (!*spelt.items[i] || g_str_equal(spelt.items[i], csv->null_value)) {
            names.items[i] = csv_unnamed_column(arena, i);
            continue;
        }
        char *lower = g_utf8_strdown(spelt.items[i], -1);
        int earlier = GPOINTER_TO_INT(g_hash_table_lookup(first_use, lower)) - 1;
        g_hash_table_insert(first_use, lower, GINT_TO_POINTER(i + 1));
        if (earlier >= 0) {
            names.items[earlier] = arena_printf(arena, "%s%d", spelt.items[earlier], earlier);
            names.items[i] = arena_printf(arena, "%s%d", spelt.items[i], i);
        }
    }
    return names;
}

/* In lower case, with an underscore for each run of spaces and underscores between words. */
static char *plain_name(Arena *arena, const char *name)
{
    char *plain = arena_lower(arena, name), *out = plain;
    for (const char *at = plain + strspn(plain, " "); *at;) {
        size_t gap = strspn(at, " _");
        if (gap && (at[gap] || memchr(at, '_', gap)))
            *out++ = '_';
        at += gap;
        if (*at)
            *out++ = *at++;
    }
    *out = '\0';
    return plain;
}

static bool starts_alike(Names names, Names known)
{
    for (int i = 0; i < names.len; i++)
        if (i == known.len || !g_str_equal(names.items[i], known.items[i]))
            return false;
    return true;
}

static void note_respelling(CsvHeader *header, const char *written, const char *name)
{
    if (!header->respelt && *name && !g_str_equal(written, name)) {
        header->respelt = written;
        header->respelt_as = name;
    }
}

static void take_known_spellings(Arena *arena, const ReadOptions *options, CsvHeader *header)
{
    Names known = options->csv.known;
    if (!known.len || starts_alike(header->names, known))
        return;
    g_autoptr(GHashTable) exact = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) unclaimed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (name, header->names)
        g_hash_table_add(exact, (char *)*name);
    EACH (name, known)
        if (!g_hash_table_remove(exact, *name))
            g_hash_table_insert(unclaimed, plain_name(arena, *name), (char *)*name);
    EACH (name, header->names) {
        void *spelling;
        if (!g_hash_table_contains(exact, *name) ||
            !g_hash_table_steal_extended(unclaimed, plain_name(arena, *name), NULL, &spelling))
            continue;
        if (options->auto_loader || !name_equal(*name, spelling))
            note_respelling(header, *name, spelling);
        *name = spelling;
    }
}

CsvHeader csv_header_read(Arena *arena, const ReadOptions *options, const CsvRecord *record)
{
    CsvHeader header = { 0 };
    EACH (cell, record->cells) {
        const char *written = OWN(arena, g_utf8_make_valid(cell->text, cell->length), g_free);
        PUSH(arena, header.names, trim_name(arena, &options->csv, written));
        note_respelling(&header, written, LAST(header.names));
    }
    header.names = distinct_names(arena, &options->csv, header.names);
    if (!options->csv.exact_names)
        take_known_spellings(arena, options, &header);
    return header;
}

typedef struct Agreement {
    int shared, in_place;
} Agreement;

static Agreement compare_names(Names header, Names columns)
{
    Agreement agreement = { 0 };
    for (int i = 0; i < header.len; i++) {
        bool in_place = i < columns.len && name_equal(header.items[i], columns.items[i]);
        agreement.in_place += in_place;
        agreement.shared += in_place || names_find(columns, header.items[i]) >= 0;
    }
    return agreement;
}

bool csv_header_is_likely(const ReadOptions *options, CsvHeader header)
{
    Names columns = options->csv.known;
    return compare_names(header.names, columns).shared * 2 > MIN(header.names.len, columns.len);
}

bool csv_header_match(const ReadOptions *options, const char *file, CsvHeader header,
                      Names *columns, Error *err)
{
    Names names = *columns = header.names, known = options->csv.columns;
    if (header.respelt)
        READ_NOTE(options, NOTE_NAME, "%s: the header's `%s` is read as `%s`.", file,
                  header.respelt, header.respelt_as);
    Agreement agreement = compare_names(names, known);
    if (!known.len || (agreement.in_place == names.len && names.len == known.len))
        return true;
    bool moved = agreement.in_place < agreement.shared;
    bool all_found = agreement.shared >= MIN(names.len, known.len);
    bool by_name = options->auto_loader && agreement.shared &&
                   (moved || names.len != known.len || options->rescued_column);
    if (by_name && all_found)
        return true;
    g_autoptr(Arena) arena = arena_new();
    const char *problem =
        arena_printf(arena, "%s: the header (%s) is not the schema's (%s)", file,
                     names_join(arena, names, ", "), names_join(arena, known, ", "));
    Choice enforce = options->csv.enforce_schema;
    if (!by_name && (enforce == CHOICE_NO || (enforce == CHOICE_OPEN && moved && !all_found))) {
        fail(err, "FAILED_READ_FILE", NOWHERE, "%s", problem);
        return error_hint(err, "The option enforceSchema = true takes the fields by position.");
    }
    if (by_name || (moved && enforce == CHOICE_OPEN)) {
        READ_NOTE(options, NOTE_HEADER, "%s. Its fields are taken by name%s.", problem,
                  by_name ? "" : "; Spark, and the option enforceSchema = true, go by position");
    } else {
        READ_NOTE(options, NOTE_HEADER, "%s. Its fields are taken by position.", problem);
        *columns = known;
    }
    return true;
}
