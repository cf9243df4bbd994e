/* Judges packets by their counters: which come next, which come too late, and what was lost. */
#ifndef BLOCKS_NETWORK_SEQUENCE_H
#define BLOCKS_NETWORK_SEQUENCE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    WEIR_PACKET_NEXT,      /* to be used, perhaps after a gap */
    WEIR_PACKET_RESTARTED, /* to be used: the sender has begun to count anew */
    WEIR_PACKET_LATE,      /* its place has become a gap */
    WEIR_PACKET_REPEATED,
    WEIR_PACKET_STRAY, /* no part of this signal */
} weir_packet_verdict;

typedef struct {
    uint64_t counter;
    uint64_t step;       /* from its counter to that of the packet after it */
    double time;         /* seconds, on any steady clock */
    double longest_jump; /* in steps of the counter, that can be believed at this time */
} weir_packet;

enum {
    WEIR_REMEMBERED_GAPS = 64
};

/* Starts zeroed, except for the mask. Positions are counters that do not wrap at the mask. */
typedef struct {
    uint64_t mask; /* the largest counter */
    bool begun;
    uint64_t first, expected; /* positions */
    double heard;             /* the time of the latest packet that was used */
    struct {
        uint64_t position, length;
    } gaps[WEIR_REMEMBERED_GAPS];
    unsigned next_gap;

    /* The packets since then, if none was used and they rise as a sender's would. */
    struct {
        uint64_t packets, first, expected;
        double since;
    } rival;
} weir_sequence;

/* For a packet that is to be used, `missed` is how far the counter moved in those that are missing
 * before it. */
weir_packet_verdict weir_sequence_judge(weir_sequence *sequence, const weir_packet *packet,
                                        uint64_t *missed);

#endif
