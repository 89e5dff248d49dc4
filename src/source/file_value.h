/* source/file_value.h: text from a file as a value. It goes by source/scalar.h, but also reads the
 * spellings that have one meaning, and does not follow Spark where that would garble a value. Text
 * that is from no file goes by Spark's rules alone. */
#pragma once
#include "source/rows.h"

/* Digits that a number would not keep as they are. Padding must follow the text. */
static inline bool has_leading_zero(const char *text, size_t length)
{
    return (text[0] == '0') & number_is_digit(text[1]) & (length > 1);
}

/* The same for a whole value, such as an account number. */
bool file_value_is_code(const char *text, size_t length);

/* For a CSV field of the column `name`, whose values so far may have shown a type. */
Guess file_value_guess(Rows *rows, const char *name, bool was_typed, const char *text,
                       size_t length);

/* Says that this value, of the record that starts there, keeps its column from having a type. */
void file_value_note_text(Rows *rows, const char *record, const char *name, const char *text,
                          size_t length);

/* As scalar_append. If the value has two readings, it tells the rows. */
[[nodiscard]] bool file_value_append(Rows *rows, Column *column, const char *text, size_t length);
