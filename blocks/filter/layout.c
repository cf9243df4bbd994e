/* Arranges taps as the FIR kernels read them. */
#include "blocks/filter/layout.h"

#include <sys/param.h>

enum {
    LONGEST_SUM = 2048, /* additions to one float, which bounds its rounding error */
    RUN_GROUPS = LONGEST_SUM / DIRECT_DEPTH,
    FARTHEST_MEMBER = 256, /* floats of input between outputs; a batch should hold many groups */
    LONGEST_SPREAD = 1024, /* floats of input or output in a period; a batch should hold several */
};

/* The fewest runs of `floats` that nearly fill a whole number of vectors. */
static size_t filling(size_t floats, size_t lanes)
{
    size_t runs = 1;
    while (runs * floats < lanes || 10 * runs * floats < 9 * roundup(runs * floats, lanes))
        runs++;
    return runs;
}

bool weir_lay_out_direct(direct_plan *plan, weir_setup *setup, const double *taps, size_t length)
{
    size_t width = weir_item_scalars(&setup->out), decimate = setup->down;
    size_t row = decimate == 1 ? filling(width, KERNELS(direct, setup->isa)->lanes) : 1;
    size_t apart = MIN(row * decimate, length); /* items between the taps of a group */
    size_t most_groups = length / DIRECT_DEPTH + apart + 1;

    float *to = weir_allocate(setup, length, sizeof *to);
    size_t *offset = weir_allocate(setup, most_groups, sizeof *offset);
    direct_run *run =
        weir_allocate(setup, most_groups / RUN_GROUPS + DIRECT_DEPTH + 2, sizeof *run);
    if (!to || !offset || !run)
        return false;
    *plan = (direct_plan){
        .taps = to,
        .offsets = offset,
        .runs = run,
        .width = width,
        .decimate = decimate,
        .row = row,
        .step = row * decimate * width,
        .subtotals = length > LONGEST_SUM,
    };
    setup->history = length - 1;

    for (size_t item = 0; item < length; item++) {
        if (item / apart % DIRECT_DEPTH)
            continue; /* it is in an earlier item's group */
        size_t depth = MIN(howmany(length - item, apart), DIRECT_DEPTH);
        if (run->groups && (run->depth != depth || run->groups == RUN_GROUPS))
            run++;
        *run = (direct_run){ (uint32_t)depth, run->groups + 1 };
        *offset++ = item * width;
        for (size_t tap = 0; tap < depth; tap++)
            *to++ = (float)taps[length - 1 - item - tap * apart];
    }
    return true;
}

bool weir_lay_out_decimator(decimator_plan *plan, weir_setup *setup, const double *taps,
                            size_t length)
{
    size_t width = weir_item_scalars(&setup->out), lanes = KERNELS(direct, setup->isa)->lanes;
    size_t items = lanes / width, decimate = setup->down;
    size_t sections = MAX(howmany(length, items * LONGEST_SUM), 1);
    /* A group pays if its members share at least half of their windows. */
    bool grouped = sections == 1 && 2 * (DECIMATOR_GROUP - 1) * decimate <= length &&
                   decimate * width <= FARTHEST_MEMBER;
    size_t members = grouped ? DECIMATOR_GROUP : 1;
    /* Slots begin at round samples if they all can, since those tend to be aligned in memory. */
    size_t reach = sections != 1                ? roundup(length, sections * items) - 1
                   : members * decimate % items ? length - 1
                                                : roundup(length - 1, items);
    size_t slots = (reach + (members - 1) * decimate) / items + 1;

    float *to = weir_allocate(setup, slots * members * lanes, sizeof *to);
    if (!to)
        return false;
    *plan = (decimator_plan){
        .taps = to,
        .members = members,
        .sections = sections,
        .width = width,
        .slot = items * width,
        .advance = decimate * width,
        .reach = reach * width,
    };
    setup->history = 0;

    for (size_t member = 0; member < members; member++) {
        size_t newest = reach + member * decimate;
        plan->begin[member] = member ? (newest + 1 - length) / items : 0;
        plan->end[member] = (newest / items + 1) / sections;
        setup->history = MAX(setup->history, roundup(newest - plan->begin[member] * items, items));
        for (size_t age = 0; age < length; age++) {
            size_t item = newest - age;
            for (size_t copy = 0; copy < width; copy++)
                to[(item / items * members + member) * lanes + item % items * width + copy] =
                    (float)taps[age];
        }
    }
    return true;
}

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
    s.packed = s.width < s.lanes;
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
