/* The difference between two graphs, one operation at a time. */
#ifndef WEIR_DIFFERENCE_H
#define WEIR_DIFFERENCE_H

#include <weir/inspect.h>

/* The operation is borrowed for the call. `subject` is the stream or block that it makes, changes
 * or removes. Returning false, with `error` filled in, ends the walk. */
typedef bool weir_operation_callback(void *user, const weir_operation *operation,
                                     const char *subject, weir_error *error);

/* [control] Gives `callback` what weir_edit_difference() would record, in the same order. */
WEIR_API bool weir_graph_difference(const weir_graph *from, const weir_graph *to,
                                    weir_operation_callback *callback, void *user,
                                    weir_error *error);

#endif
