/* What agc and squelch share: each value's mean power, and a gain that follows from it. */
#ifndef BLOCKS_FEEDBACK_FOLLOWER_H
#define BLOCKS_FEEDBACK_FOLLOWER_H

#include "blocks/feedback/recursive.h"
#include "blocks/kernels/arithmetic.h"
#include "blocks/kernels/level.h"

/* The parameter `tau`, and a list of magnitudes whose squares are ordinary floats. */
#define WEIR_TAU_PARAM(state, seconds)                                                             \
    WEIR_NUMBER(state, tau, .flags = WEIR_POSITIVE, .initial = (seconds), .max = 1e4, .unit = "s", \
                .doc = "time constant of the mean power")
#define WEIR_LEVEL_LIST(...) WEIR_LIST(__VA_ARGS__, .max = 1e15)

/* Turns `count` mean powers into gains, in place. `power` has the squares of the values. */
typedef void weir_gain_rule(void *self, float *gains, const float *power, size_t count);

/* The first member of its block, so that its functions can go in the block's type. */
typedef struct {
    weir_recursive filter;
    weir_section section;
    weir_gain_rule *rule;
    const level_kernels *kernels;
    value_kernel *square;
    size_t values, parts;      /* in an item; floats in a value */
    size_t piece;              /* items that are worked on at a time */
    size_t power_at, gains_at; /* floats into scratch */
} weir_follower;

/* [control] */
bool weir_follower_prepare(weir_follower *, weir_setup *, double tau, weir_gain_rule *rule);

/* [control] Each channel's number raised to `exponent`, for each value that a rule can be given. */
const float *weir_follower_spread(const weir_follower *, weir_setup *, const weir_list *numbers,
                                  int exponent);

/* [rt] */
size_t weir_follower_process(void *self, weir_batch *batch);

#endif
