/* Families of kernels, each compiled once per instruction set.
 *
 * A family `name` is a header that defines the table type `name_kernels` and says
 * DECLARE_KERNELS(name), and a source file that ends with DEFINE_KERNELS(name) = { ... }.
 * A block picks its table in prepare() with KERNELS(name, setup->isa). */
#ifndef BLOCKS_KERNELS_DISPATCH_H
#define BLOCKS_KERNELS_DISPATCH_H

#include <weir/setup.h>

#define DECLARE_KERNELS(family)                                                   \
    extern const family##_kernels weir_##family##_baseline, weir_##family##_avx2, \
        weir_##family##_avx512

#ifdef __x86_64__
#define KERNELS(family, isa)                            \
    ((isa) == WEIR_ISA_AVX512 ? &weir_##family##_avx512 \
     : (isa) == WEIR_ISA_AVX2 ? &weir_##family##_avx2   \
                              : &weir_##family##_baseline)
#else
#define KERNELS(family, isa) (&weir_##family##_baseline)
#endif

/* The build defines KERNEL_ISA. The extra level expands it before pasting. */
#define KERNEL_TABLE_(family, isa) weir_##family##_##isa
#define KERNEL_TABLE(family, isa) KERNEL_TABLE_(family, isa)
#define DEFINE_KERNELS(family) const family##_kernels KERNEL_TABLE(family, KERNEL_ISA)

#endif
