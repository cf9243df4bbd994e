/* The built-in block types. */
#ifndef BLOCKS_REGISTRY_H
#define BLOCKS_REGISTRY_H

#include <weir/block.h>

/* In the order of the reference; ends at NULL. */
extern const weir_block_type *const weir_builtin_types[];

#endif
