/* push.h's measurements, through the C++ interface. */
#include "bench/push.h"

#include <weir/weir.hpp>

static size_t push(void *port, const float *items, size_t count)
{
    return static_cast<weir::input<float> *>(port)->push({ items, count });
}

static weir::output<float> listen(weir::engine &engine, lane &l)
{
    auto out = engine.output<float>(l.name + std::string("/app_out"));
    out.listen([&l](weir::span<const float> values, uint64_t first_sample) {
        hear(&l, first_sample, values.size());
    });
    return out;
}

int main(int argc, char **argv)
try {
    weir::engine engine(push_options(argc, argv));
    engine.run(push_graph);
    auto workers = engine.input<float>("workers/app_in"), host = engine.input<float>("host/app_in");
    lane lanes[] = { { "workers", &workers }, { "host", &host } };
    const weir::output<float> outs[] = { listen(engine, lanes[0]), listen(engine, lanes[1]) };
    engine.start();
    measure_pushes(lanes, atof(argv[1]));
} catch (const std::exception &error) {
    require(false, error.what());
}
