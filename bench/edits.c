/* Edits of a large graph that runs in real time, one after another, each from call to receipt.
 * usage: edits SECONDS WORKERS STREAMS */
#include "bench/driver.h"

enum {
    MOST_ROUNDS = 1 << 20
};

static int64_t time_edit(weir_engine *engine, weir_verb verb, int stream, const char *block,
                         const weir_setting *settings)
{
    char address[64];
    snprintf(address, sizeof address, "s%d/%s", stream, block);
    const int64_t start = now_ns();
    land(engine, &(weir_operation){ verb, address, verb == WEIR_REPLACE ? block : NULL, settings });
    return now_ns() - start;
}

int main(int argc, char **argv)
{
    require(argc == 4 && atoi(argv[3]) > 0, "usage: edits SECONDS WORKERS STREAMS");
    const int streams = atoi(argv[3]);
    weir_engine *engine = open_engine(argv[2], 0);
    run_lua(engine,
            "for i = 1, %d do "
            "  stream('s' .. i):siggen{ wave = 'noise', rate = 48e3, period = 1024, pace = true }"
            "    :gain{ factor = 0.5 }:fir{ lowpass = 5e3, length = 32 }:discard{} "
            "end",
            streams);
    MUST(weir_start(engine, &error));
    sleep_until(now_ns() + 100000000);

    static int64_t sets[MOST_ROUNDS], swaps[MOST_ROUNDS];
    size_t rounds = 0;
    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    do {
        const double unique = 1 + (double)rounds / MOST_ROUNDS;
        const weir_setting gain[] = { { "factor", weir_number(unique) }, { 0 } };
        const weir_setting fir[] = { { "lowpass", weir_number(6e3 * unique) },
                                     { "length", weir_number(32) },
                                     { 0 } };
        sets[rounds] = time_edit(engine, WEIR_SET, 1 + lrand48() % streams, "gain", gain);
        swaps[rounds] = time_edit(engine, WEIR_REPLACE, 1 + lrand48() % streams, "fir", fir);
    } while (++rounds < MOST_ROUNDS && now_ns() - wall_start < atof(argv[1]) * 1e9);

    printf("{\"value\":%.0f,", 2e9 * rounds / (now_ns() - wall_start));
    printf("\"lost\":%.0f,", total(engine, "engine.lost"));
    print_percentiles("set_", sets, rounds);
    print_percentiles("swap_", swaps, rounds);
    print_usage(wall_start, cpu_start);
    weir_close(engine);
}
