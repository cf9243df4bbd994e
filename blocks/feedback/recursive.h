/* A running recursive filter: what `iir` and `deemphasis` are, once they have their sections. */
#ifndef BLOCKS_FEEDBACK_RECURSIVE_H
#define BLOCKS_FEEDBACK_RECURSIVE_H

#include <weir/block.h>

#include "blocks/kernels/cascade.h"

enum {
    WEIR_MAX_SECTIONS = 128
};

typedef enum {
    WEIR_PRECISION_AUTO,
    WEIR_PRECISION_SINGLE,
    WEIR_PRECISION_DOUBLE,
} weir_precision;

/* The first member of its block, so that the functions below can go in the block's type. */
typedef struct {
    /* Given to weir_recursive_prepare(). */
    weir_section *sections; /* stable; they last as long as the block */
    size_t count;
    weir_precision precision;
    int family; /* shared by filters whose sections differ only in tuning; 0 for none */

    weir_cascade cascade;
    uint64_t cold; /* items until a tenth of the transient of a start in mid-signal is left */
    bool started;
} weir_recursive;

/* [any] Whether both poles lie inside the unit circle. */
bool weir_section_is_stable(const weir_section *section);

/* [control] Chooses the precision and the kernel, and declares the settling length. The filter
 * takes items of `scalars` signals. */
bool weir_recursive_prepare(weir_recursive *filter, size_t scalars, weir_setup *setup);

/* [rt] */
size_t weir_recursive_process(void *self, weir_batch *batch);
void weir_recursive_adopt(void *self, void *previous);

#endif
