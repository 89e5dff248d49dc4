/* parquet/layout.h: a schema as Parquet's leaf columns. Private to parquet/. */
#pragma once
#include "base/bytes.h"
#include "parquet/thrift.h"
#include "parquet/writer.h"

typedef enum PhysicalType {
    PHYSICAL_BOOLEAN = 0,
    PHYSICAL_INT32 = 1,
    PHYSICAL_INT64 = 2,
    PHYSICAL_FLOAT = 4,
    PHYSICAL_DOUBLE = 5,
    PHYSICAL_BYTE_ARRAY = 6,
    PHYSICAL_FIXED = 7,
} PhysicalType;

/* SchemaElement's fields. */
enum {
    ELEMENT_TYPE = 1,
    ELEMENT_LENGTH,
    ELEMENT_REPETITION,
    ELEMENT_NAME,
    ELEMENT_CHILDREN,
    ELEMENT_CONVERTED,
    ELEMENT_SCALE,
    ELEMENT_PRECISION,
    ELEMENT_FIELD_ID,
    ELEMENT_LOGICAL,
};

/* In the form that parquet-java parses before it trusts statistics. The reader takes on only files
 * with these texts, so a writer that uses other encodings must change it. */
#define CREATED_BY_LOCHAN "lochan version 1.0.0 (build 1)"
#define CREATED_WITHOUT_SEALS "lochan version 1.0.0 (build 0)"

/* How a leaf's values look on their way to a page. */
typedef enum ValueForm {
    FORM_WORD, /* int64_t: a sign-extended integer, or the bits of a float or double */
    FORM_WIDE, /* Int128, aligned to 8 bytes only */
    FORM_TEXT, /* Text */
} ValueForm;

static inline size_t form_size(ValueForm form)
{
    return form == FORM_WORD ? sizeof(int64_t) : sizeof(Text);
}

/* One column on the way down from the batch to a leaf. */
typedef struct Step {
    int child;     /* its position in the column above */
    bool required; /* a map's entries and keys, which take no definition level */
} Step;

typedef struct Leaf {
    const Type *type;
    PhysicalType physical;
    ValueForm form;
    int plain_size; /* of a fixed-width value in the PLAIN encoding */
    int max_definition, max_repetition;
    Bytes (*part)(Bytes); /* of a VARIANT, which has two leaves: the one that this holds */
    VEC(Step) steps;
    Names path;
} Leaf;

static inline bool leaf_is_real(const Leaf *leaf)
{
    return leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE;
}

static inline bool leaf_is_integer(const Leaf *leaf)
{
    return leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64;
}

struct ParquetLayout {
    const Type *schema;
    VEC(Leaf) leaves;
    Buffer elements; /* the footer's SchemaElement structs */
    int element_count;
};

PhysicalType physical_type(const Type *type);
int layout_leaf_count(const Type *type);
