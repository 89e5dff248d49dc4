#include "source/plain.h"

#include "base/zone.h"
#include "source/csv/layout.h"
#include "source/plain_value.h"
#include "source/source_state.h"

/* U+FFFD is how Java sees a byte that is not UTF-8. */
#define NEVER "\\x00-\\x08\\x0a-\\x1f\\x{fffd}"
#define GAP "[ \\t]*+"
#define HEX "\\p{XDigit}"
#define JSON_STRING                                                                                \
    "\"(?:[^\"\\\\\\t" NEVER "]++|\\\\(?:[\"\\\\/bfnrt]|u(?![dD][89a-fA-F])" HEX "{4}"             \
    "|u[dD][89abAB]" HEX "{2}\\\\u[dD][c-fC-F]" HEX "{2}))*+\""
#define JSON_SCALAR                                                                                \
    JSON_STRING "|-?(?:0|[1-9]\\d{0,99})(?:\\.\\d{1,99})?(?:[eE][+-]?\\d\\d?)?|true|false|null"

enum { UNTYPED_DEPTH = 4, HEAD_BYTES = 64 << 10 };

typedef struct Describer {
    Arena *arena;
    FileSource *source;
    const ReadOptions *options;
    RowRules rules;
    const char *any_json;
} Describer;

static const char *value_of(const Describer *describer, const Type *type, const Type *guess,
                            DecimalMark mark)
{
    return plain_value(describer->arena, describer->options, describer->source->request.options,
                       type, guess, mark);
}

/* Whether the values of a name that the schema lacks are simply dropped. */
static bool drops_strangers(const Describer *describer)
{
    bool rescues =
        describer->options->rescued_column &&
        type_find_field(describer->rules.schema, describer->options->rescued_column) >= 0;
    return !rescues && describer->rules.new_column == NEW_COLUMN_RESCUED;
}

static PlainGroup *group_new(const Describer *describer, const char *format)
{
    Arena *arena = describer->arena;
    PlainGroup *group = NEW(arena, PlainGroup, format);
    group->options = VEC_OF(arena, Options, { "mode", "FAILFAST" },
                            { "timeZone", zone_id(describer->options->zone) });
    for (TypeKind kind = T_DATE; kind <= T_TIMESTAMP; kind++) {
        const char *key = plain_pattern_option(kind);
        const char *pattern = options_get(describer->source->request.options, key);
        if (pattern)
            options_set(arena, &group->options, key, pattern);
    }
    return group;
}

/* For a format that finds the data columns by name. */
static PlainGroup *named_group(const Describer *describer, const char *format)
{
    Arena *arena = describer->arena;
    Fields all = describer->rules.schema->fields, read = { 0 };
    int *fields = NEW_ARRAY(arena, int, all.len);
    for (int i = 0; i < all.len; i++) {
        fields[i] = describer->rules.roles[i] == ROLE_DATA ? read.len : -1;
        if (fields[i] >= 0)
            PUSH(arena, read, (Field){ all.items[i].name, all.items[i].type });
    }
    PlainGroup *group = group_new(describer, format);
    group->schema = type_struct(arena, read);
    group->fields = fields;
    return read.len ? group : NULL;
}

/* JSON. */

/* Items between brackets, with a comma after each but the last. */
static const char *json_list(Arena *arena, char open, const char *item, char close)
{
    return arena_printf(arena, "\\%c" GAP "(?:(?:%s)" GAP "(?:," GAP "(?!\\%c)|(?=\\%c)))*+\\%c",
                        open, item, close, close, close);
}

static const char *json_member(Arena *arena, const char *key, const char *value)
{
    return arena_printf(arena, "%s" GAP ":" GAP "(?:%s)", key, value);
}

static const char *json_untyped(Arena *arena, int depth)
{
    if (!depth)
        return JSON_SCALAR;
    const char *inner = json_untyped(arena, depth - 1);
    return arena_printf(arena, JSON_SCALAR "|%s|%s", json_list(arena, '[', inner, ']'),
                        json_list(arena, '{', json_member(arena, JSON_STRING, inner), '}'));
}

