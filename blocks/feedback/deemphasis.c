/* Undoes the treble boost of an FM broadcast. */
#include <math.h>

#include "blocks/feedback/recursive.h"
#include "blocks/feedback/sections.h"

typedef struct {
    weir_recursive filter;
    weir_section section;
    double tau;
} deemphasis;

static const weir_param params[] = {
    WEIR_NUMBER(deemphasis, tau, .flags = WEIR_POSITIVE, .initial = 75e-6, .unit = "s",
                .doc = "time constant: 75e-6 in the Americas and South Korea, 50e-6 elsewhere"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    deemphasis *d = self;
    double rate = weir_hertz(setup->in[0].rate), corner = 1 / (2 * M_PI * d->tau);
    if (corner >= rate / 2)
        return weir_refuse(setup,
                           "tau: %g s puts the corner at %g Hz; expected below %g Hz, the "
                           "Nyquist frequency",
                           d->tau, corner, rate / 2);
    weir_butterworth_edge(&d->section, 1, corner / rate, false);
    if (!weir_section_is_stable(&d->section))
        return weir_refuse(setup, "tau: %g s gives no stable filter at %g Hz", d->tau, rate);
    d->filter = (weir_recursive){ .sections = &d->section, .count = 1, .family = 1 };
    return weir_recursive_prepare(&d->filter, weir_item_scalars(&setup->in[0]), setup);
}

const weir_block_type weir_deemphasis_block = {
    .abi = WEIR_ABI,
    .name = "deemphasis",
    .doc = "FM de-emphasis: a first-order low-pass at 1 / (2 pi tau).",
    .size = sizeof(deemphasis),
    .params = params,
    .flags = WEIR_IN_PLACE,
    .prepare = prepare,
    .process = weir_recursive_process,
    .adopt = weir_recursive_adopt,
};
