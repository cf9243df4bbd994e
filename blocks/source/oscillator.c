/* A periodic wave, from exact phases at the start of each span and a table within it.
 *
 * Phases are always rounded up, so an edge that falls exactly on a sample is never late. */
#include "blocks/source/oscillator.h"

#include <math.h>

/* Frequencies are read as the fractions that users mean: 0.3 is 3/10. */
static weir_turns step_of(double frequency, weir_rate rate)
{
    if (frequency == 0)
        return 0;
    const weir_rate exact = weir_rate_near(fabs(frequency), (uint64_t)1 << 62);
    const weir_turns divisor = (weir_turns)exact.denominator * rate.numerator;
    weir_turns rest = (weir_turns)exact.numerator * rate.denominator % divisor, step = 0;
    for (int bit = 0; bit < 128; bit++) {
        rest *= 2;
        step = 2 * step + (rest >= divisor);
        rest -= rest >= divisor ? divisor : 0;
    }
    return frequency < 0 ? -step : step + (rest != 0);
}

static uint32_t top_bits(weir_turns angle)
{
    return (uint32_t)((angle - 1) >> 96) + 1;
}

static double radians(weir_turns angle)
{
    return (double)(int64_t)(angle >> 64) * (M_PI * 0x1p-63);
}

static bool tabulate_sinusoid(weir_oscillator *self, weir_setup *setup)
{
    const size_t length = OSCILLATOR_SPAN * self->parts;
    float *table = weir_allocate(setup, 2 * length * sizeof *table + WEIR_OVERREAD, 1);
    if (!table)
        return false;
    self->in_phase = table;
    self->quadrature = table + length;
    for (size_t k = 0; k < OSCILLATOR_SPAN; k++, table += self->parts) {
        const double angle = radians(k * self->step);
        const float sine = (float)sin(angle), cosine = (float)cos(angle);
        table[self->parts - 1] = sine;
        table[length + self->parts - 1] = cosine;
        if (self->parts == 2) {
            table[0] = cosine;
            table[length] = -sine;
        }
    }
    return true;
}

bool weir_oscillator_prepare(weir_oscillator *self, weir_setup *setup, double frequency,
                             edged_kernel *edged, size_t parts)
{
    self->step = self->phase.step = step_of(frequency, setup->out.rate);
    self->kernels = KERNELS(wave, setup->isa);
    self->edged = edged;
    self->parts = parts;
    if (!edged)
        return tabulate_sinusoid(self, setup);

    self->offsets = weir_allocate(setup, OSCILLATOR_SPAN * sizeof(uint32_t) + WEIR_OVERREAD, 1);
    for (size_t k = 0; self->offsets && k < OSCILLATOR_SPAN; k++)
        self->offsets[k] = top_bits(k * self->step);
    return self->offsets;
}

void weir_oscillator_run(weir_oscillator *self, float *out, double amplitude, uint64_t first,
                         size_t count)
{
    /* A new frequency starts from the phase that the old one has reached. */
    self->phase.origin += (self->phase.step - self->step) * first;
    self->phase.step = self->step;

    const size_t offset = first % OSCILLATOR_SPAN, at = offset * self->parts;
    const weir_turns anchor = self->phase.origin + (first - offset) * self->step;
    if (self->edged) {
        self->edged(out, top_bits(anchor), self->offsets + offset, (float)amplitude, count);
        return;
    }
    const double angle = radians(anchor);
    self->kernels->mix(out, (float)(amplitude * cos(angle)), self->in_phase + at,
                       (float)(amplitude * sin(angle)), self->quadrature + at, count * self->parts);
}
