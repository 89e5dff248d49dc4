/* Decodes JSON by a tree of nodes that mirrors the schema.
 *
 * Records mostly repeat the last one's layout. So each member remembers the bytes that led from
 * its value to the next, such as `, "amount": `, and whose they were. While they match, an
 * object is read without parsing or looking up a key. Where they do not, a small table finds the
 * member by its key as that stands in the text. */
#include "source/json/decoder.h"

#include "base/decimal.h"
#include "base/variant.h"
#include "source/file_value.h"

enum { LEAD_VECTOR = 32, LEAD_MAX = 96, STRANGERS_MAX = 1024, MISSES_PER_LESSON = 61 };

typedef uint64_t Pair __attribute__((vector_size(16), aligned(1), may_alias));
typedef struct Node Node;

typedef struct Lead {
    Pair mask[2]; /* of the first LEAD_VECTOR bytes */
    Node *member; /* NULL if nothing is expected */
    size_t length;
    char bytes[LEAD_MAX];
} Lead;

typedef enum ShortCut {
    CUT_NONE,
    CUT_LONG,
    CUT_DOUBLE,
    CUT_BOOLEAN,
    CUT_SKIP,
} ShortCut;

/* Tells keys of up to 16 bytes apart. */
typedef struct KeyPrint {
    uint64_t head, tail;
    size_t length;
} KeyPrint;

typedef struct KnownKey {
    KeyPrint print;
    Node *member; /* NULL in a free place */
} KnownKey;

/* What happens to a member that has no column. */
typedef enum Fate { FATE_SKIP, FATE_RESCUE, FATE_NEW } Fate;

struct Node {
    bool is_plain_string; /* the commonest short cut, which is spared the jump by `cut` */
    ShortCut cut;
    Column *column;
    Lead next[2]; /* what followed it last, and before that */

    const char *name;
    const Type *guess;
    Fate fate;
    Node *element; /* of an array; of a map, its value */
    /* A struct: */
    Lead first[2];
    VEC(Node *) filled; /* the members that have a column */
    GHashTable *members;
    KnownKey *known; /* the schema's members; at most a quarter of the places are taken */
    int known_bits;
    Node *stranger; /* stands for the unknown keys beyond STRANGERS_MAX */
};

struct JsonDecoder {
    Arena *arena;
    Rows *rows;
    JsonLexer *lexer;
    Node *root;
    VEC(Node *) nodes;
    int strangers;
    unsigned misses; /* of the leads */
    bool mismatch;   /* the value just decoded did not fit, and became NULL */
    GString *scratch;
    VariantBuilder *variants;
};

static ShortCut choose_cut(const Type *type)
{
    switch (type->kind) {
    case T_LONG:
        return CUT_LONG;
    case T_DOUBLE:
        return CUT_DOUBLE;
    case T_BOOLEAN:
        return CUT_BOOLEAN;
    default:
        return CUT_NONE;
    }
}

static Node *node_new(JsonDecoder *decoder, const char *name, Fate fate)
{
    Node *node = NEW(decoder->arena, Node, .name = name, .fate = fate,
                     .cut = fate == FATE_SKIP ? CUT_SKIP : CUT_NONE);
    PUSH(decoder->arena, decoder->nodes, node);
    return node;
}

/* The key is followed by padding. */
static inline KeyPrint key_print(const char *key, size_t length)
{
    enum { WORD = sizeof(uint64_t) };
    size_t in_head = MIN(length, WORD);
    uint64_t mask = (UINT64_C(1) << 4 * in_head << 4 * in_head) - 1;
    return (KeyPrint){ load_word(key) & mask, load_word(key + length - in_head) & mask, length };
}

/* The key's place in the table, or the free one that it would take. */
static inline KnownKey *find_known(const Node *node, const char *key, size_t length)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    KeyPrint print = key_print(key, length);
    uint64_t hash = ((print.head * golden >> 29) + print.tail + length) * golden;
    for (uint64_t place = hash >> (64 - node->known_bits);; place++) {
        KnownKey *known = &node->known[place & ((1 << node->known_bits) - 1)];
        if (!known->member || (known->print.head == print.head && known->print.tail == print.tail &&
                               known->print.length == length))
            return known;
    }
}

/* Of long names that differ only in the middle, the table has the last. */
static void make_known(const Node *node, Node *member)
{
    size_t length = strlen(member->name);
    g_autofree char *key = memcpy(g_malloc0(length + PADDING), member->name, length);
    *find_known(node, key, length) = (KnownKey){ key_print(key, length), member };
}

static void attach(JsonDecoder *decoder, Node *node, Column *column, const Type *guess);

