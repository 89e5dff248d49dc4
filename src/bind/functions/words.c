#include "bind/functions/words.h"

#define EACH_WIDTH(width, DO)                                                                      \
    switch (width) {                                                                               \
    case 1:                                                                                        \
        DO(int8_t);                                                                                \
        break;                                                                                     \
    case 2:                                                                                        \
        DO(int16_t);                                                                               \
        break;                                                                                     \
    case 4:                                                                                        \
        DO(int32_t);                                                                               \
        break;                                                                                     \
    default:                                                                                       \
        DO(int64_t);                                                                               \
    }

int64_t *words_of(KernelCall *call, int arg)
{
    const Column column = call->args[arg];
    int64_t rows = call->rows;
    if (type_width(column.type) > (int)sizeof(int64_t))
        return NULL;
    int64_t *words = NEW_ARRAY(call->scratch, int64_t, rows);
#define WIDEN(T)                                                                                   \
    for (int64_t row = 0; row < rows; row++)                                                       \
    words[row] = column_is_null(&column, row) ? 1 : (int64_t)VALUES(T, &column)[row]
    EACH_WIDTH(type_width(column.type), WIDEN)
    return words;
}

bool words_store(KernelCall *call, const int64_t *words)
{
    const Type *type = call->result->type;
    int64_t rows = call->rows, least = 0, most = 0;
    for (int64_t row = 0; row < rows; row++) {
        least = MIN(least, words[row]);
        most = MAX(most, words[row]);
    }
    if (type_width(type) > (int)sizeof(int64_t) ||
        !(type->kind == T_DECIMAL
              ? decimal_fits(least, type->precision) && decimal_fits(most, type->precision)
              : number_fits(least, type) && number_fits(most, type)))
        return false;
    void *values = kernel_fill(call);
#define NARROW(T)                                                                                  \
    for (int64_t row = 0; row < rows; row++)                                                       \
    ((T *)values)[row] = (T)words[row]
    EACH_WIDTH(type_width(type), NARROW)
    return true;
}

static int64_t divide(int64_t value, int64_t unit, Rounding rounding)
{
    int64_t whole = value / unit, rest = value % unit, away = (rest > 0) - (rest < 0);
    switch (rounding) {
    case ROUND_HALF_UP:
        return whole + away * (2 * ABS(rest) >= unit);
    case ROUND_HALF_EVEN:
        return whole + away * (2 * ABS(rest) + (whole & 1) > unit);
    case ROUND_FLOOR:
        return whole - (rest < 0);
    case ROUND_CEILING:
        return whole + (rest > 0);
    default:
        return whole;
    }
}

bool words_round(KernelCall *call, Rounding rounding)
{
    int dropped = call->args->type->scale - call->result->type->scale;
    int64_t *words = dropped >= 0 ? words_of(call, 0) : NULL;
    if (!words)
        return false;
    for (int64_t row = 0, rows = call->rows, unit = decimal_powers[dropped]; dropped && row < rows;
         row++)
        words[row] = divide(words[row], unit, rounding);
    return words_store(call, words);
}

bool words_multiply(KernelCall *call, int64_t factor)
{
    int64_t *words = words_of(call, 0);
    for (int64_t row = 0, rows = call->rows; words && row < rows; row++)
        if (__builtin_mul_overflow(words[row], factor, &words[row]))
            return false;
    return words && words_store(call, words);
}
