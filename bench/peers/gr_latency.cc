// Push-to-sink delay of a GNU Radio chain.
// usage: gr_latency SECONDS BULK_STREAMS normal|fifo|fifo-pinned
#include "bench.h"

#include <gnuradio/blocks/multiply_const.h>
#include <gnuradio/blocks/null_sink.h>
#include <gnuradio/blocks/null_source.h>
#include <gnuradio/filter/fir_filter_blk.h>
#include <gnuradio/sync_block.h>
#include <gnuradio/top_block.h>
#include <sys/prctl.h>

namespace
{

constexpr int kBurst = 64;
constexpr int64_t kPeriodNs = 1000000;
constexpr size_t kWarmupBursts = 100;

// Clock readings, indexed by burst. Read only after the graph has finished.
struct Timeline {
    explicit Timeline(size_t bursts) : due(bursts), pushed(bursts), arrived(bursts)
    {
    }
    std::vector<int64_t> due, pushed, arrived;
};

gr::io_signature::sptr ports(int count)
{
    return gr::io_signature::make(count, count, count ? sizeof(float) : 0);
}

class Source : public gr::sync_block
{
public:
    explicit Source(Timeline &times) : sync_block("source", ports(0), ports(1)), times_(times)
    {
        set_output_multiple(kBurst);
    }

    int work(int, gr_vector_const_void_star &, gr_vector_void_star &out) override
    {
        if (next_ == times_.due.size())
            return WORK_DONE;
        times_.due[next_] = next_ ? times_.due[next_ - 1] + kPeriodNs : now_ns();
        sleep_until(times_.due[next_]);
        times_.pushed[next_++] = now_ns();
        std::fill_n(static_cast<float *>(out[0]), kBurst, 1.0f);
        return kBurst;
    }

private:
    Timeline &times_;
    size_t next_ = 0;
};

class Sink : public gr::sync_block
{
public:
    explicit Sink(Timeline &times) : sync_block("sink", ports(1), ports(0)), times_(times)
    {
    }

    int work(int count, gr_vector_const_void_star &, gr_vector_void_star &) override
    {
        const int64_t now = now_ns();
        for (samples_ += count; next_ < samples_ / kBurst; next_++)
            times_.arrived[next_] = now;
        return count;
    }

private:
    Timeline &times_;
    size_t samples_ = 0, next_ = 0;
};

void print_delays(const char *prefix, const std::vector<int64_t> &from,
                  const std::vector<int64_t> &to)
{
    std::vector<int64_t> delays;
    for (size_t i = kWarmupBursts; i < from.size(); i++)
        delays.push_back(to[i] - from[i]);
    print_percentiles(prefix, delays.data(), delays.size());
}

} // namespace

int main(int argc, char **argv)
{
    require(argc == 4, "usage: gr_latency SECONDS BULK_STREAMS normal|fifo|fifo-pinned");
    Timeline times(kWarmupBursts + 1 + size_t(atof(argv[1]) * 1e9 / kPeriodNs));
    const std::string scheduling = argv[3];
    prctl(PR_SET_TIMERSLACK, 1);

    auto bulk = gr::make_top_block("bulk");
    std::vector<gr::block_sptr> bulk_sinks;
    for (int i = 0; i < atoi(argv[2]); i++) {
        auto fir = gr::filter::fir_filter_fff::make(1, std::vector<float>(256, 1.0f / 256));
        bulk_sinks.push_back(gr::blocks::null_sink::make(sizeof(float)));
        bulk->connect(gr::blocks::null_source::make(sizeof(float)), 0, fir, 0);
        bulk->connect(fir, 0, bulk_sinks.back(), 0);
    }

    auto urgent = gr::make_top_block("urgent");
    gr::block_sptr tail = gnuradio::make_block_sptr<Source>(times);
    for (int i = 0; i < 5; i++) {
        auto stage = gr::blocks::multiply_const_ff::make(0.999f);
        urgent->connect(tail, 0, stage, 0);
        tail = stage;
    }
    urgent->connect(tail, 0, gnuradio::make_block_sptr<Sink>(times), 0);

    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    if (!bulk_sinks.empty())
        bulk->start();
    // set_thread_priority() keeps the thread's policy, so it cannot lift one chain out of
    // SCHED_OTHER. A second top block can: its threads inherit this thread's settings.
    if (scheduling != "normal")
        use_fifo();
    if (scheduling == "fifo-pinned")
        pin_to(allowed_cpu(1));
    urgent->run();

    double bulk_samples = 0;
    for (auto &sink : bulk_sinks)
        bulk_samples += sink->nitems_read(0);
    printf("{\"bulk_msps\":%.1f,", bulk_samples * 1e3 / (now_ns() - wall_start));
    print_delays("", times.pushed, times.arrived);
    print_delays("due_", times.due, times.arrived);
    print_usage(wall_start, cpu_start);
    _Exit(0);
}