static void attach_members(JsonDecoder *decoder, Node *node)
{
    const Rows *rows = decoder->rows;
    bool is_root = node->column == &rows->root;
    Fields fields = node->column->type->fields;
    node->members = arena_string_table(decoder->arena);
    node->known_bits = g_bit_storage(fields.len) + 2;
    node->known = NEW_ARRAY(decoder->arena, KnownKey, 1 << node->known_bits);
    for (int i = 0; i < fields.len; i++) {
        ColumnRole role = is_root ? rows_role(rows, i) : ROLE_DATA;
        Node *member =
            node_new(decoder, fields.items[i].name, role >= ROLE_RESCUED ? FATE_RESCUE : FATE_SKIP);
        g_hash_table_insert(node->members, (char *)member->name, member);
        make_known(node, member);
        if (is_root && !rows_need(rows, i))
            continue;
        attach(decoder, member, &node->column->children[i],
               rows_guess_for(node->guess, node->column->type, i));
        PUSH(decoder->arena, node->filled, member);
    }
}

static void attach(JsonDecoder *decoder, Node *node, Column *column, const Type *guess)
{
    const Type *type = column->type;
    node->column = column;
    node->guess = guess;
    node->is_plain_string = type->kind == T_STRING && !guess;
    node->cut = choose_cut(type);
    if (type->kind == T_STRUCT) {
        attach_members(decoder, node);
    } else if (type->kind == T_ARRAY) {
        attach(decoder, node->element = node_new(decoder, NULL, FATE_SKIP), column->children,
               rows_guess_if_kept(guess ? guess->element : NULL, type->element));
    } else if (type->kind == T_MAP) {
        attach(decoder, node->element = node_new(decoder, NULL, FATE_SKIP),
               &column->children->children[1], NULL);
    }
}

JsonDecoder *json_decoder_new(Arena *arena, Rows *rows, JsonLexer *lexer)
{
    JsonDecoder *decoder =
        NEW(arena, JsonDecoder, arena, rows, lexer, .scratch = arena_string(arena));
    decoder->root = node_new(decoder, NULL, FATE_SKIP);
    attach(decoder, decoder->root, &rows->root, rows->rules->guess);
    return decoder;
}

void json_decoder_forget(JsonDecoder *decoder)
{
    EACH (node, decoder->nodes)
        for (int i = 0; i < 2; i++)
            (*node)->first[i].member = (*node)->next[i].member = NULL;
}

/* Scalars. */

static bool append_base64(Column *column, const JsonScalar *scalar)
{
    g_autofree char *written = g_strndup(scalar->text, scalar->length);
    gsize size;
    g_autofree char *text = (char *)g_base64_decode(written, &size);
    /* GLib passes over what is not base64, so see whether it all counted. */
    g_autofree char *again = g_base64_encode((guchar *)text, size);
    if (strlen(again) != scalar->length || memcmp(again, scalar->text, scalar->length) != 0)
        return false;
    column_append_text(column, text, size);
    return true;
}

static bool append_non_numeric(Column *column, const JsonScalar *scalar)
{
    double real;
    if (!number_parse_special(scalar->text, scalar->length, &real))
        return false;
    column_append_real(column, real);
    return true;
}

static bool append_seconds(Column *column, const JsonScalar *scalar)
{
    int64_t time;
    return number_parse_long(scalar->text, scalar->length, &time) &&
           !__builtin_mul_overflow(time, MICROS_PER_SECOND, &time) &&
           scalar_append_integer(column, time);
}

static bool append_scalar(Rows *rows, Column *column, const JsonScalar *scalar)
{
    JsonKind kind = scalar->kind;
    bool fits, number = kind == JSON_INTEGER || kind == JSON_FRACTION;
    switch (column->type->kind) {
    case T_STRING:
        fits = true;
        break;
    case T_BOOLEAN:
        fits = kind == JSON_BOOLEAN;
        break;
    case T_BYTE ... T_LONG:
        fits = kind == JSON_INTEGER;
        break;
    case T_DECIMAL:
        fits = number || kind == JSON_STRING;
        break;
    case T_FLOAT:
    case T_DOUBLE:
        if (!number)
            return append_non_numeric(column, scalar);
        fits = true;
        break;
    case T_BINARY:
        return kind == JSON_STRING && append_base64(column, scalar);
    case T_TIMESTAMP:
        if (kind == JSON_INTEGER)
            return append_seconds(column, scalar);
        [[fallthrough]];
    default:
        fits = kind == JSON_STRING;
    }
    return fits && (kind == JSON_STRING
                        ? file_value_append(rows, column, scalar->text, scalar->length)
                        : scalar_append(column, rows->options, scalar->text, scalar->length));
}

