/* Each of the readers' loops that takes many bytes at a time, in both forms, against a plain loop.
 */
#include "source/bytes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROUNDS = 2000, LONGEST = 20000 };

static GRand *chance;

static int below(int limit)
{
    return g_rand_int_range(chance, 0, limit);
}

/* At any alignment, mostly short, of few or of all kinds of byte, and followed by padding. */
static const char *random_text(Arena *arena, size_t *length)
{
    static const char few[] = "\n\n\n\"\\,a \x1f\x7f\x80\xff";
    int kinds = below(4) ? 1 + below(sizeof few) : 0, shift = below(32);
    *length = below(below(20) ? 200 : LONGEST);
    char *text = (char *)arena_alloc(arena, shift + *length + PADDING) + shift;
    for (size_t i = 0; i < *length; i++)
        text[i] = kinds ? few[below(kinds)] : below(256);
    return text;
}

static void test_surveys_agree([[maybe_unused]] void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        size_t length;
        const char *text = random_text(arena, &length), counted = below(2) ? '\n' : below(256);
        Survey expected = { 0 };
        for (size_t i = 0; i < length; i++) {
            expected.count += text[i] == counted;
            expected.beyond_ascii |= (uint8_t)text[i] > 127;
        }
        for (int portable = 0; portable < 2; portable++) {
            bytes_stay_portable = portable;
            Survey survey = bytes_survey(text, length, counted);
            assert_int_equal(survey.count, expected.count);
            assert_int_equal(survey.beyond_ascii, expected.beyond_ascii);
        }
    }
}

static void check_marks(const Marks *marks, const char *text, size_t length, const char set[3])
{
    MarkCursor cursor = marks_cursor(marks, text);
    const char *from = text;
    for (const char *at = text; at <= text + length; at++)
        if ((uint8_t)*at < ' ' || memchr(set, *at, 3)) {
            assert_ptr_equal(marks_next(marks, from), at);
            assert_ptr_equal(marks_take(&cursor), at);
            from = at + 1;
        }
}

static void test_marks_agree([[maybe_unused]] void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        size_t length;
        const char *text = random_text(arena, &length), set[3] = { '"', below(256), below(256) };
        Marks *marks = NEW_ARRAY(arena, Marks, 1);
        marks_init(arena, marks);
        for (int portable = 0; portable < 2; portable++) {
            bytes_stay_portable = portable;
            marks_find(marks, text, length, set[0], set[1], set[2]);
            check_marks(marks, text, length, set);
        }
    }
}

static void test_padded_views_agree([[maybe_unused]] void **state)
{
    const char text[PADDING] = "abcdefghijklmnopqrstuvwxyz";
    for (size_t length = 0; length <= strlen(text); length++) {
        Text quick = text_view_padded(text, length), plain = text_view(text, length);
        assert_memory_equal(&quick, &plain, sizeof plain);
    }
}

static void test_short_doubles_agree([[maybe_unused]] void **state)
{
    int read = 0;
    for (int round = 0; round < 50 * ROUNDS; round++) {
        char text[PADDING] = { 0 };
        for (int i = below(12); i--;)
            text[i] = "01234567890123456789..-,\xff"[below(25)];
        double quick;
        const char *end = read_short_double(text, &quick);
        if (!end)
            continue;
        g_autofree char *number = g_strndup(text, end - text);
        double plain = g_ascii_strtod(number, NULL);
        assert_memory_equal(&quick, &plain, sizeof plain);
        read++;
    }
    assert_true(read > ROUNDS);
}

static void test_short_longs_agree([[maybe_unused]] void **state)
{
    for (int round = 0; round < 50 * ROUNDS; round++) {
        char text[PADDING] = { 0 };
        int digits = below(18);
        for (int i = 0; i < 24; i++)
            text[i] = i < digits ? '0' + below(10) : below(256);
        size_t length = strspn(text, "0123456789");
        int64_t quick = 0;
        const char *end = read_short_long(text, &quick);
        assert_ptr_equal(end, length && length < 16 ? text + length : NULL);
        assert_true(!end || quick == g_ascii_strtoll(text, NULL, 10));
    }
}

int main(void)
{
    g_autoptr(Arena) arena = arena_new();
    chance = OWN(arena, g_rand_new_with_seed(1), g_rand_free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_surveys_agree),      cmocka_unit_test(test_marks_agree),
        cmocka_unit_test(test_padded_views_agree), cmocka_unit_test(test_short_doubles_agree),
        cmocka_unit_test(test_short_longs_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
