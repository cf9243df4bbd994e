/* A probe: the latest items of one channel of a block's output, taken through a lossy tap. */
#ifndef WEIR_CONSOLE_PROBE_H
#define WEIR_CONSOLE_PROBE_H

#include <weir/port.h>

typedef struct {
    weir_port *tap;
    weir_format format;
    size_t channel; /* from 0 */
    void *pulled;   /* room for `capacity` whole items */
    size_t capacity;

    /* A ring of `length` rows of `width` numbers. A row is the channel's bins, with the parts of a
     * complex value side by side; or an event's time and value. */
    double *rows;
    size_t length, width;
    uint64_t count; /* rows written since the latest gap */
    uint64_t next;  /* the sample after the newest row */
} weir_probe;

/* Opens the tap and learns the format. Close the probe even if this fails. */
bool weir_probe_open(weir_probe *probe, weir_engine *engine, const char *address,
                     weir_error *error);

/* Says what to keep, once. */
bool weir_probe_keep(weir_probe *probe, size_t channel, size_t length, weir_error *error);

/* Takes what has arrived. However fast the signal, it returns within a fraction of a second. */
void weir_probe_gather(weir_probe *probe);

void weir_probe_close(weir_probe *probe);

/* The rows in hand, which never span a gap. */
static inline size_t weir_probe_filled(const weir_probe *probe)
{
    return probe->count < probe->length ? (size_t)probe->count : probe->length;
}

/* Row 0 is the oldest in hand. */
static inline const double *weir_probe_row(const weir_probe *probe, size_t index)
{
    uint64_t oldest = probe->count - weir_probe_filled(probe);
    return probe->rows + (oldest + index) % probe->length * probe->width;
}

#endif
