/* What the sources that read a port or a device have in common. */
#ifndef BLOCKS_HARDWARE_LIVE_H
#define BLOCKS_HARDWARE_LIVE_H

#include <time.h>
#include <weir/block.h>

#define WEIR_LIVE_SOURCE (WEIR_SOURCE | WEIR_BLOCKING | WEIR_LIVE)

/* How long a source with no descriptor waits for its driver, and so an edit for the source. */
#define WEIR_WAIT_MILLISECONDS 20

/* Seconds by which a jump in a device's count or clock may exceed the time that has passed here.
 * A longer one is no loss but a reset, and as a gap it could fill a disk with silence. */
#define WEIR_CREDIBLE_GAP 10

static inline double weir_clock_seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline weir_format weir_live_format(weir_type type, int64_t channels, double rate)
{
    return (weir_format){
        .type = type,
        .channels = (uint32_t)channels,
        .bins = 1,
        .rate = weir_rate_near(rate, UINT64_C(1) << 40),
    };
}

#endif
