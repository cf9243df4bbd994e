/* What both ends of a UDP link agree on: the address, and the header of a packet. */
#ifndef BLOCKS_NETWORK_LINK_H
#define BLOCKS_NETWORK_LINK_H

#include <netinet/in.h>
#include <weir/block.h>

enum {
    WEIR_LARGEST_DATAGRAM = 65507,
    WEIR_PACKETS_AT_ONCE = 32, /* in one system call */
};

enum {
    WEIR_LITTLE_ENDIAN,
    WEIR_BIG_ENDIAN,
};

enum {
    WEIR_COUNTS_PACKETS,
    WEIR_COUNTS_ITEMS,
    WEIR_COUNTS_BYTES,
};

extern const char *const weir_endians[];
extern const char *const weir_counter_units[];

/* The first member of a block's state. */
typedef struct {
    const char *address;
    int64_t port, header;
    int64_t counter_offset, counter_bytes; /* no bytes, no counter */
    int counter_endian, counter_unit;
    bool eof;

    union {
        struct sockaddr any;
        struct sockaddr_in version4;
        struct sockaddr_in6 version6;
    } place;
    socklen_t place_size;
    char name[80]; /* for messages */
    size_t header_size, item_size;
    int socket; /* -1 if there is none */
} weir_link;

#define WEIR_LINK_PARAMS(address_doc, eof_doc)                                                  \
    WEIR_TEXT(weir_link, address, .flags = WEIR_OPTIONAL,                                       \
              .doc = address_doc "; 127.0.0.1 if absent"),                                      \
        WEIR_INTEGER(weir_link, port, .flags = WEIR_REQUIRED, .min = 1, .max = 65535,           \
                     .doc = "UDP port"),                                                        \
        WEIR_INTEGER(weir_link, header, .flags = WEIR_OPTIONAL, .max = 4096, .unit = "bytes",   \
                     .doc = "before the items of a packet; up to the counter's end if absent"), \
        WEIR_INTEGER(weir_link, counter_offset, .max = 4088, .unit = "bytes",                   \
                     .doc = "where the counter lies in the header"),                            \
        WEIR_INTEGER(weir_link, counter_bytes, .flags = WEIR_OPTIONAL, .min = 1, .max = 8,      \
                     .doc = "width of the counter; there is none if absent"),                   \
        WEIR_CHOICE(weir_link, counter_endian, .choices = weir_endians,                         \
                    .doc = "byte order of the counter"),                                        \
        WEIR_CHOICE(weir_link, counter_unit, .choices = weir_counter_units,                     \
                    .doc = "what the counter counts"),                                          \
        WEIR_BOOLEAN(weir_link, eof, .doc = eof_doc)

/* [control] Checks the parameters, and makes a socket that is neither bound nor connected. */
bool weir_link_prepare(weir_link *link, weir_setup *setup, size_t item_size);
void weir_link_close(weir_link *link);

bool weir_link_same_place(const weir_link *a, const weir_link *b);
bool weir_link_same_counter(const weir_link *a, const weir_link *b);

uint64_t weir_link_read_counter(const weir_link *link, const unsigned char *header);
void weir_link_write_counter(const weir_link *link, unsigned char *header, uint64_t counter);

/* How far a packet of this many items moves the counter. */
uint64_t weir_link_step(const weir_link *link, uint64_t items);

#endif
