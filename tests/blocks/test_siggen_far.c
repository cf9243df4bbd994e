/* siggen at sample numbers that no run reaches in a test's time, called without an engine. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weir/weir.h>

#include "tests/unit.h"

enum {
    ITEMS = 2000
};

extern const weir_block_type weir_siggen_block;

static void *allocations[4];
static size_t allocation_count;

static void *allocate(weir_setup *setup, size_t count, size_t size)
{
    (void)setup;
    assert_true(allocation_count < COUNT(allocations));
    return allocations[allocation_count++] = calloc(count, size);
}

static void *field(void *self, const char *name)
{
    const weir_param *param = weir_siggen_block.params;
    while (strcmp(param->name, name) != 0)
        param++;
    return (char *)self + param->offset;
}

static void generate(const char *wave, weir_type type, double frequency, double rate,
                     uint64_t first, float *out)
{
    const weir_block_type *siggen = &weir_siggen_block;
    weir_setup setup = { .isa = WEIR_ISA_BASELINE, .allocate = allocate };
    void *self = allocate(&setup, 1, siggen->size);
    for (int *choice = field(self, "wave"); strcmp(siggen->params[0].choices[*choice], wave) != 0;)
        ++*choice;
    *(weir_type *)field(self, "type") = type;
    *(double *)field(self, "frequency") = frequency;
    *(double *)field(self, "amplitude") = 1;
    *(double *)field(self, "rate") = rate;
    *(double *)field(self, "seconds") = NAN;
    *(int64_t *)field(self, "channels") = 1;
    assert_true(siggen->prepare(self, &setup));
    weir_batch batch = { .first = first, .out = out, .outputs = ITEMS };
    assert_int_equal(siggen->process(self, &batch), ITEMS);
    while (allocation_count)
        free(allocations[--allocation_count]);
}

/* The tone makes `turns` in each `samples`. */
static void expect_tone(double frequency, double rate, uint64_t turns, uint64_t samples,
                        uint64_t first)
{
    float out[2 * ITEMS];
    generate("sine", WEIR_CF32, frequency, rate, first, out);
    for (size_t i = 0; i < ITEMS; i++) {
        const uint64_t phase = (first + i) % samples * turns % samples;
        const double angle = 2 * M_PI * (double)phase / (double)samples;
        assert_true(hypot(out[2 * i] - cos(angle), out[2 * i + 1] - sin(angle)) < 3e-7);
    }
}

static void a_tone_is_exact_after_a_trillion_samples(void **state)
{
    (void)state;
    expect_tone(12345.7, 48000, 123457, 480000, 1000000000007);
    expect_tone(-12345.7, 48000, 480000 - 123457, 480000, (uint64_t)1 << 62);
}

static void one_hertz_at_100_megahertz_is_exact(void **state)
{
    (void)state;
    expect_tone(1, 100e6, 1, 100000000, 12345678);
    expect_tone(1, 100e6, 1, 100000000, 1000037654321);
}

static void edges_stay_on_their_samples(void **state)
{
    (void)state;
    const uint64_t first = 1000000000007;
    float out[ITEMS];
    generate("square", WEIR_F32, 0.3, 3, first, out);
    for (size_t i = 0; i < ITEMS; i++)
        assert_true(out[i] == ((first + i) % 10 < 5 ? 1 : -1));
}

static void noise_does_not_repeat_after_32_bits(void **state)
{
    (void)state;
    float early[ITEMS], late[ITEMS];
    generate("noise", WEIR_F32, 0, 1, 0, early);
    generate("noise", WEIR_F32, 0, 1, (uint64_t)1 << 32, late);
    for (size_t i = 0; i < ITEMS; i++)
        assert_true(early[i] != late[i]);
}

static void noise_changes_its_key_at_one_sample_in_any_batch(void **state)
{
    (void)state;
    const uint64_t change = (uint64_t)1 << 40;
    float across[ITEMS], after[ITEMS];
    generate("noise", WEIR_F32, 0, 1, change - 7, across);
    generate("noise", WEIR_F32, 0, 1, change, after);
    assert_memory_equal(across + 7, after, (ITEMS - 7) * sizeof(float));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tone_is_exact_after_a_trillion_samples),
        cmocka_unit_test(one_hertz_at_100_megahertz_is_exact),
        cmocka_unit_test(edges_stay_on_their_samples),
        cmocka_unit_test(noise_does_not_repeat_after_32_bits),
        cmocka_unit_test(noise_changes_its_key_at_one_sample_in_any_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