static const char *json_value(const Describer *describer, const Type *type, const Type *guess);

/* `roles` is NULL below the record itself. */
static const char *json_object(const Describer *describer, const Type *type, const Type *guess,
                               const ColumnRole *roles)
{
    Arena *arena = describer->arena;
    Names known = { 0 }, values = { 0 }, keys = { 0 }, members = { 0 };
    for (int i = 0; i < type->fields.len; i++) {
        const Field *field = &type->fields.items[i];
        PUSH(arena, known, plain_literal(arena, field->name));
        if ((roles && roles[i] != ROLE_DATA) || strpbrk(field->name, "\"\\"))
            continue;
        const char *value = json_value(describer, field->type, rows_guess_for(guess, type, i));
        int at = 0;
        while (at < values.len && !g_str_equal(values.items[at], value))
            at++;
        if (at < values.len) {
            keys.items[at] = arena_printf(arena, "%s|%s", keys.items[at], LAST(known));
        } else {
            PUSH(arena, values, value);
            PUSH(arena, keys, LAST(known));
        }
    }
    for (int i = 0; i < values.len; i++)
        PUSH(arena, members,
             json_member(arena, arena_printf(arena, "\"(?:%s)\"", keys.items[i]), values.items[i]));
    if (drops_strangers(describer))
        PUSH(arena, members,
             json_member(arena,
                         arena_printf(arena, "\"(?!(?iu:%s)\")[^\"\\\\\\t" NEVER "]*+\"",
                                      names_join(arena, known, "|")),
                         describer->any_json));
    return json_list(arena, '{', members.len ? names_join(arena, members, "|") : "(?!)", '}');
}

static const char *json_value(const Describer *describer, const Type *type, const Type *guess)
{
    Arena *arena = describer->arena;
    const char *value;
    if (type->kind == T_STRING) {
        value = guess ? NULL : describer->any_json;
    } else if (type->kind == T_STRUCT) {
        value = json_object(describer, type, guess, NULL);
    } else if (type->kind == T_ARRAY) {
        guess = rows_guess_if_kept(guess ? guess->element : NULL, type->element);
        value = json_list(arena, '[', json_value(describer, type->element, guess), ']');
    } else if (type->kind == T_MAP) {
        const char *entry =
            json_member(arena, JSON_STRING, json_value(describer, type_map_value(type), NULL));
        value = json_list(arena, '{', entry, '}');
    } else {
        value = value_of(describer, type, guess, describer->options->decimal_mark);
        if (value && type->kind == T_DECIMAL)
            value = arena_printf(arena, "%s|\"%s\"", value, value);
        else if (value && type_is_datetime(type))
            value = arena_printf(arena, "\"(?:%s)\"", value);
    }
    return value ? arena_printf(arena, "%s|null", value) : "null";
}

/* A JSON null in a VARIANT column is a value to us, so not even that would be plain. */
static PlainGroup *json_group(Describer *describer)
{
    PlainGroup *group = named_group(describer, "json");
    if (!group || type_contains(group->schema, T_VARIANT))
        return NULL;
    const RowRules *rules = &describer->rules;
    describer->any_json = json_untyped(describer->arena, UNTYPED_DEPTH);
    group->line = arena_printf(describer->arena, "(?:" GAP "%s" GAP ")?",
                               json_object(describer, rules->schema, rules->guess, rules->roles));
    return group;
}

/* CSV. */

static const char *csv_text_cell(Arena *arena, const CsvDialect *dialect, const char *separator)
{
    const CsvOptions *csv = dialect->options;
    bool trims = csv->trim_left || csv->trim_right;
    const char *start = trims ? "(?![ \\t])" : "", *end = trims ? "(?<![ \\t])" : "";
    bool doubles = !csv->escape_given || csv->escape == '"';
    const char *escape = csv->escape ? plain_literal(arena, (char[]){ csv->escape, 0 }) : "";
    return arena_printf(arena, "\"%s(?:[^\"\\\\%s" NEVER "]++%s)*+%s\"|%s[^\"%s" NEVER "]*+%s",
                        start, escape, doubles ? "|\"\"" : "", end, start, separator,
                        trims ? "(?<![ ])" : "");
}