/* Reads the plainest form of a value, which also bears out any guess; else returns NULL. */
static inline __attribute__((always_inline)) const char *
take_short_cut(const Marks *marks, const Node *node, const char *at)
{
    const char *end;
    int64_t integer;
    double real;
    if (G_LIKELY(node->is_plain_string)) {
        if (G_UNLIKELY(*at != '"' || *(end = marks_next(marks, at + 1)) != '"'))
            return NULL;
        append_text_padded(node->column, at + 1, end - at - 1);
        return end + 1;
    }
    if (node->cut == CUT_DOUBLE) {
        end = read_short_double(at, &real);
        if (G_UNLIKELY(!end || !json_number_ends(at, end)) &&
            (!(end = json_plain_number(at)) || !number_parse_double(at, end - at, &real)))
            return NULL;
        APPEND(double, node->column, real);
        return end;
    }
    if (node->cut == CUT_LONG) {
        end = read_short_long(at, &integer);
        if (G_UNLIKELY(!end || !json_number_ends(at, end)) &&
            (!(end = json_plain_number(at)) || !number_parse_long(at, end - at, &integer)))
            return NULL;
        APPEND(int64_t, node->column, integer);
        return end;
    }
    if (node->cut == CUT_BOOLEAN) {
        bool truth;
        if ((end = read_truth(at, &truth)))
            APPEND(bool, node->column, truth);
        return end;
    }
    if (node->cut != CUT_SKIP)
        return NULL;
    if (*at != '"')
        return json_plain_number(at);
    return *(end = marks_next(marks, at + 1)) == '"' ? end + 1 : NULL;
}

/* Values of any kind. */

static const char *decode_object(JsonDecoder *decoder, Node *node, const char *at, int depth);
static const char *decode_value(JsonDecoder *decoder, Node *node, const char *at, int depth);

static void append_mismatch(JsonDecoder *decoder, Column *column)
{
    column_append_null(column);
    decoder->mismatch = true;
}

/* An array or a map. If one item does not fit, none is kept. */
static const char *decode_items(JsonDecoder *decoder, Node *node, const char *at, int depth)
{
    JsonLexer *lexer = decoder->lexer;
    Column *column = node->column, *items = column->children;
    int64_t first_item = items->rows;
    bool is_map = *at == '{', mismatch = false, more;
    for (bool first = true;
         (at = json_next_item(lexer, at, is_map ? '}' : ']', first, &more)) && more;
         first = false) {
        if (is_map) {
            if (!(at = json_key(lexer, at)))
                return NULL;
            column_append_row(items);
            column_append_text(items->children, lexer->key->str, lexer->key->len);
        }
        decoder->mismatch = false;
        if (!(at = take_short_cut(&lexer->marks, node->element, at)
                       ?: decode_value(decoder, node->element, at, depth + 1)))
            return NULL;
        mismatch |= decoder->mismatch;
    }
    decoder->mismatch = false;
    if (mismatch) {
        column_truncate(items, first_item);
        append_mismatch(decoder, column);
    } else {
        column_append_slice(column, first_item);
    }
    return at;
}

/* A string column takes any value as its text: as it stands in a file, rewritten otherwise. */
static void append_as_text(JsonDecoder *decoder, Column *column, const char *at, const char *end)
{
    if (decoder->rows->chunk) {
        APPEND(Text, column, text_view(at, end - at));
        return;
    }
    GString *text = g_string_truncate(decoder->scratch, 0);
    json_rewrite(decoder->lexer, at, text);
    column_append_text(column, text->str, text->len);
}

static const char *decode_brackets(JsonDecoder *decoder, Node *node, const char *at, int depth)
{
    TypeKind kind = node->column->type->kind, seen = *at == '{' ? T_STRUCT : T_ARRAY;
    if (!json_may_nest(decoder->lexer, at, depth))
        return NULL;
    if (kind == T_STRUCT && seen == T_STRUCT)
        return decode_object(decoder, node, at, depth);
    if (kind == (seen == T_STRUCT ? T_MAP : T_ARRAY))
        return decode_items(decoder, node, at, depth);
    const char *end = json_skip(decoder->lexer, at, depth);
    if (!end)
        return NULL;
    rows_check_guess(decoder->rows, node->guess, (Guess){ seen });
    if (kind == T_STRING)
        append_as_text(decoder, node->column, at, end);
    else
        append_mismatch(decoder, node->column);
    return end;
}

