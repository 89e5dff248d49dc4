/* Each loop in a portable form, and in AVX2 for the processors that have it. */
#include "source/bytes.h"

bool bytes_stay_portable;

typedef uint8_t Lanes __attribute__((vector_size(8)));

static Lanes load_lanes(const char *text)
{
    Lanes lanes;
    return *(Lanes *)memcpy(&lanes, text, sizeof lanes);
}

/* A bit for each lane of a comparison's result. */
static uint8_t lane_bits(Lanes found)
{
    return (load_word(&found) & UINT64_C(0x8040201008040201)) * UINT64_C(0x0101010101010101) >> 56;
}

static Survey survey_portably(const char *text, size_t length, char counted)
{
    int64_t count = 0;
    uint8_t all = 0;
    for (size_t i = 0; i < length; i++) {
        count += text[i] == counted;
        all |= text[i];
    }
    return (Survey){ count, all >> 7 };
}

static void mark_portably(const char *text, size_t length, const uint8_t set[3], uint8_t *bits)
{
    for (size_t i = 0; i < length; i += sizeof(Lanes)) {
        Lanes bytes = load_lanes(text + i);
        bits[i / 8] = lane_bits(
            (Lanes)((bytes < ' ') | (bytes == set[0]) | (bytes == set[1]) | (bytes == set[2])));
    }
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define PICK(vector, portable) (uses_avx2() ? (vector) : (portable))

AVX2 static Survey survey_avx2(const char *text, size_t length, char counted)
{
    enum { STEP = 64, STEPS_BEFORE_OVERFLOW = 127 };
    __m256i wanted = _mm256_set1_epi8(counted), all = { 0 }, totals = { 0 };
    while (length >= STEP) {
        size_t steps = MIN(length / STEP, STEPS_BEFORE_OVERFLOW);
        __m256i counts = { 0 };
        for (length -= steps * STEP; steps--; text += STEP) {
            __m256i low = _mm256_loadu_si256((const __m256i *)text);
            __m256i high = _mm256_loadu_si256((const __m256i *)text + 1);
            all |= low | high;
            counts = _mm256_sub_epi8(counts, _mm256_add_epi8(_mm256_cmpeq_epi8(low, wanted),
                                                             _mm256_cmpeq_epi8(high, wanted)));
        }
        totals += _mm256_sad_epu8(counts, _mm256_setzero_si256());
    }
    Survey rest = survey_portably(text, length, counted);
    return (Survey){ rest.count + totals[0] + totals[1] + totals[2] + totals[3],
                     rest.beyond_ascii || _mm256_movemask_epi8(all) };
}

AVX2 static void mark_avx2(const char *text, size_t length, const uint8_t set[3], uint8_t *bits)
{
    __m256i a = _mm256_set1_epi8(set[0]), b = _mm256_set1_epi8(set[1]);
    __m256i c = _mm256_set1_epi8(set[2]), last_control = _mm256_set1_epi8(' ' - 1);
    for (const char *end = text + length; text < end; text += 32, bits += 4) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
        uint32_t found =
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_min_epu8(bytes, last_control), bytes) |
                                 _mm256_cmpeq_epi8(bytes, a) | _mm256_cmpeq_epi8(bytes, b) |
                                 _mm256_cmpeq_epi8(bytes, c));
        memcpy(bits, &found, sizeof found);
    }
}

static bool uses_avx2(void)
{
    static gsize has_avx2; /* 1 for no, 2 for yes */
    if (g_once_init_enter(&has_avx2))
        g_once_init_leave(&has_avx2,
                          1 + (__builtin_cpu_supports("avx2") && !g_getenv("LOCHAN_PORTABLE")));
    return has_avx2 == 2 && !bytes_stay_portable;
}
#else
#define PICK(vector, portable) (portable)
#endif

Survey bytes_survey(const char *text, size_t length, char counted)
{
    return PICK(survey_avx2, survey_portably)(text, length, counted);
}

static void release_marks(Marks *marks)
{
    g_free(marks->bits);
}

void marks_init(Arena *arena, Marks *marks)
{
    *marks = (Marks){ 0 };
    OWN(arena, marks, release_marks);
}

void marks_find(Marks *marks, const char *text, size_t length, char a, char b, char c)
{
    /* A word of marks can be loaded for any byte up to the NUL. */
    size_t marked = (length + PADDING) & ~(size_t)31;
    if (marks->capacity < marked / 8) {
        marks->capacity = marked / 4;
        marks->bits = g_realloc(marks->bits, marks->capacity);
    }
    marks->text = text;
    PICK(mark_avx2, mark_portably)(text, marked, (uint8_t[]){ a, b, c }, marks->bits);
}
