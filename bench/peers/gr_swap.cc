// What replacing a block in a running GNU Radio graph costs its own stream and a bystander.
// usage: gr_swap SECONDS normal|fifo|fifo-pinned
#include "bench.h"

#include <gnuradio/filter/fir_filter_blk.h>
#include <gnuradio/sync_block.h>
#include <gnuradio/top_block.h>
#include <sys/prctl.h>

namespace
{

constexpr int kSwaps = 50;
constexpr int kBurst = 1000;
constexpr int64_t kNsPerSample = 100;
constexpr int kModulus = 1 << 24; // Every count below this is exact in a float.

gr::io_signature::sptr ports(int count)
{
    return gr::io_signature::make(count, count, count ? sizeof(float) : 0);
}

// Catches up after a stall and never drops, so every loss is the engine's.
class Counter : public gr::sync_block
{
public:
    Counter() : sync_block("counter", ports(0), ports(1))
    {
        set_output_multiple(kBurst);
    }

    int work(int, gr_vector_const_void_star &, gr_vector_void_star &out) override
    {
        if (sent_ == 0)
            epoch_ = now_ns();
        sleep_until(epoch_ + sent_ * kNsPerSample);
        auto *samples = static_cast<float *>(out[0]);
        for (int i = 0; i < kBurst; i++)
            samples[i] = int((sent_ + i) & (kModulus - 1));
        sent_ += kBurst;
        return kBurst;
    }

private:
    int64_t epoch_ = 0, sent_ = 0;
};

class Checker : public gr::sync_block
{
public:
    Checker() : sync_block("checker", ports(1), ports(0))
    {
        arrivals.reserve(1 << 20);
    }

    int work(int count, gr_vector_const_void_star &in, gr_vector_void_star &) override
    {
        arrivals.push_back(now_ns());
        const auto *samples = static_cast<const float *>(in[0]);
        for (int i = 0; i < count; i++) {
            const int value = samples[i], jump = (value - expected_) & (kModulus - 1);
            if (jump) {
                breaks++;
                if (jump < kModulus / 2)
                    lost += jump;
                else
                    duplicated += kModulus - jump;
            }
            expected_ = value + 1;
        }
        return count;
    }

    // The longest wait between two deliveries that overlaps the interval.
    int64_t longest_gap(int64_t from, int64_t to) const
    {
        int64_t longest = 0;
        for (size_t i = 1; i < arrivals.size(); i++)
            if (arrivals[i] >= from && arrivals[i - 1] <= to)
                longest = std::max(longest, arrivals[i] - arrivals[i - 1]);
        return longest;
    }

    void print(const char *stream) const
    {
        printf("\"%s_lost\":%ld,\"%s_duplicated\":%ld,\"%s_breaks\":%ld,", stream, lost, stream,
               duplicated, stream, breaks);
    }

private:
    std::vector<int64_t> arrivals;
    long lost = 0, duplicated = 0, breaks = 0;
    int expected_ = 0;
};

gr::block_sptr identity_fir()
{
    std::vector<float> taps(32);
    taps[0] = 1;
    return gr::filter::fir_filter_fff::make(1, taps);
}

struct Stream {
    gr::block_sptr source = gnuradio::make_block_sptr<Counter>();
    gr::block_sptr fir = identity_fir();
    std::shared_ptr<Checker> sink = gnuradio::make_block_sptr<Checker>();

    void connect(gr::top_block &top)
    {
        top.connect(source, 0, fir, 0);
        top.connect(fir, 0, sink, 0);
    }

    void replace_fir(gr::top_block &top, gr::block_sptr replacement)
    {
        top.lock();
        top.disconnect(source, 0, fir, 0);
        top.disconnect(fir, 0, sink, 0);
        fir = replacement;
        connect(top);
        top.unlock();
    }
};

} // namespace

int main(int argc, char **argv)
{
    require(argc == 3, "usage: gr_swap SECONDS normal|fifo|fifo-pinned");
    const int64_t interval = atof(argv[1]) * 1e9 / kSwaps;
    const std::string scheduling = argv[2];
    prctl(PR_SET_TIMERSLACK, 1);
    if (scheduling != "normal")
        use_fifo();
    if (scheduling == "fifo-pinned")
        pin_to(allowed_cpu(1));

    auto top = gr::make_top_block("swap");
    Stream swapped, untouched;
    swapped.connect(*top);
    untouched.connect(*top);
    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    top->start();

    int64_t began[kSwaps], took[kSwaps], stall[kSwaps], quiet[kSwaps];
    for (int i = 0; i < kSwaps; i++) {
        auto replacement = identity_fir();
        sleep_until(now_ns() + interval);
        began[i] = now_ns();
        swapped.replace_fir(*top, replacement);
        took[i] = now_ns() - began[i];
    }
    sleep_until(now_ns() + interval);
    top->stop();
    top->wait();

    for (int i = 0; i < kSwaps; i++) {
        const int64_t halfway = began[i] - interval / 2;
        stall[i] = untouched.sink->longest_gap(began[i], began[i] + took[i]);
        quiet[i] = untouched.sink->longest_gap(halfway, halfway + took[i]);
    }
    printf("{");
    print_percentiles("stall_", stall, kSwaps);
    print_percentiles("quiet_", quiet, kSwaps);
    print_percentiles("call_", took, kSwaps);
    swapped.sink->print("swapped");
    untouched.sink->print("untouched");
    print_usage(wall_start, cpu_start);
}