static const char *decode_variant(JsonDecoder *decoder, Column *column, const char *at, int depth)
{
    const char *end = json_skip(decoder->lexer, at, depth);
    if (!decoder->variants)
        decoder->variants = variant_builder_new(decoder->arena);
    if (end && !variant_from_json(decoder->variants, bytes_between(at, end), column))
        append_mismatch(decoder, column);
    return end;
}

static const char *decode_value(JsonDecoder *decoder, Node *node, const char *at, int depth)
{
    if (node->column->type->kind == T_VARIANT)
        return decode_variant(decoder, node->column, at, depth);
    if (*at == '{' || *at == '[')
        return decode_brackets(decoder, node, at, depth);
    const ReadOptions *options = decoder->rows->options;
    Column *column = node->column;
    JsonScalar scalar;
    const char *end = json_scalar(decoder->lexer, at, &scalar);
    if (!end)
        return NULL;
    if (node->guess)
        rows_check_guess(decoder->rows, node->guess, json_guess(options, &scalar));
    if (scalar.kind == JSON_NULL)
        column_append_null(column);
    else if (column->type->kind == T_STRING && scalar.kind != JSON_STRING)
        append_as_text(decoder, column, at, end);
    else if (!append_scalar(decoder->rows, column, &scalar))
        append_mismatch(decoder, column);
    return end;
}

/* Members. */

static void rescue(Rows *rows, const char *name, const char *at, const char *end)
{
    if (rows->rescued_column)
        g_string_append_c(g_string_append_len(rows_rescue(rows, name), at, end - at), ',');
}

static const char *pass_member(JsonDecoder *decoder, const Node *member, const char *at, int depth)
{
    const char *name =
        member->name ?: g_string_assign(decoder->scratch, decoder->lexer->key->str)->str;
    const char *end = json_skip(decoder->lexer, at, depth);
    /* Inference makes no column of an empty object, so there is nothing new in one. */
    if (!end || member->fate == FATE_SKIP || (*at == '{' && end == at + 2))
        return end;
    if (member->fate == FATE_NEW)
        rows_new_column(decoder->rows, name);
    rescue(decoder->rows, name, at, end);
    return end;
}

/* Makes the rescued members from `mark` on into the value of one named `name`. */
static void nest_rescued(JsonDecoder *decoder, size_t mark, const char *name)
{
    GString *rescued = decoder->rows->rescued;
    const GString *inner = g_string_assign(decoder->scratch, rescued->str + mark);
    g_string_truncate(rescued, mark);
    g_string_append_c(rows_rescue(decoder->rows, name), '{');
    g_string_append(g_string_append_len(rescued, inner->str, inner->len - 1), "},");
}

static G_NO_INLINE const char *decode_member(JsonDecoder *decoder, Node *member, const char *at,
                                             int depth)
{
    Rows *rows = decoder->rows;
    if (!member->column)
        return pass_member(decoder, member, at, depth);
    size_t mark = rows->rescued->len;
    decoder->mismatch = false;
    const char *end = decode_value(decoder, member, at, depth);
    if (!end || (!decoder->mismatch && rows->rescued->len == mark))
        return end;
    if (decoder->mismatch)
        rows_mismatch(rows, member->name, member->column->type);
    if (!decoder->mismatch && member->column->type->kind == T_STRUCT) {
        nest_rescued(decoder, mark, member->name);
    } else {
        g_string_truncate(rows->rescued, mark);
        rescue(rows, member->name, at, end);
    }
    decoder->mismatch = false;
    return end;
}

static Node *find_member(JsonDecoder *decoder, Node *node, const char *key)
{
    Node *member = g_hash_table_lookup(node->members, key);
    if (member)
        return member;
    const Rows *rows = decoder->rows;
    const Type *type = node->column->type;
    int other_case = type_find_field(type, key);
    Fate fate = other_case < 0 && rows->rules->new_column ? FATE_NEW
                : rows->rescued_column                    ? FATE_RESCUE
                                                          : FATE_SKIP;
    if (other_case >= 0 && !rows->options->case_sensitive)
        return g_hash_table_lookup(node->members, type->fields.items[other_case].name);
    if (other_case >= 0 && rows->chunk)
        READ_NOTE(rows->options, NOTE_NAME,
                  "%s: the key `%s` is not read as `%s`, unless the option readerCaseSensitive is "
                  "false.",
                  rows->chunk->file->shown, key, type->fields.items[other_case].name);
    if (decoder->strangers == STRANGERS_MAX) {
        node->stranger = node->stranger ?: node_new(decoder, NULL, FATE_NEW);
        node->stranger->fate = fate;
        return node->stranger;
    }
    decoder->strangers++;
    member = node_new(decoder, arena_strdup(decoder->arena, key), fate);
    g_hash_table_insert(node->members, (char *)member->name, member);
    return member;
}

