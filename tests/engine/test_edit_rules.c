/* When edits land, what they may do to each other, and how they are taken back. */
#include "tests/engine/scene.h"

#include <sys/stat.h>

#define MIXER INPUT ":mix{ name = 'm', salt = 1, length = 5 }:record{ name = 'r', label = 'r' } "
#define SET_AT "edit({ at = %g }, function() set('s/m.salt', %d) end)"

static void expect_salt(const recording *r, uint64_t first, uint64_t end, uint32_t salt)
{
    expect_mixture(r, first, end, (mixture){ salt, 5 });
}

TEST(an_untimed_edit_lands_with_no_input_warmed_on_what_exists)
{
    scene *s = scene_open(MANUAL, MIXER);
    scene_feed(s, 1000);
    scene_edit(s, "set('s/m.length', 300)");
    const weir_change cut = scene_change(s, "s/m");
    assert_int_equal(cut.sample, 1000);
    assert_in_range(cut.warmed, 4, 299);
    scene_feed(s, 2000);
    scene_finish(s);

    const recording *r = scene_recording(s, "r", 0, 2000);
    expect_salt(r, 0, 1000, 1);
    expect_mixture(r, 1000, 2000, (mixture){ 1, 300, .known = 1000 - cut.warmed });
    scene_free(s);
}

TEST(a_filter_longer_than_the_buffers_comes_and_goes)
{
    scene *s = scene_open(MANUAL, INPUT ":mix{ name = 'm', length = 5 }"
                                        ":record{ label = 'r' }"
                                        "stream('t', { from = 's/in', buffer = 0.05 })"
                                        ":mix{ name = 'm', length = 5, down = 9 }"
                                        ":record{ label = 't' }");
    scene_feed(s, 100);
    const uint64_t longer = scene_commit(s, "edit({ at = 301.5 }, function()"
                                            " set('t/m.length', 300000) end)");
    scene_commit(s, "edit({ at = 301.59 }, function() set('t/m.length', 2) end)");
    scene_feed(s, 302400);
    scene_land(s, longer);
    assert_int_equal(scene_change(s, "t/m").warmed, 299999);
    scene_finish(s);

    const recording *r = scene_recording(s, "t", 0, 33600);
    expect_mixture(r, 0, 33500, (mixture){ 0, 5, 9 });
    expect_mixture(r, 33500, 33510, (mixture){ 0, 300000, 9 });
    expect_mixture(r, 33510, 33600, (mixture){ 0, 2, 9 });
    expect_salt(scene_recording(s, "r", 0, 302400), 0, 302400, 0);
    scene_free(s);
}

TEST(waiting_edits_land_in_time_order_and_a_cancelled_one_never)
{
    scene *s = scene_open(MANUAL, MIXER);
    const uint64_t third = scene_commit(s, SET_AT, 3.0, 30),
                   first = scene_commit(s, SET_AT, 1.0, 10);
    const uint64_t cancelled = scene_commit(s, SET_AT, 2.5, 25);
    const uint64_t second = scene_commit(s, SET_AT, 2.0, 20), order[] = { first, second, third };
    MUST(weir_edit_cancel(s->engine, cancelled, &scene_error));
    assert_null(weir_edit_wait(s->engine, cancelled, 0, &scene_error));
    expect_mention(scene_error.message, "cancelled");

    weir_receipt **waiting = weir_edits_waiting(s->engine, NULL);
    for (size_t i = 0; i < COUNT(order); i++)
        assert_true(waiting[i] && waiting[i]->edit == order[i] &&
                    waiting[i]->at == 1.0 + (double)i);
    assert_null(waiting[COUNT(order)]);
    weir_receipts_free(waiting);

    scene_feed(s, 500);
    scene_edit(s, "set('s/m.salt', 5)");
    scene_feed(s, 4000);
    scene_land(s, third);
    assert_false(weir_edit_cancel(s->engine, third, NULL));
    scene_refuse(s, "edit({ at = 3.5 }, function() set('s/m.salt', 9) end)", "has passed");
    scene_finish(s);

    const recording *r = scene_recording(s, "r", 0, 4000);
    expect_salt(r, 0, 500, 1);
    expect_salt(r, 500, 1000, 5);
    for (uint32_t i = 1; i <= 3; i++)
        expect_salt(r, UINT64_C(1000) * i, UINT64_C(1000) * (i + 1), 10 * i);
    size_t heard = 0;
    for (const noted *n = s->notices; n < s->notices + s->notice_count; n++)
        if (n->kind == WEIR_NOTICE_LANDED &&
            (n->edit == first || n->edit == second || n->edit == third || n->edit == cancelled))
            assert_true(heard < COUNT(order) && n->edit == order[heard++]);
    assert_int_equal(heard, COUNT(order));
    scene_free(s);
}

