/* Arranges taps as the direct and polyphase kernels read them. */
#include "blocks/filter/layout.h"

#include <sys/param.h>

enum {
    RUN_GROUPS = 512,      /* so that no float takes more than about 2,000 additions */
    LONGEST_SPREAD = 1024, /* floats of input or output in a period; a batch should hold several */
};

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
    s.packed = s.width < s.lanes && setup->up != setup->down;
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

/* The fewest runs of `floats` that nearly fill a whole number of vectors. */
static size_t filling(size_t floats, size_t lanes)
{
    size_t runs = 1;
    while (runs * floats < lanes || 10 * runs * floats < 9 * roundup(runs * floats, lanes))
        runs++;
    return runs;
}

/* With packed taps a row should advance by a whole number of slots, if groups can then form. */
static size_t choose_row(const slotting *s, size_t decimate)
{
    if (!s->packed)
        return decimate == 1 ? filling(s->width, s->lanes) : 1;
    size_t row = s->items / weir_common_divisor(s->items, decimate);
    return 2 * row * decimate <= s->window ? row : 1;
}

bool weir_lay_out_direct(direct_plan *plan, weir_setup *setup, const double *taps, size_t length)
{
    slotting s = cut_window(setup, taps, length);
    size_t decimate = setup->down, row = choose_row(&s, decimate), advance = row * decimate;
    size_t even_slots = MAX(length / s.items, 1); /* all but one that overlaps */
    /* Slots between the taps of a group. If a row is no whole number of them, each is alone. */
    size_t apart = advance % s.items ? even_slots : MAX(MIN(advance / s.items, even_slots), 1);
    size_t most_groups = even_slots / DIRECT_DEPTH + apart + 1;

    float *to = weir_allocate(setup, s.slots * s.floats, sizeof *to);
    size_t *offset = weir_allocate(setup, most_groups, sizeof *offset);
    direct_run *run =
        weir_allocate(setup, most_groups / RUN_GROUPS + DIRECT_DEPTH + 2, sizeof *run);
    if (!to || !offset || !run)
        return false;
    *plan = (direct_plan){
        .taps = to,
        .offsets = offset,
        .runs = run,
        .width = s.width,
        .decimate = decimate,
        .row = row,
        .step = advance * s.width,
        .packed = s.packed,
        .subtotals = s.slots > (size_t)RUN_GROUPS * DIRECT_DEPTH,
    };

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

static bool lay_out_phases(polyphase_plan *plan, weir_setup *setup, slotting s)
{
    float *to = weir_allocate(setup, plan->entries * s.slots * s.floats, sizeof *to);
    if (!to)
        return false;
    plan->taps = to;
    plan->spacing = s.items * s.width;
    plan->last = slot_start(&s, s.slots - 1) * s.width;
    plan->packed = s.packed;

    const double *taps = s.taps;
    for (size_t slot = 0; slot < s.slots; slot++)
        for (size_t output = 0; output < plan->entries; output++) {
            s.taps = taps + output * setup->down % setup->up;
            to = write_tap(to, &s, slot);
        }
    return true;
}

static bool lay_out_spread(polyphase_plan *plan, weir_setup *setup, slotting s)
{
    size_t row = plan->period * s.width;
    plan->length = s.window + howmany((s.items - 1) * setup->down, setup->up);
    float *taps = weir_allocate(setup, roundup(row, s.lanes) * plan->length, sizeof *taps);
    if (!taps)
        return false;
    plan->taps = taps;

    for (size_t at = 0; at < roundup(row, s.lanes); at++) {
        size_t lane = at % s.lanes, first = MIN(at - lane, row - s.lanes) / s.width;
        size_t output = first + lane / s.width, phase = output * setup->down % setup->up;
        size_t newest = (plan->offsets[output] - plan->offsets[first]) / s.width + s.window - 1;
        for (size_t age = 0; age < s.length; age++)
            taps[(at - lane) * plan->length + (newest - age) * s.lanes + lane] =
                (float)s.taps[phase + age * s.stride];
    }
    return true;
}

polyphase_kernel *weir_lay_out_polyphase(polyphase_plan *plan, weir_setup *setup,
                                         const double *taps, size_t length)
{
    slotting s = cut_window(setup, taps, length);
    size_t up = setup->up, down = setup->down, periods = filling(up * s.width, s.lanes);
    /* A vector's outputs must share most of their windows, or most of its taps would be zeros. */
    bool spread = s.width <= 2 && periods * MAX(up, down) * s.width <= LONGEST_SPREAD &&
                  s.items * down <= 2 * length * up;
    if (!spread)
        periods = 1;

    size_t entries = periods * up + POLYPHASE_TILE - 1;
    size_t *offsets = weir_allocate(setup, entries, sizeof *offsets);
    if (!offsets)
        return NULL;
    for (size_t output = 0; output < entries; output++)
        offsets[output] = output * down / up * s.width;
    *plan = (polyphase_plan){
        .offsets = offsets,
        .period = periods * up,
        .entries = entries,
        .advance = periods * down * s.width,
        .width = s.width,
        .window = s.window * s.width,
    };

    const polyphase_kernels *kernels = KERNELS(polyphase, setup->isa);
    if (spread)
        return lay_out_spread(plan, setup, s) ? kernels->spread : NULL;
    return lay_out_phases(plan, setup, s) ? kernels->resample : NULL;
}
