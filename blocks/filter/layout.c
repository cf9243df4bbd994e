/* Arranges taps as the direct kernels read them. */
#include "blocks/filter/layout.h"

#include <sys/param.h>

enum {
    RUN_GROUPS = 512
}; /* so that no float takes more than about 2,000 additions */

/* A window, cut into the slots that one kernel tap each covers. The last slot overlaps the one
 * before it rather than reach past the newest item, where zero times garbage could be NaN. */
typedef struct {
    const double *taps;
    size_t length, stride; /* of `taps` */
    size_t width, lanes;
    size_t window, slots; /* a window has more items than taps only to fill one slot */
    size_t items, floats; /* that a slot covers, and that its tap takes */
    bool packed;
} slotting;

static slotting cut_window(weir_setup *setup, const double *taps, size_t length)
{
    slotting s = { taps, length, setup->up, weir_item_scalars(&setup->out),
                   KERNELS(direct, setup->isa)->lanes };
    s.packed = s.width < s.lanes && (setup->up > 1 || setup->down > 1);
    s.items = s.packed ? s.lanes / s.width : 1;
    s.floats = s.packed ? s.lanes : 1;
    s.window = MAX(length, s.items);
    s.slots = howmany(s.window, s.items);
    setup->history = s.window - 1;
    return s;
}

static size_t slot_start(const slotting *s, size_t slot)
{
    return MIN(slot * s->items, s->window - s->items);
}

/* `to` is zeroed. Returns its end. */
static float *write_tap(float *to, const slotting *s, size_t slot)
{
    size_t start = slot_start(s, slot), copies = s->packed ? s->width : 1;
    for (size_t item = slot * s->items; item < start + s->items; item++) {
        size_t age = s->window - 1 - item;
        for (size_t copy = 0; age < s->length && copy < copies; copy++)
            to[(item - start) * copies + copy] = (float)s->taps[age * s->stride];
    }
    return to + s->floats;
}

/* The outputs in a row. With plain taps, the fewest that nearly fill a whole number of vectors.
 * With packed taps, the fewest that advance by a whole number of slots, if groups can then form. */
static size_t choose_row(const slotting *s, size_t decimate)
{
    size_t row = 1;
    if (s->packed) {
        row = s->items / weir_common_divisor(s->items, decimate);
        return 2 * row * decimate <= s->window ? row : 1;
    }
    while (decimate == 1 && (row * s->width < s->lanes ||
                             16 * row * s->width < 15 * roundup(row * s->width, s->lanes)))
        row++;
    return row;
}

bool weir_lay_out_direct(direct_plan *plan, weir_setup *setup, const double *taps, size_t length)
{
    slotting s = cut_window(setup, taps, length);
    size_t decimate = setup->down, row = choose_row(&s, decimate);
    size_t even_slots = s.window / s.items;
    /* Slots between the taps of a group. */
    size_t apart =
        row * decimate % s.items ? even_slots : MIN(row * decimate / s.items, even_slots);
    size_t most_groups = even_slots / DIRECT_DEPTH + apart + 1;

    float *to = weir_allocate(setup, s.slots * s.floats, sizeof *to);
    size_t *offset = weir_allocate(setup, most_groups, sizeof *offset);
    direct_run *run =
        weir_allocate(setup, most_groups / RUN_GROUPS + DIRECT_DEPTH + 2, sizeof *run);
    if (!to || !offset || !run)
        return false;
    *plan = (direct_plan){ to,
                           offset,
                           run,
                           s.width,
                           decimate,
                           row,
                           row * decimate * s.width,
                           s.packed,
                           .subtotals = s.slots > (size_t)RUN_GROUPS * DIRECT_DEPTH };

    for (size_t slot = 0; slot < s.slots; slot++) {
        if (slot < even_slots && slot / apart % DIRECT_DEPTH)
            continue; /* it is in an earlier slot's group */
        size_t depth = slot < even_slots ? MIN(howmany(even_slots - slot, apart), DIRECT_DEPTH) : 1;
        if (run->groups && (run->depth != depth || run->groups == RUN_GROUPS))
            run++;
        *run = (direct_run){ (uint32_t)depth, run->groups + 1 };
        *offset++ = slot_start(&s, slot) * s.width;
        for (size_t tap = 0; tap < depth; tap++)
            to = write_tap(to, &s, slot + tap * apart);
    }
    return true;
}

bool weir_lay_out_polyphase(polyphase_plan *plan, weir_setup *setup, const double *taps,
                            size_t length)
{
    slotting s = cut_window(setup, taps, length);
    size_t entries = setup->up + POLYPHASE_TILE - 1;
    float *to = weir_allocate(setup, entries * s.slots * s.floats, sizeof *to);
    size_t *offsets = weir_allocate(setup, entries, sizeof *offsets);
    if (!to || !offsets)
        return false;
    *plan = (polyphase_plan){
        .taps = to,
        .offsets = offsets,
        .period = setup->up,
        .advance = setup->down * s.width,
        .width = s.width,
        .length = s.slots,
        .spacing = s.items * s.width,
        .last = slot_start(&s, s.slots - 1) * s.width,
        .packed = s.packed,
    };

    for (size_t output = 0; output < entries; output++) {
        offsets[output] = output * setup->down / setup->up * s.width;
        s.taps = taps + output * setup->down % setup->up;
        for (size_t slot = 0; slot < s.slots; slot++)
            to = write_tap(to, &s, slot);
    }
    return true;
}
