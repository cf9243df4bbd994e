/* Time from opening an engine until every sink of a script has had data, and the peak memory after
 * running on for a while.
 * usage: startup SECONDS WORKERS SCRIPT [name=value...] */
#include "bench/driver.h"

static void wait_for_data(weir_engine *engine, const char *sink, int64_t deadline)
{
    char variable[3 * WEIR_MAX_NAME];
    snprintf(variable, sizeof variable, "%s.read", sink);
    while (total(engine, variable) == 0) {
        require(now_ns() < deadline, "a stream never flowed");
        sleep_until(now_ns() + 200000);
    }
}

int main(int argc, char **argv)
{
    require(argc >= 4, "usage: startup SECONDS WORKERS SCRIPT [name=value...]");
    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    weir_engine *engine = open_engine(argv[2], 0);
    MUST(weir_load_files(engine, (const char *[]){ argv[3], NULL }, (const char *const *)argv + 4,
                         &error));
    MUST(weir_start(engine, &error));
    const int64_t started = now_ns();

    weir_graph *graph = weir_graph_copy(engine, &error);
    MUST(graph);
    for (size_t i = 0; i < graph->block_count; i++)
        if (graph->blocks[i].type->flags & WEIR_SINK)
            wait_for_data(engine, graph->blocks[i].address, started + INT64_C(30000000000));
    const int64_t flowing = now_ns();
    weir_graph_free(graph);

    sleep_until(flowing + (int64_t)(atof(argv[1]) * 1e9));
    printf("{\"startup_s\":%.6f,\"all_flowing_s\":%.6f,", (started - wall_start) / 1e9,
           (flowing - wall_start) / 1e9);
    print_usage(wall_start, cpu_start);
    weir_close(engine);
}
