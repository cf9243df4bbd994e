/* The built-in block types: one line each. */
#include "blocks/registry.h"

/* clang-format off */
#define BUILTIN_TYPES(X) \
    /* sources and sinks */ \
    /* files */ \
    /* arithmetic */ \
    /* filters */ \
    /* radio */ \
    /* spectra */ \
    /* detection */
/* clang-format on */

#define DECLARE(name) extern const weir_block_type weir_##name##_block;
#define LIST(name) &weir_##name##_block,

BUILTIN_TYPES(DECLARE)

const weir_block_type *const weir_builtin_types[] = { BUILTIN_TYPES(LIST) NULL };
