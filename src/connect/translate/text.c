/* connect/translate/text.c: a relation or an expression as text that holds only its meaning. */
#include "connect/translate.h"

#include <upb/reflection/message.h>

typedef struct Printer {
    Arena *arena;
    GString *out;
    /* Plan ids and lambdas' parameters count up through a program, so they are numbered afresh. */
    GHashTable *numbers;
    /* A pipeline goes by each Routine's version, which is steadier than its pickle. Nor do seeds
     * count, which the client makes up in each run: what is random is computed again anyway. */
    bool in_pipeline;
} Printer;

static void print_message(Printer *printer, const upb_Message *message, const upb_MessageDef *type);

static void print_renumbered(Printer *printer, const char *name)
{
    if (!g_hash_table_contains(printer->numbers, name))
        g_hash_table_insert(printer->numbers, (void *)name,
                            GUINT_TO_POINTER(g_hash_table_size(printer->numbers)));
    g_string_append_printf(printer->out, "#%u",
                           GPOINTER_TO_UINT(g_hash_table_lookup(printer->numbers, name)));
}

static void print_value(Printer *printer, const upb_FieldDef *field, upb_MessageValue value)
{
    GString *out = printer->out;
    const char *name = upb_FieldDef_Name(field);
    upb_StringView text = value.str_val;
    switch (upb_FieldDef_CType(field)) {
    case kUpb_CType_Message:
        return print_message(printer, value.msg_val, upb_FieldDef_MessageSubDef(field));
    case kUpb_CType_Bytes:
        g_string_append(out, OWN(printer->arena,
                                 g_compute_checksum_for_data(
                                     G_CHECKSUM_SHA256,
                                     (const guchar *)text.data ?: (const guchar *)"", text.size),
                                 g_free));
        return;
    case kUpb_CType_String:
        if (g_str_equal(name, "name_parts"))
            return print_renumbered(printer, arena_strndup(printer->arena, text.data, text.size));
        g_string_append_printf(out, "%zu:", text.size);
        for (size_t i = 0; i < text.size; i++)
            g_string_append_c(out, text.data[i] ?: '\1');
        return;
    case kUpb_CType_Bool:
        return g_string_append_printf(out, "%d", value.bool_val);
    case kUpb_CType_Float:
        return g_string_append_printf(out, "%a", value.float_val);
    case kUpb_CType_Double:
        return g_string_append_printf(out, "%a", value.double_val);
    case kUpb_CType_Int64:
    case kUpb_CType_UInt64:
        if (g_str_equal(name, "plan_id"))
            return print_renumbered(printer, arena_number(printer->arena, value.int64_val));
        return g_string_append_printf(out, "%" G_GINT64_FORMAT, value.int64_val);
    default:
        return g_string_append_printf(out, "%d", value.int32_val);
    }
}

typedef struct MapEntry {
    upb_MessageValue key, value;
} MapEntry;

static int compare_keys(const void *left, const void *right)
{
    upb_StringView a = ((const MapEntry *)left)->key.str_val,
                   b = ((const MapEntry *)right)->key.str_val;
    return a.size != b.size ? (a.size > b.size) - (a.size < b.size)
           : a.size         ? memcmp(a.data, b.data, a.size)
                            : 0;
}

/* Every map of the protocol has strings for keys. */
static void print_map(Printer *printer, const upb_FieldDef *field, const upb_Map *map)
{
    const upb_MessageDef *type = upb_FieldDef_MessageSubDef(field);
    VEC(MapEntry) entries = { 0 };
    MapEntry next;
    for (size_t at = kUpb_Map_Begin; upb_Map_Next(map, &next.key, &next.value, &at);)
        PUSH(printer->arena, entries, next);
    if (entries.len)
        qsort(entries.items, entries.len, sizeof(MapEntry), compare_keys);
    EACH (entry, entries) {
        print_value(printer, upb_MessageDef_Field(type, 0), entry->key);
        print_value(printer, upb_MessageDef_Field(type, 1), entry->value);
    }
}

static bool takes_seed(Arena *arena, const upb_Message *message, const upb_MessageDef *type)
{
    if (!g_str_equal(upb_MessageDef_Name(type), "UnresolvedFunction"))
        return false;
    upb_StringView name = PB(Expression_UnresolvedFunction_function_name)((const void *)message);
    return names_find(VEC_OF(arena, Names, "rand", "randn", "uuid"),
                      arena_strndup(arena, name.data, name.size)) >= 0;
}

static void print_message(Printer *printer, const upb_Message *message, const upb_MessageDef *type)
{
    g_string_append_c(printer->out, '{');
    const upb_FieldDef *field;
    upb_MessageValue value;
    for (size_t at = kUpb_Message_Begin;
         upb_Message_Next(message, type, NULL, &field, &value, &at);) {
        const char *name = upb_FieldDef_Name(field);
        if (g_str_equal(name, "origin") || g_str_equal(name, "source_info") ||
            (g_str_equal(name, "common") && g_str_equal(upb_MessageDef_Name(type), "Expression")))
            continue;
        if (printer->in_pipeline &&
            (g_str_equal(name, "command") ||
             (g_str_equal(name, "arguments") && takes_seed(printer->arena, message, type))))
            continue;
        g_string_append_printf(printer->out, " %s=", name);
        if (upb_FieldDef_IsMap(field))
            print_map(printer, field, value.map_val);
        else if (!upb_FieldDef_IsRepeated(field))
            print_value(printer, field, value);
        else
            for (size_t i = 0; i < upb_Array_Size(value.array_val); i++) {
                print_value(printer, field, upb_Array_Get(value.array_val, i));
                g_string_append_c(printer->out, ',');
            }
    }
    g_string_append_c(printer->out, '}');
}

/* The client gives each DataFrame that spark.sql names a random name. */
static const char *renumber_frames(Arena *arena, GString *text)
{
    static const char prefix[] = "_pyspark_connect_temp_view_";
    enum { RANDOM_LENGTH = 32 };
    int number = 0;
    for (const char *found; (found = strstr(text->str, prefix));)
        g_string_replace(
            text, arena_strndup(arena, found, strnlen(found, strlen(prefix) + RANDOM_LENGTH)),
            arena_printf(arena, "#frame%d", number++), 0);
    return text->str;
}

static const char *message_text(Request *request, const void *message, const char *type)
{
    Arena *arena = request->arena;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    Printer printer = { arena, arena_string(arena), numbers, request->server->pipeline };
    if (message)
        print_message(&printer, message, protocol_message(type));
    return renumber_frames(request->arena, printer.out);
}

const char *relation_text(Request *request, const PB(Relation) * relation)
{
    return message_text(request, relation, "Relation");
}

const char *expression_text(Request *request, const PB(Expression) * expression)
{
    return message_text(request, expression, "Expression");
}

const PB(Relation) * relation_input(const PB(Relation) * relation)
{
    const upb_FieldDef *kind = upb_MessageDef_FindFieldByNumber(
        protocol_message("Relation"), PB(Relation_rel_type_case)(relation));
    const upb_FieldDef *input =
        kind ? upb_MessageDef_FindFieldByName(upb_FieldDef_MessageSubDef(kind), "input") : NULL;
    if (!input)
        return NULL;
    const upb_Message *inner = upb_Message_GetFieldByDef(UPB_UPCAST(relation), kind).msg_val;
    return (const PB(Relation) *)upb_Message_GetFieldByDef(inner, input).msg_val;
}
