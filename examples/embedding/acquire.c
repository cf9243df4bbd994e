/* An acquisition host. A driver's thread pushes four channels; Weir filters them and finds spikes.
 * usage: acquire [SECONDS]        and meanwhile: weir console set rig/spikes.level 0.05 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weir/weir.h>

#define RATE 30000
#define BURST 300

static const char rig[] = "stream('rig', { priority = 9 })"
                          "  :app_in{ name = 'adc', type = 'i16', channels = 4, rate = 30000 }"
                          "  :iir{ bandpass = { 300, 6000 }, order = 2 }"
                          "  :threshold{ name = 'spikes', level = 0.1, holdoff = 0.002 }"
                          "  :app_out{ name = 'found' }";
static double seconds = 2;
static weir_error error;

static void must(bool succeeded)
{
    if (!succeeded) {
        fprintf(stderr, "acquire: %s\n", error.message);
        exit(1);
    }
}

/* Stands in for a device: a burst every 10 ms, and every 100 ms a pulse on the next channel. */
static void *drive(void *adc)
{
    for (long burst = 0; burst < seconds * RATE / BURST; burst++) {
        int16_t items[BURST][4] = { { 0 } };
        if (burst % 10 == 0)
            items[100][burst / 10 % 4] = 30000;
        nanosleep(&(struct timespec){ .tv_nsec = 1000000000 / RATE * BURST }, NULL);
        weir_push(adc, items, BURST); /* never waits: what does not fit is a counted gap */
    }
    weir_push_end(adc);
    return NULL;
}

int main(int argc, char **argv)
{
    seconds = argc > 1 ? strtod(argv[1], NULL) : seconds;
    weir_engine *engine = weir_open(NULL, &error);
    must(engine);
    weir_code_result *loaded = weir_run_code(engine, &(weir_code_request){ .code = rig }, &error);
    must(loaded);
    free(loaded);
    weir_port *adc = weir_port_open(engine, "rig/adc", &error);
    weir_port *found = weir_port_open(engine, "rig/found", &error);
    must(adc && found && weir_serve(engine, NULL, &error) && weir_start(engine, &error));

    pthread_t driver;
    must(pthread_create(&driver, NULL, drive, adc) == 0 ||
         weir_error_set(&error, WEIR_SYSTEM, "cannot start the driver's thread"));
    for (weir_event spike; weir_port_state(found) == WEIR_PORT_OPEN; fflush(stdout))
        if (weir_pull(found, &spike, 1, 1.0, NULL))
            printf("spike on channel %" PRIu32 " at %.4f s\n", spike.channel, spike.time);
    pthread_join(driver, NULL);

    double lost;
    must(weir_get(engine, "rig.dropped", &lost, &error));
    printf("%.0f items lost\n", lost);
    weir_port_close(adc);
    weir_port_close(found);
    weir_close(engine);
    return lost > 0;
}
