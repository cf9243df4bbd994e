/* What a queue holds is what was written to it. */
#include "tests/engine/scene.h"

enum {
    PACKET = 256,
    PACKETS = 400,
};

/* Gives a packet whenever the test has allowed another, as a device would. */
static _Atomic uint64_t allowed;

static bool prepare_device(void *self, weir_setup *setup)
{
    (void)self;
    setup->out.type = WEIR_I32;
    setup->out.rate = (weir_rate){ 8000, 1 };
    return true;
}

static size_t read_device(void *self, weir_batch *batch)
{
    (void)self;
    if (batch->first >= allowed) {
        rig_pause(rig_clock(), "");
        return 0;
    }
    for (size_t i = 0; i < PACKET; i++)
        ((uint32_t *)batch->out)[i] = rig_signal(batch->first + i);
    batch->ended = batch->first + PACKET == (uint64_t)PACKET * PACKETS;
    return PACKET;
}

TEST(room_offered_to_a_device_costs_its_readers_nothing)
{
    static const weir_block_type device = { WEIR_ABI, "device", .prepare = prepare_device,
                                            .process = read_device,
                                            .flags = WEIR_SOURCE | WEIR_LIVE | WEIR_BLOCKING };
    scene *s = scene_open(WORKERS(1), INPUT ":discard{}");
    MUST(weir_define(s->engine, &device, &scene_error));
    scene_edit(s, "stream('d'):device{}:record{ label = 'all' }");
    for (size_t i = 0; i < PACKETS; i++) {
        allowed += PACKET;
        scene_reach(s, "d/record.read", allowed);
    }
    scene_finish(s);
    expect_signal(scene_recording(s, "all", 0, allowed), 0, allowed);
    scene_free(s);
}

TEST(an_enlarged_queue_has_no_more_past_than_it_had)
{
    scene *s = scene_open(MANUAL, INPUT " stream('t', { from = 's/in' }):discard{}");
    scene_feed(s, 300000);
    scene_step(s);
    scene_edit(s, "set('t.buffer', 1000)");
    scene_edit(s, "stream('u', { from = 's/in', since = 300 }):record{ label = 'past' }");
    uint64_t first = scene_change(s, "u/record").sample;
    scene_finish(s);
    assert_in_range(first, 1, 200000);
    expect_signal(scene_recording(s, "past", first, 300000), first, 300000);
    scene_free(s);
}

TEST(a_timed_edit_can_change_what_a_waiting_one_adds)
{
    scene *s = scene_open(MANUAL, INPUT ":record{ label = 'out' }");
    scene_commit(s,
                 "edit({ at = 1 }, function() insert_before('s/record', 'mix', { salt = 1 }) end)");
    scene_refuse(s, "set('s/mix.salt', 2)", "no block");
    scene_commit(s, "edit({ at = 2 }, function() set('s/mix.salt', 2) end)");
    scene_feed(s, 3000);
    scene_finish(s);
    const recording *r = scene_recording(s, "out", 0, 3000);
    expect_signal(r, 0, 1000);
    expect_mixture(r, 1000, 2000, (mixture){ 1, 1, 1 });
    expect_mixture(r, 2000, 3000, (mixture){ 2, 1, 1 });
    scene_free(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(room_offered_to_a_device_costs_its_readers_nothing),
        cmocka_unit_test(an_enlarged_queue_has_no_more_past_than_it_had),
        cmocka_unit_test(a_timed_edit_can_change_what_a_waiting_one_adds),
    };
    return cmocka_run_group_tests(tests, scene_enter, scene_leave);
}
