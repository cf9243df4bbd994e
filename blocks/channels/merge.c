/* Puts two signals' channels side by side. */
#include <string.h>

#include "blocks/channels/strip.h"
#include "blocks/math/pairwise.h"

typedef struct {
    size_t rows[2]; /* bytes in a row of each input */
    size_t bins;
} merge;

static bool prepare(void *self, weir_setup *setup)
{
    merge *m = self;
    weir_format *a = &setup->in[0], *b = &setup->in[1], *out = &setup->out;
    if (!weir_same_bins(setup))
        return false;
    if (a->type != b->type)
        a->type = b->type = out->type =
            weir_is_complex(a->type) || weir_is_complex(b->type) ? WEIR_CF32 : WEIR_F32;
    out->channels = a->channels + b->channels;
    out->power = a->power && b->power;

    const size_t size = weir_type_size(out->type);
    *m = (merge){ { a->channels * size, b->channels * size }, out->bins };
    return true;
}

/* With a constant `size`, the compiler makes vector shuffles of this. */
static inline void alternate(char *restrict out, const char *restrict a, const char *restrict b,
                             const size_t size, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        memcpy(out + 2 * row * size, a + row * size, size);
        memcpy(out + (2 * row + 1) * size, b + row * size, size);
    }
}

static size_t process(void *self, weir_batch *batch)
{
    const merge *m = self;
    const size_t rows = batch->count * m->bins, left = m->rows[0], right = m->rows[1];
    const char *a = batch->in[0], *b = batch->in[1];
    char *out = batch->out;
    if (left == right && left == 2) {
        alternate(out, a, b, 2, rows);
    } else if (left == right && left == 4) {
        alternate(out, a, b, 4, rows);
    } else if (left == right && left == 8) {
        alternate(out, a, b, 8, rows);
    } else {
        weir_copy_strip(out, left + right, a, left, left, rows);
        weir_copy_strip(out + left, left + right, b, right, right, rows);
    }
    return batch->count;
}

const weir_block_type weir_merge_block = {
    .abi = WEIR_ABI,
    .name = "merge",
    .doc =
        "Follow the input's channels with those of another signal. A type that both have is kept.",
    .size = sizeof(merge),
    .params = weir_pairwise_params,
    .flags = WEIR_PURE | WEIR_ANY_TYPE,
    .prepare = prepare,
    .process = process,
};
