/* Strings that share their starts are joined in vector registers if they have up to 32 bytes, and
 * in memory otherwise. Both ways must give back what was encoded. */
#include "parquet/decoding.h"
#include "parquet/encoding.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_suffixes_are_joined([[maybe_unused]] void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    enum { ROUNDS = 2000, MOST = 100, WIDEST = 48 };
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        int count = 1 + g_rand_int_range(chance, 0, MOST),
            longest = 1 + g_rand_int_range(chance, 0, WIDEST);
        Text *texts = NEW_ARRAY(arena, Text, count), *read = NEW_ARRAY(arena, Text, 2 * MOST);
        char value[WIDEST] = { 0 };
        for (int i = 0; i < count; i++) {
            value[g_rand_int_range(chance, 0, longest)] = g_rand_int_range(chance, 0, 256);
            texts[i] = text_copy(
                arena, value,
                g_rand_int_range(chance, 0, 4) ? longest : g_rand_int_range(chance, 0, longest));
        }
        Suffixes suffixes = { 0 };
        g_auto(Buffer) page = { 0 };
        g_auto(Buffer) scratch = { 0 };
        suffixes_add(&suffixes, texts, count);
        encode_suffixes(&page, &suffixes);
        suffixes_free(&suffixes);
        Input in = { page.bytes, page.bytes + page.length };
        decode_suffixes(arena, &in, &scratch, read, count);
        assert_false(in.damaged);
        for (int i = 0; i < count; i++) {
            assert_int_equal(read[i].length, texts[i].length);
            assert_memory_equal(text_data(&read[i]), text_data(&texts[i]), texts[i].length);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_suffixes_are_joined) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
