/* A closed-loop host: pushes a millisecond of a probe's signal at a time, is called back for each
 * spike, and says how long that took.
 * usage: closed_loop SCRIPT... [seconds=10] [input=FILE] [the scripts' name=value...] */
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weir/weir.h>

enum {
    CHANNELS = 384,
    BURST = 30,           /* items in a millisecond */
    REMEMBERED = 1 << 13, /* bursts; more than the port can queue */
    MOST_DELAYS = 1 << 20,
    MOST_ARGUMENTS = 64,
};

static _Atomic int64_t pushed_at[REMEMBERED];
static double delays[MOST_DELAYS]; /* microseconds */
static size_t spikes;
static weir_error error;

static void must(bool succeeded)
{
    if (!succeeded) {
        fprintf(stderr, "closed_loop: %s\n", error.message);
        exit(1);
    }
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Runs on a worker. An experiment would start its stimulus here. */
static void on_spikes(void *user, const void *items, size_t count, uint64_t first_sample)
{
    (void)user, (void)first_sample;
    const weir_event *events = items;
    int64_t now = nanoseconds();
    for (size_t i = 0; i < count; i++)
        delays[spikes++ % MOST_DELAYS] =
            (double)(now - pushed_at[events[i].sample / BURST % REMEMBERED]) / 1e3;
}

/* Stands in for a probe: noise, an artefact on every channel that is larger than any spike, and
 * in each burst one spike, on the next channel. */
static void generate(int16_t items[BURST][CHANNELS], long burst)
{
    static uint32_t state;
    for (int n = 0; n < BURST; n++)
        for (int channel = 0; channel < CHANNELS; channel++) {
            state = state * 1664525 + 1013904223;
            items[n][channel] = (int16_t)((int)(state >> 24) - 128 + (n < BURST / 2 ? 3000 : 0));
        }
    for (int n = 10; n < 14; n++)
        items[n][burst % CHANNELS] -= 1500;
}

/* Pushes until the time is up, the file ends or the console stops the engine. */
static void drive(weir_port *probe, FILE *input, double seconds)
{
    static int16_t items[BURST][CHANNELS];
    int64_t due = nanoseconds();
    for (long burst = 0; burst < seconds * 1000 && weir_port_state(probe) == WEIR_PORT_OPEN;
         burst++) {
        size_t count = input ? fread(items, sizeof *items, BURST, input) : BURST;
        if (!count)
            break;
        if (!input)
            generate(items, burst);
        due += 1000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){ due / 1000000000, due % 1000000000 }, NULL);
        pushed_at[burst % REMEMBERED] = nanoseconds();
        weir_push(probe, items, count);
    }
    weir_push_end(probe);
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void report(double lost)
{
    size_t count = spikes < MOST_DELAYS ? spikes : MOST_DELAYS;
    qsort(delays, count, sizeof *delays, ascending);
    printf("%zu spikes, %.0f items lost\n", spikes, lost);
    if (count)
        printf("push to callback: p50 %.0f us, p99.9 %.0f us, max %.0f us\n", delays[count / 2],
               delays[count * 999 / 1000], delays[count - 1]);
}

static void on_notice(void *user, const weir_notice *notice)
{
    if (notice->kind == WEIR_NOTICE_ERROR)
        *(bool *)user = true;
    if (notice->kind != WEIR_NOTICE_LANDED && notice->kind != WEIR_NOTICE_END)
        fprintf(stderr, "closed_loop: %s\n", notice->message);
}

int main(int argc, char **argv)
{
    const char *scripts[MOST_ARGUMENTS] = { 0 }, *settings[MOST_ARGUMENTS] = { 0 };
    const char **script = scripts, **setting = settings;
    double seconds = NAN;
    FILE *input = NULL;
    for (int i = 1; i < argc && argc < MOST_ARGUMENTS; i++) {
        if (strncmp(argv[i], "seconds=", 8) == 0)
            seconds = strtod(argv[i] + 8, NULL);
        else if (strncmp(argv[i], "input=", 6) == 0)
            must((input = fopen(argv[i] + 6, "rb")) ||
                 weir_error_set(&error, WEIR_SYSTEM, "cannot open %s: %m", argv[i] + 6));
        else
            *(strchr(argv[i], '=') ? setting++ : script++) = argv[i];
    }
    if (!scripts[0] || seconds <= 0) {
        fputs("usage: closed_loop SCRIPT... [seconds=10] [input=FILE] [name=value...]\n", stderr);
        return 2;
    }

    bool failed = false;
    weir_engine *engine = weir_open(NULL, &error);
    must(engine && weir_subscribe(engine, on_notice, &failed, &error) &&
         weir_load_files(engine, scripts, settings, &error));
    weir_port *probe = weir_port_open(engine, "loop/probe", &error);
    weir_port *found = weir_port_open(engine, "loop/found", &error);
    must(probe && found && weir_listen(found, on_spikes, NULL) &&
         weir_serve(engine, NULL, &error) && weir_start(engine, &error));

    drive(probe, input, !isnan(seconds) ? seconds : input ? INFINITY : 10);
    weir_wait(engine, INFINITY);

    double lost = 0, unrecorded = 0;
    must(weir_get(engine, "loop.dropped", &lost, &error) &&
         weir_get(engine, "recorder.dropped", &unrecorded, &error));
    weir_port_close(probe);
    weir_port_close(found);
    weir_close(engine);
    report(lost + unrecorded);
    return failed || lost + unrecorded > 0;
}
