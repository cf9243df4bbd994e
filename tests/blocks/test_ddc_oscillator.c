/* ddc's oscillator and its marks, after a gap that takes it past 10^12 samples. */
#include <complex.h>
#include <math.h>
#include <string.h>
#include <weir/weir.h>

#include "tests/unit.h"

enum {
    RATE = 48000,
    ITEMS = 3000,
    DECIMATE = 4,
    RETUNE = 1001, /* items after the gap */
};
#define GAP UINT64_C(1000000000000)

static struct {
    float complex items[ITEMS / DECIMATE];
    size_t count, marks;
    weir_mark mark;
} seen;

static bool prepare_ones(void *self, weir_setup *setup)
{
    (void)self;
    setup->out = (weir_format){ WEIR_CF32, 1, 1, .rate = { RATE, 1 } };
    return true;
}

static size_t give_ones(void *self, weir_batch *batch)
{
    size_t *given = self, count = 0;
    if (batch->first == 0) {
        batch->lost = GAP;
        return 0;
    }
    for (; count < batch->outputs && *given < ITEMS; count++, ++*given)
        ((float complex *)batch->out)[count] = 1;
    batch->ended = *given == ITEMS;
    return count;
}

static size_t keep_items(void *self, weir_batch *batch)
{
    (void)self;
    if (seen.count + batch->count <= COUNT(seen.items))
        memcpy(seen.items + seen.count, batch->in[0], batch->count * sizeof *seen.items);
    seen.count += batch->count;
    return 0;
}

static void keep_mark(void *self, const weir_mark *mark)
{
    (void)self;
    if (strcmp(mark->label, "retune") == 0) {
        seen.mark = *mark;
        seen.marks++;
    }
}

static const weir_param no_params[] = { { 0 } };
static const weir_block_type ones = {
    WEIR_ABI,  "ones",      "A long gap, then ones.", sizeof(size_t),
    no_params, WEIR_SOURCE, .prepare = prepare_ones,  .process = give_ones,
};
static const weir_block_type keep = {
    WEIR_ABI,  "keep",    "Keeps what it sees.", 0,
    no_params, WEIR_SINK, .process = keep_items, .mark = keep_mark,
};

/* With one tap the output is the oscillator. It starts at 12345.7 Hz. */
static void run(const char *variable, double value)
{
    const weir_setting tuning[] = {
        { "center", weir_number(12345.7) },
        { "length", weir_number(1) },
        { "decimate", weir_number(DECIMATE) },
        { 0 },
    };
    const weir_operation graph[] = {
        { WEIR_STREAM, "s" },
        { WEIR_ADD, "s", "ones" },
        { WEIR_ADD, "s/ones", "ddc", tuning },
        { WEIR_ADD, "s/ddc", "keep" },
    };
    memset(&seen, 0, sizeof seen);
    weir_engine *engine = weir_open(NULL, NULL);
    weir_edit *edit = weir_edit_begin(engine, NULL);
    assert_true(weir_edit_define(edit, &ones, NULL, NULL, NULL));
    assert_true(weir_edit_define(edit, &keep, NULL, NULL, NULL));
    for (size_t i = 0; i < COUNT(graph); i++)
        assert_non_null(weir_edit_record(edit, &graph[i], NULL));
    weir_edit *later = weir_edit_follow(edit, NULL);
    assert_true(weir_edit_at(later, (double)(GAP + RETUNE) / RATE, NULL, NULL));
    assert_true(weir_edit_set(later, variable, weir_number(value), NULL, NULL));
    assert_true(weir_edit_commit(edit, NULL) && weir_start(engine, NULL) && weir_wait(engine, 60));
    weir_close(engine);
    assert_int_equal(seen.count, COUNT(seen.items));
}

/* Frequencies are in tenths of a hertz, which makes every phase a whole number. */
static void expect_oscillator(int64_t before, int64_t after)
{
    const int64_t turn = 10 * RATE;
    for (int64_t item = 0; item < ITEMS; item += DECIMATE) {
        int64_t since = item > RETUNE ? item - RETUNE : 0;
        int64_t phase = ((int64_t)GAP + item - since) * before + since * after;
        double complex expected = cexp(-2 * M_PI * I * (double)(phase % turn) / (double)turn);
        assert_true(cabs(seen.items[item / DECIMATE] - expected) < 1e-6);
    }
}

static void a_retune_keeps_the_phase_and_marks_its_first_output(void **state)
{
    (void)state;
    run("s/ddc.center", -777.7);
    expect_oscillator(123457, -7777);
    assert_int_equal(seen.marks, 1);
    assert_int_equal(seen.mark.sample, (GAP + RETUNE) / DECIMATE + 1);
    assert_true(seen.mark.value == -777.7);
}

static void another_change_is_no_retune(void **state)
{
    (void)state;
    run("s/ddc.cutoff", 100);
    expect_oscillator(123457, 123457);
    assert_int_equal(seen.marks, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_retune_keeps_the_phase_and_marks_its_first_output),
        cmocka_unit_test(another_change_is_no_retune),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
