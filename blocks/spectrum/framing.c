/* Turns a size and an overlap into a block's geometry, and walks a batch's frames. */
#include "blocks/spectrum/framing.h"

#include <math.h>

bool weir_framing_prepare(weir_framing *f, weir_setup *setup, size_t size, double overlap,
                          size_t past)
{
    /* The slack keeps 0.29 of 100 from rounding down to 28. */
    double shared = overlap < 1 ? floor(overlap * (double)size + 1e-8) : overlap;
    if (shared >= (double)size || shared != floor(shared))
        return weir_refuse(
            setup,
            "overlap: expected a fraction below 1 or a whole number below the size, %zu, got %g",
            size, overlap);
    *f = (weir_framing){ size, size - (size_t)shared, past, weir_item_scalars(&setup->in[0]),
                         weir_item_scalars(&setup->out) };
    setup->down = f->hop;
    setup->lead = size - 1;
    setup->history = past + size - 1;
    return true;
}

size_t weir_each_frame(const weir_framing *f, weir_batch *batch, weir_frame_function *function,
                       const void *self)
{
    size_t written = 0;
    for (uint64_t frame = batch->first_output; frame < batch->first_output + batch->outputs;
         frame++)
        if (weir_frame_is_whole(f, batch, frame))
            function(self, (float *)batch->out + written++ * f->out_scalars,
                     weir_frame_items(f, batch, frame), frame * f->hop, batch->scratch);
    return written;
}
