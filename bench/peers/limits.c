/* The machine's bounds: arithmetic, cache bandwidth, thread wake-up and FFT.
 * usage: limits SECONDS */
#include "bench.h"

#include <fftw3.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__AVX512F__)
enum {
    LANES = 16,
    ACCUMULATORS = 16
};
#elif defined(__AVX__)
enum {
    LANES = 8,
    ACCUMULATORS = 12
};
#else
enum {
    LANES = 4,
    ACCUMULATORS = 12
};
#endif
enum {
    FMA_STEPS = 4096,
    COPIES = 64,
    BATCH = 16,
    MEASUREMENTS = 12
};
typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

static int64_t slice_ns;
static int cpus[2];

/* Mean nanoseconds per call over one slice of the run. */
static double time_calls(void (*call)(void *), void *arg)
{
    long calls = 0;
    call(arg);
    const int64_t start = now_ns();
    do {
        for (int i = 0; i < 64; i++)
            call(arg);
        calls += 64;
    } while (now_ns() - start < slice_ns);
    return (double)(now_ns() - start) / calls;
}

static pthread_t spawn(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, body, arg) == 0, "pthread_create failed");
    return thread;
}

static void fma_steps(void *unused)
{
    (void)unused;
    volatile float opaque = 0.5f;
    const vec factor = (vec){ 0 } + opaque, term = (vec){ 0 } + opaque;
    vec sums[ACCUMULATORS];
    for (int i = 0; i < ACCUMULATORS; i++)
        sums[i] = factor * (float)i;
    for (int step = 0; step < FMA_STEPS; step++) {
#pragma GCC unroll 16
        for (int i = 0; i < ACCUMULATORS; i++)
            sums[i] = sums[i] * factor + term;
    }
    volatile vec kept;
    for (int i = 0; i < ACCUMULATORS; i++)
        kept = sums[i];
    (void)kept;
}

static double fma_gflops(void)
{
    return 2.0 * LANES * ACCUMULATORS * FMA_STEPS / time_calls(fma_steps, NULL);
}

static void *fma_on_second_cpu(void *result)
{
    pin_to(cpus[1]);
    *(double *)result = fma_gflops();
    return NULL;
}

/* Less than twice the single figure means that the two CPUs share one core. */
static double fma_gflops_both(void)
{
    double second;
    pthread_t thread = spawn(fma_on_second_cpu, &second);
    double first = fma_gflops();
    pthread_join(thread, NULL);
    return first + second;
}

static void copy_blocks(void *arg)
{
    static _Alignas(4096) char arena[1 << 20];
    const size_t bytes = *(size_t *)arg;
    if (!arena[0])
        memset(arena, 1, sizeof arena);
    for (int i = 0; i < COPIES; i++) {
        memcpy(arena + bytes, arena, bytes);
        __asm__ volatile("" : : "r"(arena) : "memory");
    }
}

static double memcpy_gbps(size_t bytes)
{
    return COPIES * bytes / time_calls(copy_blocks, &bytes);
}

enum {
    MAIN,
    PARTNER,
    QUIT
};
static atomic_int turn;

static void hand_to(int who)
{
    turn = who;
    syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static int wait_while(int who)
{
    while (turn == who)
        syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, who, NULL, NULL, 0);
    return turn;
}

static void *echo(void *cpu)
{
    pin_to(*(int *)cpu);
    while (wait_while(MAIN) != QUIT)
        hand_to(MAIN);
    return NULL;
}

static void round_trip(void *unused)
{
    (void)unused;
    hand_to(PARTNER);
    wait_while(PARTNER);
}

static double futex_us(int partner_cpu)
{
    turn = MAIN;
    pthread_t thread = spawn(echo, &partner_cpu);
    double ns = time_calls(round_trip, NULL);
    hand_to(QUIT);
    pthread_join(thread, NULL);
    return ns / 1e3;
}

static void *spin_echo(void *unused)
{
    (void)unused;
    pin_to(cpus[1]);
    for (int who; (who = turn) != QUIT;)
        if (who == PARTNER)
            atomic_store_explicit(&turn, MAIN, memory_order_release);
    return NULL;
}

static void spin_round_trip(void *unused)
{
    (void)unused;
    atomic_store_explicit(&turn, PARTNER, memory_order_release);
    while (turn == PARTNER) {
    }
}

/* Shows whether the two CPUs share a last-level cache, which can change on a virtual machine. */
static double cache_line_ns(void)
{
    if (cpus[0] == cpus[1])
        return 0;
    turn = MAIN;
    pthread_t thread = spawn(spin_echo, NULL);
    double ns = time_calls(spin_round_trip, NULL);
    turn = QUIT;
    pthread_join(thread, NULL);
    return ns;
}

static void execute(void *plan)
{
    fftwf_execute(plan);
}

static double fft_ns(int size, int batch)
{
    fftwf_complex *in = fftwf_alloc_complex(size * batch), *out = fftwf_alloc_complex(size * batch);
    require(in && out, "out of memory");
    fftwf_plan plan = fftwf_plan_many_dft(1, &size, batch, in, NULL, 1, size, out, NULL, 1, size,
                                          FFTW_FORWARD, FFTW_MEASURE);
    for (int i = 0; i < size * batch; i++) {
        in[i][0] = drand48() - 0.5;
        in[i][1] = drand48() - 0.5;
    }
    double ns = time_calls(execute, plan) / batch;
    fftwf_destroy_plan(plan);
    fftwf_free(in);
    fftwf_free(out);
    return ns;
}

static void print(const char *name, double value)
{
    printf("\"%s\":%.2f,", name, value);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: limits SECONDS");
    slice_ns = atof(argv[1]) * 1e9 / MEASUREMENTS;
    cpus[0] = allowed_cpu(0);
    cpus[1] = allowed_cpu(1);
    pin_to(cpus[0]);

    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    printf("{\"vector_bits\":%d,", LANES * 32);
    print("value", fma_gflops());
    print("fma_two_cpus_gflops", fma_gflops_both());
    print("memcpy_2k_gbps", memcpy_gbps(2 << 10));
    print("memcpy_l1_gbps", memcpy_gbps(12 << 10));
    print("memcpy_l2_gbps", memcpy_gbps(128 << 10));
    print("futex_same_cpu_us", futex_us(cpus[0]));
    print("futex_two_cpus_us", futex_us(cpus[1]));
    print("cache_line_round_trip_ns", cache_line_ns());
    print("fft1024_ns", fft_ns(1024, 1));
    print("fft1024_batched_ns", fft_ns(1024, BATCH));
    print("fft4096_ns", fft_ns(4096, 1));
    print("fft4096_batched_ns", fft_ns(4096, BATCH));
    print_usage(wall_start, cpu_start);
}
