/* A polynomial arctangent, for kernel sources only. */
#ifndef BLOCKS_KERNELS_ANGLE_H
#define BLOCKS_KERNELS_ANGLE_H

#include <float.h>

#include "blocks/kernels/elementary.h"

/* atan2(y, x), with a relative error under 1e-6. The origin gives 0 whatever its signs. */
INLINE vector angle_of(vector x, vector y)
{
    vector across = absolute(x), up = absolute(y);
    vector_int steep = up > across;
    vector t = choose(steep, across, up) / (choose(steep, up, across) + FLT_MIN), square = t * t;

    /* A minimax fit of atan(t) / t from 0 to 1, in two short chains. */
    vector fourth = square * square;
    vector even = multiply_add(fourth, splat(0.00786335106F), splat(0.083871101F));
    vector odd = multiply_add(fourth, splat(-0.0370129235F), splat(-0.134871865F));
    even = multiply_add(even, fourth, splat(0.198814811F));
    odd = multiply_add(odd, fourth, splat(-0.333265148F));
    even = multiply_add(even, fourth, splat(0.999999348F));

    vector angle = multiply_add(odd, square * t, even * t);
    angle = choose(steep, (float)M_PI_2 - angle, angle);
    angle = choose(x < 0, (float)M_PI - angle, angle);
    return (vector)((vector_int)angle | ((vector_int)y & INT32_MIN));
}

#endif
