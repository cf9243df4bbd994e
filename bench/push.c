/* push.h's measurements, through the C interface. */
#include "bench/push.h"

#include "bench/driver.h"

static size_t push(void *port, const float *items, size_t count)
{
    return weir_push(port, items, count);
}

static void arrive(void *user, const void *items, size_t count, uint64_t first_sample)
{
    (void)items;
    hear(user, first_sample, count);
}

int main(int argc, char **argv)
{
    const weir_options options = push_options(argc, argv);
    weir_engine *engine = weir_open(&options, &error);
    MUST(engine);
    run_lua(engine, "%s", push_graph);
    lane lanes[] = { { "workers", open_port(engine, "workers/app_in") },
                     { "host", open_port(engine, "host/app_in") } };
    weir_port *outs[] = { open_port(engine, "workers/app_out"), open_port(engine, "host/app_out") };
    for (int i = 0; i < 2; i++)
        require(weir_listen(outs[i], arrive, &lanes[i]), "cannot listen");
    MUST(weir_start(engine, &error));

    measure_pushes(lanes, atof(argv[1]));
    for (int i = 0; i < 2; i++) {
        weir_port_close(lanes[i].port);
        weir_port_close(outs[i]);
    }
    weir_close(engine);
}
