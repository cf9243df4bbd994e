/* The cascade in double precision. Its input and output are still floats. */
#include "blocks/kernels/vector.h"

typedef double real;
typedef double reals __attribute__((vector_size(sizeof(vector))));

/* a * b + c */
INLINE reals fused(reals a, reals b, reals c)
{
#if defined __AVX512F__
    return _mm512_fmadd_pd(a, b, c);
#elif defined __AVX2__
    return _mm256_fmadd_pd(a, b, c);
#else
    return a * b + c;
#endif
}

#include "blocks/kernels/cascade_forms.h"

DEFINE_KERNELS(cascade_double) = { prepare };