TEST(what_would_invalidate_a_waiting_edit_is_refused_by_its_number)
{
    scene *s = scene_open(MANUAL, MIXER);
    scene_commit(s, "edit({ at = 1 }, function() insert_after('s/m', 'mix', { name = 'n' }) end)"
                    "edit({ at = 2 }, function() set('s/n.salt', 2) end)");
    weir_receipt **waiting = weir_edits_waiting(s->engine, NULL);
    const uint64_t adds = waiting[0]->edit, uses = waiting[1]->edit;
    weir_receipts_free(waiting);
    char name[32];
    snprintf(name, sizeof name, "edit %" PRIu64 ",", adds);
    scene_refuse(s, "remove('s/m')", name);
    scene_refuse(s, "edit({ at = 0.5 }, function() remove('s/m') end)", name);
    snprintf(name, sizeof name, "edit %" PRIu64 ",", uses);
    assert_false(weir_edit_cancel(s->engine, adds, &scene_error));
    expect_mention(scene_error.message, name);

    MUST(weir_edit_cancel(s->engine, uses, &scene_error));
    MUST(weir_edit_cancel(s->engine, adds, &scene_error));
    scene_feed(s, 1500);
    scene_edit(s, "remove('s/m')");
    scene_feed(s, 2500);
    scene_finish(s);
    const recording *r = scene_recording(s, "r", 0, 2500);
    expect_salt(r, 0, 1500, 1);
    expect_signal(r, 1500, 2500);
    scene_free(s);
}

static void expect_file(const char *path, uint64_t first, uint64_t end, mixture m)
{
    uint32_t values[2048];
    FILE *file = fopen(path, "rb");
    MUST(file);
    const recording r = { "the file", .first = first, .values = values,
                          .count = fread(values, sizeof *values, COUNT(values), file) };
    fclose(file);
    assert_int_equal(r.count, end - first);
    expect_mixture(&r, first, end, m);
}

TEST(a_new_format_reaches_an_open_file_only_if_that_is_replaced)
{
    scene *s = scene_open(MANUAL, INPUT ":mix{ name = 'm' }"
                                        "stream('t', { from = 's/m' }):raw_out{ path = 'fast' }");
    scene_feed(s, 600);
    scene_refuse(s, "set('s/m.down', 4)", "t/raw_out");
    expect_mention(scene_error.message, "replace it");
    scene_feed(s, 1000);
    scene_edit(s, "set('s/m.down', 4) replace('t/raw_out', 'raw_out', { path = 'slow' })");
    scene_feed(s, 2000);
    scene_finish(s);
    expect_file("fast", 0, 1000, (mixture){ 0, 1 });
    expect_file("slow", 250, 500, (mixture){ 0, 1, 4 });
    scene_free(s);
}

TEST(a_file_is_not_emptied_while_its_edit_waits)
{
    FILE *old = fopen("old", "w");
    MUST(old && fputs("an earlier recording", old) >= 0 && !fclose(old));
    scene *s = scene_open(MANUAL, MIXER);
    scene_commit(s, "edit({ at = 1 }, function()"
                    " point('s/in'):raw_out{ path = 'old', overwrite = true } end)");
    scene_feed(s, 990);
    weir_receipt **waiting = weir_edits_waiting(s->engine, NULL);
    assert_non_null(waiting[0]);
    weir_receipts_free(waiting);
    struct stat status;
    assert_true(!stat("old", &status) && status.st_size == 20);
    scene_feed(s, 1002);
    scene_finish(s);
    expect_file("old", 1000, 1002, (mixture){ 0, 1 });
    scene_free(s);
}

TEST(a_stream_with_since_starts_in_the_past_as_far_as_that_is_kept)
{
    scene *s = scene_open(MANUAL, "stream('s', { buffer = 2 })"
                                  ":app_in{ name = 'in', type = 'i32', rate = 1000 }"
                                  "stream('t', { from = 's/in', buffer = 2 }):discard{}");
    scene_feed(s, 200000);
    scene_edit(s, "stream('near', { from = 's/in', since = 0.75 }):record{ label = 'near' }");
    assert_int_equal(scene_change(s, "near/record").sample, 199250);
    scene_edit(s, "stream('far', { from = 's/in', since = 199 }):record{ label = 'far' }");
    const uint64_t oldest = scene_change(s, "far/record").sample;
    assert_in_range(oldest, 1000, 198500);
    scene_feed(s, 201000);
    scene_finish(s);
    expect_signal(scene_recording(s, "near", 199250, 201000), 199250, 201000);
    expect_signal(scene_recording(s, "far", oldest, 201000), oldest, 201000);
    assert_int_equal(scene_count(s, "engine.lost"), 0);
    scene_free(s);
}

