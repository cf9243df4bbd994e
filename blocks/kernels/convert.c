/* Conversion between item types. Every result is rounded once, to the nearest and on a tie to the
 * even value; NaN becomes silence in an integer type. */
#include "blocks/kernels/convert.h"
#include "blocks/kernels/parts.h"

#include <math.h>

typedef double vector_double __attribute__((vector_size(4 * LANES)));
typedef int64_t vector_long __attribute__((vector_size(4 * LANES)));

#define IS_NUMBER(v) ((v) <= INFINITY)

enum {
    U8_ZERO = 128,
    PIECE = 512, /* values that are made complex at a time */
};

INLINE bool is_integer(weir_type type)
{
    return type != WEIR_F32 && type != WEIR_F64;
}

/* Full scale is 2 to this power. */
INLINE int scale_bits(weir_type type)
{
    return type == WEIR_I32 ? 31 : type == WEIR_I16 ? 15 : 7;
}

INLINE double full_scale(weir_type type)
{
    return (double)((int64_t)1 << scale_bits(type));
}

/* Compilers make slow code of a change of lane width by more than a factor of two, so the two
 * functions that do it name their instructions. */
INLINE vector_int load_integers(const void *in, weir_type type)
{
    vector_int v;
    if (type == WEIR_I32) {
        memcpy(&v, in, sizeof v);
        return v;
    }
#if defined __AVX512F__
    if (type == WEIR_I16)
        return (vector_int)_mm512_cvtepi16_epi32(_mm256_loadu_si256(in));
    v = (vector_int)_mm512_cvtepu8_epi32(_mm_loadu_si128(in));
#elif defined __AVX2__
    if (type == WEIR_I16)
        return (vector_int)_mm256_cvtepi16_epi32(_mm_loadu_si128(in));
    v = (vector_int)_mm256_cvtepu8_epi32(_mm_loadl_epi64(in));
#elif defined __x86_64__
    const __m128i zero = _mm_setzero_si128();
    if (type == WEIR_I16)
        return (vector_int)_mm_unpacklo_epi16(zero, _mm_loadl_epi64(in)) >> 16;
    int32_t bytes;
    memcpy(&bytes, in, sizeof bytes);
    v = (vector_int)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(bytes), zero), zero);
#else
    for (size_t lane = 0; lane < LANES; lane++)
        v[lane] = type == WEIR_I16 ? ((const int16_t *)in)[lane] : ((const uint8_t *)in)[lane];
    if (type == WEIR_I16)
        return v;
#endif
    return (type == WEIR_I8 ? v ^ U8_ZERO : v) - U8_ZERO;
}

/* Clips: on x86 any value, elsewhere one that rounding has carried to full scale. */
INLINE void store_integers(void *out, weir_type type, vector_int v)
{
    if (type == WEIR_I32) {
        memcpy(out, &v, sizeof v);
        return;
    }
#ifdef __x86_64__
#if defined __AVX512F__
    __m256i shorts = _mm512_cvtsepi32_epi16((__m512i)v);
    __m128i bytes = _mm512_cvtsepi32_epi8((__m512i)v);
#else
#if defined __AVX2__
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                                     _mm256_extracti128_si256((__m256i)v, 1));
#else
    __m128i shorts = _mm_packs_epi32((__m128i)v, (__m128i)v);
#endif
    __m128i bytes = _mm_packs_epi16(shorts, shorts);
#endif
    if (type == WEIR_U8)
        bytes ^= _mm_set1_epi8(INT8_MIN);
    if (type == WEIR_I16)
        memcpy(out, &shorts, LANES * sizeof(int16_t));
    else
        memcpy(out, &bytes, LANES);
#else
    v += v == 1 << scale_bits(type);
    for (size_t lane = 0; lane < LANES; lane++)
        if (type == WEIR_I16)
            ((int16_t *)out)[lane] = (int16_t)v[lane];
        else
            ((uint8_t *)out)[lane] = (uint8_t)(v[lane] + (type == WEIR_U8 ? U8_ZERO : 0));
#endif
}

INLINE vector_int rescale(vector_int v, int bits)
{
    if (bits >= 0)
        return v * (1 << bits);
    int32_t step = 1 << -bits;
    vector_int whole = v >> -bits;
    return whole + (((v & (step - 1)) + (whole & 1) + step / 2 - 1) >> -bits);
}

INLINE vector_int round_floats(vector v, weir_type to)
{
    const float limit = (float)full_scale(to);
    v = choose(IS_NUMBER(v), v * limit, splat(0));
    vector_int over = v >= limit;
#if defined __AVX512F__
    vector_int rounded = (vector_int)_mm512_cvtps_epi32(v);
#elif defined __AVX2__
    vector_int rounded = (vector_int)_mm256_cvtps_epi32(v);
#elif defined __x86_64__
    vector_int rounded = (vector_int)_mm_cvtps_epi32(v);
#else
    vector_int rounded;
    v = choose(over, splat(0), choose(v < -limit, splat(-limit), v));
    for (size_t lane = 0; lane < LANES; lane++)
        rounded[lane] = (int32_t)__builtin_rintf(v[lane]);
#endif
    /* On x86 whatever is out of range has become INT32_MIN, which a store clips rightly. */
    return (rounded & ~over) | (over & (int32_t)(full_scale(to) - 1));
}

