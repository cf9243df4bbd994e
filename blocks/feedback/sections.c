/* Butterworth filters and notches: analogue sections through the bilinear transform. */
#include "blocks/feedback/sections.h"

#include <complex.h>
#include <math.h>

/* c2 s^2 + c1 s + c0 */
typedef struct {
    double c2, c1, c0;
} quadratic;

/* The analogue frequency that s = (z - 1) / (z + 1) takes to this one. */
static double warp(double frequency)
{
    return tan(M_PI * frequency);
}

static weir_section bilinear(quadratic b, quadratic a)
{
    double a0 = a.c2 + a.c1 + a.c0;
    if (a.c2 == 0)
        return (weir_section){ .b0 = (b.c0 + b.c1) / a0,
                               .b1 = (b.c0 - b.c1) / a0,
                               .a1 = (a.c0 - a.c1) / a0 };
    return (weir_section){ .b0 = (b.c2 + b.c1 + b.c0) / a0,
                           .b1 = 2 * (b.c0 - b.c2) / a0,
                           .b2 = (b.c2 - b.c1 + b.c0) / a0,
                           .a1 = 2 * (a.c0 - a.c2) / a0,
                           .a2 = (a.c2 - a.c1 + a.c0) / a0 };
}

/* (s - root) (s - conj(root)) */
static quadratic with_root(double complex root)
{
    return (quadratic){ 1, -2 * creal(root), creal(root * conj(root)) };
}

/* One pole of a conjugate pair of the low-pass at 1 rad/s. An odd order has a pole at -1 too. */
static double complex prototype_pole(size_t order, size_t pair)
{
    return -cexp(I * M_PI * (double)(2 * pair + 1 + order % 2) / (double)(2 * order));
}

size_t weir_butterworth_edge(weir_section *sections, size_t order, double cutoff, bool highpass)
{
    double w = warp(cutoff);
    size_t count = 0;
    if (order % 2)
        sections[count++] = bilinear(highpass ? (quadratic){ .c1 = 1 } : (quadratic){ .c0 = w },
                                     (quadratic){ 0, 1, w });
    for (size_t pair = 0; pair < order / 2; pair++)
        sections[count++] = bilinear(highpass ? (quadratic){ .c2 = 1 } : (quadratic){ .c0 = w * w },
                                     with_root(w * prototype_pole(order, pair)));
    return count;
}

/* Each pair of prototype poles gives a section at either edge. Keeping the two together keeps the
 * gain between sections near 1, however wide the band. */
size_t weir_butterworth_band(weir_section *sections, size_t order, double low, double high,
                             bool stop)
{
    double width = warp(high) - warp(low), center_squared = warp(low) * warp(high);
    quadratic null = { 1, 0, center_squared };
    size_t count = 0;
    if (order % 2)
        sections[count++] = bilinear(stop ? null : (quadratic){ .c1 = width },
                                     (quadratic){ 1, width, center_squared });
    for (size_t pair = 0; pair < order / 2; pair++) {
        double complex half = prototype_pole(order, pair) * width / 2;
        double complex upper = half * (1 + csqrt(1 - center_squared / (half * half)));
        sections[count++] =
            bilinear(stop ? null : (quadratic){ .c2 = 1 }, with_root(center_squared / upper));
        sections[count++] =
            bilinear(stop ? null : (quadratic){ .c0 = width * width }, with_root(upper));
    }
    return count;
}

weir_section weir_notch(double center, double q)
{
    double gain = 1 / (1 + warp(center / q)), middle = -2 * gain * cos(2 * M_PI * center);
    return (weir_section){ .b0 = gain, .b1 = middle, .b2 = gain, .a1 = middle, .a2 = 2 * gain - 1 };
}
