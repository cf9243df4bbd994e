/* What stands for a block's functions in a build that lacks its library. */
#ifndef BLOCKS_FILE_ABSENT_H
#define BLOCKS_FILE_ABSENT_H

#include <weir/block.h>

#define WEIR_LACKING(lack, library, option) \
    "this build " lack ": install " library ", and configure with -D" option "=enabled"

/* Defines prepare() and process(). */
#define WEIR_REFUSE_WITHOUT(...)                              \
    static bool prepare(void *self, weir_setup *setup)        \
    {                                                         \
        (void)self;                                           \
        return weir_refuse(setup, WEIR_LACKING(__VA_ARGS__)); \
    }                                                         \
    static size_t process(void *self, weir_batch *batch)      \
    {                                                         \
        (void)self;                                           \
        return weir_fail(batch, WEIR_LACKING(__VA_ARGS__));   \
    }

#endif