INLINE vector_double choose_doubles(vector_long mask, vector_double yes, vector_double no)
{
    return (vector_double)((mask & (vector_long)yes) | (~mask & (vector_long)no));
}

INLINE vector_int round_doubles(const double *in, weir_type to)
{
    /* Adding this leaves a number's rounded value in the low bits of the sum. */
    const double rounder = 0x1.8p52;
    const vector_double zero = { 0 }, low = zero - full_scale(to), high = -low - 1;
    vector_double halves[2];
    for (size_t half = 0; half < 2; half++) {
        vector_double v;
        memcpy(&v, in + half * LANES / 2, sizeof v);
        v = choose_doubles(IS_NUMBER(v), v * full_scale(to), zero);
        v = choose_doubles(v > high, high, choose_doubles(v < low, low, v));
        halves[half] = v + rounder;
    }
    return (vector_int)even_lanes((vector)halves[0], (vector)halves[1]);
}

/* Converts LANES numbers. */
INLINE void convert_vector(void *out, weir_type to, const void *in, weir_type from)
{
    typedef double wide __attribute__((vector_size(8 * LANES)));
    wide doubles;

    if (is_integer(to)) {
        store_integers(out, to,
                       from == WEIR_F64 ? round_doubles(in, to)
                       : from == WEIR_F32
                           ? round_floats(load(in), to)
                           : rescale(load_integers(in, from), scale_bits(to) - scale_bits(from)));
    } else if (to == WEIR_F64) {
        doubles = from == WEIR_F32
                      ? __builtin_convertvector(load(in), wide)
                      : __builtin_convertvector(load_integers(in, from), wide) / full_scale(from);
        for (size_t lane = 0; lane < LANES; lane++)
            ((double *)out)[lane] = doubles[lane];
    } else if (from == WEIR_F64) {
        for (size_t lane = 0; lane < LANES; lane++)
            doubles[lane] = ((const double *)in)[lane];
        store(out, __builtin_convertvector(doubles, vector));
    } else {
        vector v = __builtin_convertvector(load_integers(in, from), vector);
        store(out, v * (float)(1 / full_scale(from)));
    }
}

INLINE void convert_pair(char *out, weir_type to, const char *in, weir_type from, size_t count)
{
    const size_t out_size = weir_type_size(to), in_size = weir_type_size(from);
    if (to == from) {
        memcpy(out, in, count * in_size);
        return;
    }
#pragma GCC unroll 2
    for (; count >= LANES; count -= LANES, out += LANES * out_size, in += LANES * in_size)
        convert_vector(out, to, in, from);
    if (count) {
        double padded[LANES] = { 0 }, result[LANES];
        memcpy(padded, in, count * in_size);
        convert_vector(result, to, padded, from);
        memcpy(out, result, count * out_size);
    }
}

/* Each case is compiled for its constant types. */
#define FOR_TYPE(type, call) \
    switch (type) {          \
    case WEIR_U8:            \
        call(WEIR_U8);       \
        break;               \
    case WEIR_I8:            \
        call(WEIR_I8);       \
        break;               \
    case WEIR_I16:           \
        call(WEIR_I16);      \
        break;               \
    case WEIR_I32:           \
        call(WEIR_I32);      \
        break;               \
    case WEIR_F32:           \
        call(WEIR_F32);      \
        break;               \
    default:                 \
        call(WEIR_F64);      \
    }

INLINE void convert_to(void *out, weir_type to, const void *in, weir_type from, size_t count)
{
#define FROM(type) convert_pair(out, to, in, type, count)
    FOR_TYPE(from, FROM)
}

static void convert_reals(void *out, weir_type to, const void *in, weir_type from, size_t count){
#define TO(type) convert_to(out, type, in, from, count)
    FOR_TYPE(to, TO)
}

INLINE void add_imaginary(char *restrict out, const char *restrict in, weir_type type, size_t count)
{
    const size_t size = weir_type_size(type);
    const uint8_t zero[sizeof(double)] = { type == WEIR_U8 ? U8_ZERO : 0 };
    for (size_t i = 0; i < count; i++) {
        memcpy(out + 2 * i * size, in + i * size, size);
        memcpy(out + (2 * i + 1) * size, zero, size);
    }
}

static void convert(void *out, weir_type to, const void *in, weir_type from, size_t values)
{
    const weir_type part = weir_real_type(to);
    if (weir_is_complex(to) == weir_is_complex(from)) {
        convert_reals(out, part, in, weir_real_type(from),
                      weir_is_complex(to) ? 2 * values : values);
        return;
    }

    _Alignas(64) char converted[PIECE * sizeof(double)];
    for (size_t done = 0; done < values; done += PIECE) {
        size_t count = values - done < PIECE ? values - done : PIECE;
        const char *reals = (const char *)in + done * weir_type_size(from);
        if (part != from) {
            convert_reals(converted, part, reals, from, count);
            reals = converted;
        }
#define PAIRS(type) add_imaginary((char *)out + done * weir_type_size(to), reals, type, count)
        FOR_TYPE(part, PAIRS)
    }
}

DEFINE_KERNELS(convert) = { .convert = convert };
