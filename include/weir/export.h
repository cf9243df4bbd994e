/* What makes a shared object a plugin. One of its source files lists its block types:
 *
 *     WEIR_PLUGIN(&clip_block, &rectify_block);
 */
#ifndef WEIR_EXPORT_H
#define WEIR_EXPORT_H

#include <weir/block.h>

/* `abi` stays first in every version, so that any Weir can read it. */
typedef struct {
    unsigned abi;
    const weir_block_type *const *types; /* ends at NULL */
} weir_plugin;

#define WEIR_PLUGIN(...)                                                             \
    static const weir_block_type *const weir_plugin_types[] = { __VA_ARGS__, NULL }; \
    WEIR_API const weir_plugin weir_plugin_exports;                                  \
    const weir_plugin weir_plugin_exports = { WEIR_ABI, weir_plugin_types }

#endif