static inline bool lead_matches(const Lead *lead, const char *at)
{
    const Pair *text = (const Pair *)at, *bytes = (const Pair *)lead->bytes;
    Pair differs = ((text[0] ^ bytes[0]) & lead->mask[0]) | ((text[1] ^ bytes[1]) & lead->mask[1]);
    return !(differs[0] | differs[1]) && lead->member &&
           (G_LIKELY(lead->length <= LEAD_VECTOR) || !memcmp(at, lead->bytes, lead->length));
}

static void learn_lead(Lead leads[2], Node *member, const char *at, size_t length)
{
    if (length > LEAD_MAX || !member->name)
        return;
    leads[1] = leads[0];
    leads[0] = (Lead){ .member = member, .length = length };
    memcpy(leads[0].bytes, at, length);
    memset(leads[0].mask, 0xff, MIN(length, LEAD_VECTOR));
}

typedef struct Step {
    const char *at; /* the member's value, or the object's end; NULL if the syntax is broken */
    Node *member;   /* NULL at the end */
} Step;

/* To a member of the schema, if its key is plain and stands without unusual white space. */
static inline Step step_by_key(const Marks *marks, const Node *node, bool first, const char *at)
{
    if (!first && *at != ',')
        return (Step){ 0 };
    at += 1 + (at[1] == ' ');
    const char *key = at + 1, *end;
    if (*at != '"' || *(end = marks_next(marks, key)) != '"' || end[1] != ':')
        return (Step){ 0 };
    size_t length = end - key;
    Node *member = find_known(node, key, length)->member;
    if (member && length > 2 * sizeof(uint64_t) && memcmp(key, member->name, length) != 0)
        return (Step){ 0 };
    return (Step){ end + 2 + (end[2] == ' '), member };
}

static G_NO_INLINE Step find_step(JsonDecoder *decoder, Node *node, Lead leads[2], const char *at)
{
    bool more = false, first = leads == node->first;
    Step step = step_by_key(&decoder->lexer->marks, node, first, at);
    if (G_LIKELY(step.member)) {
        /* Where the order keeps changing, learning every lead would cost more than it saves. */
        if (G_UNLIKELY(!leads->member || ++decoder->misses % MISSES_PER_LESSON == 0))
            learn_lead(leads, step.member, at, step.at - at);
        return step;
    }
    if (lead_matches(&leads[1], at))
        return (Step){ at + leads[1].length, leads[1].member };
    const char *value = json_next_item(decoder->lexer, at, '}', first, &more);
    if (!value || !more || !(value = json_key(decoder->lexer, value)))
        return (Step){ value };
    Node *member = find_member(decoder, node, decoder->lexer->key->str);
    learn_lead(leads, member, at, value - at);
    return (Step){ value, member };
}

/* A record's columns may lag behind, which spares sparse records a NULL at a time. */
static const char *decode_object(JsonDecoder *decoder, Node *node, const char *at, int depth)
{
    const Marks marks = decoder->lexer->marks;
    int64_t row = column_append_row(node->column);
    for (Lead *leads = node->first;;) {
        Step step = { at + leads->length, leads->member };
        if (G_UNLIKELY(!lead_matches(leads, at)))
            step = *at == '}' ? (Step){ at + 1 } : find_step(decoder, node, leads, at);
        if (!step.member) {
            at = step.at;
            break;
        }
        Column *column = step.member->column;
        if (column && G_UNLIKELY(column->rows != row)) /* of a repeated key, the last counts */
            (column->rows > row ? column_truncate : rows_pad_column)(column, row);
        at = take_short_cut(&marks, step.member, step.at);
        /* A lead that matched may be followed by more white space than it had. */
        if (G_UNLIKELY(!at) &&
            !(at = decode_member(decoder, step.member, json_space(decoder->lexer, step.at),
                                 depth + 1)))
            return NULL;
        leads = step.member->next;
    }
    if (node != decoder->root)
        EACH (member, node->filled)
            if ((*member)->column->rows == row)
                column_append_null((*member)->column);
    return at;
}

const char *json_decode_record(JsonDecoder *decoder, const char *at)
{
    return decode_object(decoder, decoder->root, at, 0);
}

const char *json_decode_column(JsonDecoder *decoder, const char *at)
{
    column_append_row(decoder->root->column);
    return decode_member(decoder, decoder->root->filled.items[0], at, 0);
}