static const char *csv_typed_cell(const Describer *describer, const CsvLayout *layout,
                                  const Type *type, const Type *guess)
{
    Arena *arena = describer->arena;
    const char *absent = plain_literal(arena, layout->dialect.options->null_value);
    const char *value = value_of(describer, type, guess, layout->decimal_mark);
    value = value ? arena_printf(arena, "%s|%s", value, absent) : absent;
    return arena_printf(arena, "\"(?:%s)\"|%s|", value, value);
}

/* The source's column for the cells under that name; -1 for none, or for one that has a role. */
static int csv_column(const Describer *describer, const char *name)
{
    const Type *schema = describer->rules.schema;
    int at = type_find_field(schema, name);
    return at >= 0 && describer->rules.roles[at] == ROLE_DATA &&
                   (!describer->options->case_sensitive ||
                    g_str_equal(schema->fields.items[at].name, name))
               ? at
               : -1;
}

static bool csv_is_usual(const CsvLayout *layout)
{
    const CsvDialect *dialect = &layout->dialect;
    const CsvOptions *csv = dialect->options;
    return layout->columns.len && dialect->separator_length == 1 &&
           strchr(",;|\t", *dialect->separator) && csv->quote == '"' && !csv->comment &&
           !*csv->empty_value && !strpbrk(csv->null_value, ",;|\t\"\\ ");
}

static PlainGroup *csv_group(const Describer *describer, const CsvLayout *layout, bool has_header)
{
    Arena *arena = describer->arena;
    const CsvDialect *dialect = &layout->dialect;
    Fields all = describer->rules.schema->fields, read = { 0 };
    const char *separator = plain_literal(arena, dialect->separator);
    const char *text = csv_text_cell(arena, dialect, separator);
    int *fields = memset(NEW_ARRAY(arena, int, all.len), -1, all.len * sizeof(int));
    Names cells = { 0 };
    EACH (name, layout->columns) {
        int at = csv_column(describer, *name);
        bool is_spare = g_str_equal(*name, CSV_SPARE_CELL);
        bool is_stranger = type_find_field(describer->rules.schema, *name) < 0;
        if (at >= 0 ? fields[at] >= 0 || type_is_nested(all.items[at].type) ||
                          type_is_encoded(all.items[at].type)
                    : !is_spare && !(is_stranger && drops_strangers(describer)))
            return NULL;
        const Type *type = at < 0 ? type_of(T_STRING) : all.items[at].type;
        const Type *guess =
            at < 0 ? NULL : rows_guess_for(describer->rules.guess, describer->rules.schema, at);
        bool is_text = type->kind == T_STRING && !guess;
        PUSH(arena, cells,
             arena_printf(arena, "(?:%s)",
                          is_spare  ? ""
                          : is_text ? text
                                    : csv_typed_cell(describer, layout, type, guess)));
        if (at >= 0)
            fields[at] = read.len;
        PUSH(arena, read, (Field){ csv_unnamed_column(arena, read.len), type });
    }
    PlainGroup *group = group_new(describer, "csv");
    group->schema = type_struct(arena, read);
    group->fields = fields;
    group->has_header = has_header;
    group->line = arena_printf(arena, "(?:(?![%s \\t]*+\\z)%s)?", separator,
                               names_join(arena, cells, separator));
    PUSH_ALL(arena, group->options,
             VEC_OF(arena, Options, { "sep", arena_strdup(arena, dialect->separator) },
                    { "header", has_header ? "true" : "false" }, { "escape", "\"" },
                    { "nullValue", arena_strdup(arena, dialect->options->null_value) }));
    return group;
}