TEST(undo_takes_edits_back_newest_first_down_to_the_load)
{
    static const char *const edits[] = {
        "set('s/m.salt', 2)",
        "replace('s/m', 'mix', { salt = 3, length = 5 })",
        "stream('t', { from = 's/m', priority = 7 }):mix{}:discard{}",
        "set('t.priority', 2) insert_before('t/discard', 'mix', { salt = 4 })",
        "remove('t')",
    };
    static const uint32_t salts[] = { 1, 2, 3, 3, 3, 3, 3, 3, 3, 2, 1 };
    char *graphs[COUNT(edits)];
    scene *s = scene_open(MANUAL, MIXER);
    for (size_t i = 0; i < COUNT(edits); i++) {
        scene_feed(s, s->sample + 100);
        graphs[i] = weir_export(s->engine, NULL);
        scene_edit(s, "%s", edits[i]);
    }
    for (size_t i = COUNT(edits); i--;) {
        scene_feed(s, s->sample + 100);
        scene_land(s, weir_undo(s->engine, &scene_error));
        char *graph = weir_export(s->engine, NULL);
        assert_string_equal(graph, graphs[i]);
        free(graph);
        free(graphs[i]);
    }
    assert_int_equal(weir_undo(s->engine, NULL), 0);
    scene_feed(s, 1100);
    scene_finish(s);
    for (size_t i = 0; i < COUNT(salts); i++)
        expect_salt(scene_recording(s, "r", 0, 1100), 100 * i, 100 * i + 100, salts[i]);
    scene_free(s);
}

TEST(a_trial_changes_nothing_until_it_is_promoted_with_its_past)
{
    scene *s = scene_open(MANUAL, MIXER);
    scene_feed(s, 100);
    scene_edit(s, "trial('s/m', 'mix', { salt = 7, length = 200 })");
    scene_feed(s, 1000);
    weir_comparison seen;
    MUST(weir_compare(s->engine, "s/m", &seen, &scene_error));
    assert_int_equal(seen.items, 900);

    scene_edit(s, "promote('s/m')");
    assert_int_equal(scene_change(s, "s/m").sample, 1000);
    assert_int_equal(scene_change(s, "s/m").warmed, 199);
    assert_false(weir_compare(s->engine, "s/m", &seen, NULL));
    scene_feed(s, 2000);
    scene_finish(s);
    const recording *r = scene_recording(s, "r", 0, 2000);
    expect_salt(r, 0, 1000, 1);
    expect_mixture(r, 1000, 2000, (mixture){ 7, 200 });
    scene_free(s);
}

TEST(a_comparison_gives_the_rms_of_each_side_and_of_their_difference)
{
    scene *s = scene_open(MANUAL, INPUT ":gain{ factor = 2 }:discard{}");
    scene_feed(s, 100);
    scene_edit(s, "trial('s/gain', 'gain', { factor = -3 })");
    scene_feed(s, 1100);
    double squares = 0;
    for (uint64_t sample = 100; sample < 1100; sample++)
        squares += pow((int32_t)rig_signal(sample) / 0x1p31, 2);
    const double rms = sqrt(squares / 1000);
    weir_comparison seen;
    MUST(weir_compare(s->engine, "s/gain", &seen, &scene_error));
    assert_int_equal(seen.items, 1000);
    assert_float_equal(seen.live_rms, 2 * rms, 1e-5);
    assert_float_equal(seen.trial_rms, 3 * rms, 1e-5);
    assert_float_equal(seen.difference_rms, 5 * rms, 1e-5);
    scene_free(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_untimed_edit_lands_with_no_input_warmed_on_what_exists),
        cmocka_unit_test(a_filter_longer_than_the_buffers_comes_and_goes),
        cmocka_unit_test(waiting_edits_land_in_time_order_and_a_cancelled_one_never),
        cmocka_unit_test(what_would_invalidate_a_waiting_edit_is_refused_by_its_number),
        cmocka_unit_test(a_new_format_reaches_an_open_file_only_if_that_is_replaced),
        cmocka_unit_test(a_file_is_not_emptied_while_its_edit_waits),
        cmocka_unit_test(a_stream_with_since_starts_in_the_past_as_far_as_that_is_kept),
        cmocka_unit_test(undo_takes_edits_back_newest_first_down_to_the_load),
        cmocka_unit_test(a_trial_changes_nothing_until_it_is_promoted_with_its_past),
        cmocka_unit_test(a_comparison_gives_the_rms_of_each_side_and_of_their_difference),
    };
    return cmocka_run_group_tests(tests, scene_enter, scene_leave);
}
