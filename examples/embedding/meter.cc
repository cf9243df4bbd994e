/* A C++ host with no Lua: a level meter with a block made from a lambda, and a timed edit. */
#include <cmath>
#include <cstdio>
#include <weir/weir.hpp>

static void measure()
{
    constexpr int rate = 1000;
    weir::engine engine;

    weir::edit graph = engine.edit();
    graph.define("rectify", [](float value) { return std::abs(value); });
    std::string point = graph.stream("meter");
    point = graph.add(point, "app_in", { { "rate", rate } });
    point = graph.add(point, "gain", { { "name", "trim" } });
    point = graph.add(point, "rectify");
    point = graph.add(point, "mean", { { "length", 100 } });
    graph.add(point, "app_out");
    graph.commit();

    weir::edit louder = engine.edit();
    louder.at(0.25);
    louder.set("meter/trim.factor", 3);
    const uint64_t number = louder.commit();

    auto in = engine.input<float>("meter/app_in");
    auto out = engine.output<float>("meter/app_out");
    engine.start();

    std::vector<float> signal(rate / 2);
    for (size_t i = 0; i < signal.size(); i++)
        signal[i] = i % 2 ? -0.25F : 0.25F;
    in.push(signal);
    in.end();

    float buffer[256];
    while (const auto got = out.pull(buffer, weir::forever))
        for (size_t i = 0; i < got.count; i++)
            if (const uint64_t sample = got.first_sample + i; sample % 100 == 99)
                std::printf("level at sample %ju: %.2f\n", uintmax_t{ sample }, got.values[i]);

    const weir::receipt receipt = engine.landed(number);
    std::printf("%s changed at sample %ju\n", receipt->changes[0].block,
                uintmax_t{ receipt->changes[0].sample });
}

int main()
{
    try {
        measure();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "meter: %s\n", error.what());
        return 1;
    }
}