/* A file that cannot be opened has no group, and its scan will say why. `known` has the group, or
 * NULL, of each layout so far. */
static PlainGroup *csv_group_of(const Describer *describer, LandingFile *file, GHashTable *known)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) ignored = { 0 };
    Chunker *chunker = chunker_new(arena, describer->options, &csv_syntax.cutter,
                                   (LandingFiles){ file, 1 }, HEAD_BYTES, NULL);
    const Chunk *head;
    if (!chunk_next(chunk_reader_new(arena, chunker), &head, &ignored) || !head ||
        head->start == head->end || head->line > 2 || !csv_is_usual(head->layout))
        return NULL;
    const CsvLayout *layout = head->layout;
    const CsvOptions *csv = layout->dialect.options;
    char *key = arena_printf(describer->arena, "%d%d%d%s%s", (int)head->line, layout->decimal_mark,
                             csv->trim_left || csv->trim_right, layout->dialect.separator,
                             names_join(arena, layout->columns, "\n"));
    if (!g_hash_table_contains(known, key))
        g_hash_table_insert(known, key, csv_group(describer, layout, head->line == 2));
    return g_hash_table_lookup(known, key);
}

/* Hadoop takes a colon for a scheme's, passes over some names, and unpacks by the extension.
 * Whether Java finds a name beyond ASCII depends on its locale. */
static bool has_plain_name(const LandingFile *file)
{
    static const char *const endings[] = { ".bz2", ".deflate", ".snappy",    ".lz4",
                                           ".zst", ".zstd",    "._copying_", ".gzip" };
    const char *name = landing_file_name(file);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(lower, endings[i]))
            return false;
    return g_str_is_ascii(file->path) && !strchr(name, ':') && !strchr("._", *name) &&
           g_str_has_suffix(lower, ".gz") == g_str_has_suffix(name, ".gz");
}

static PlainGroup *text_group(const Describer *describer)
{
    PlainGroup *group = named_group(describer, "text");
    if (!group || group->schema->fields.len != 1 ||
        group->schema->fields.items->type->kind != T_STRING)
        return NULL;
    group->line = "[^" NEVER "]*+";
    return group;
}

PlainGroups plain_groups(Arena *arena, FileSource *source)
{
    const ReadOptions *options = source->options;
    Describer describer = { arena, source, options, source_rules(source, NULL) };
    PlainGroups groups = { 0 };
    if (options->encoding || options->line_separator || options->whole_text)
        return groups;
    PlainGroup *only = options->format == FORMAT_JSON   ? json_group(&describer)
                       : options->format == FORMAT_TEXT ? text_group(&describer)
                                                        : NULL;
    g_autoptr(GHashTable) layouts = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < source->files.len; i++) {
        LandingFile *file = &source->files.items[i];
        PlainGroup *group = !has_plain_name(file) || file->skipped.len ? NULL
                            : options->format == FORMAT_CSV
                                ? csv_group_of(&describer, file, layouts)
                                : only;
        if (group && !group->files.len)
            PUSH(arena, groups, group);
        if (group)
            PUSH(arena, group->files, i);
    }
    return groups;
}

void plain_count_read(FileSource *source, const LandingFile *file, int64_t rows)
{
    __atomic_fetch_add(&source->bytes_read, file->size, __ATOMIC_RELAXED);
    __atomic_fetch_add(&source->rows_read, rows, __ATOMIC_RELAXED);
}

typedef struct KeptNote {
    SourceNote note;
    const Type *schema, *guess;
    LandingFiles files;
} KeptNote;

SourceNote *plain_note(FileSource *source)
{
    const Type *guess = source_rules(source, NULL).guess;
    KeptNote *kept = source->note;
    if (!kept || kept->schema != source->schema || kept->guess != guess ||
        kept->files.items != source->files.items || kept->files.len != source->files.len)
        kept = source->note = NEW(source->arena, KeptNote, { arena_child(source->arena) },
                                  source->schema, guess, source->files);
    return &kept->note;
}
