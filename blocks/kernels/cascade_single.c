/* The cascade in single precision. */
#include "blocks/kernels/vector.h"

typedef float real;
typedef vector reals;
#define fused multiply_add

#include "blocks/kernels/cascade_forms.h"

DEFINE_KERNELS(cascade_single) = { prepare };
