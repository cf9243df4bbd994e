/* Addresses and packet counters. */
#include "blocks/network/link.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *const weir_endians[] = { "little", "big", NULL };
const char *const weir_counter_units[] = { "packets", "items", "bytes", NULL };

static bool is_multicast(const weir_link *link)
{
    return link->place.any.sa_family == AF_INET
               ? IN_MULTICAST(ntohl(link->place.version4.sin_addr.s_addr))
               : IN6_IS_ADDR_MULTICAST(&link->place.version6.sin6_addr);
}

/* Names are not looked up: a name server could hold up every edit for many seconds. */
static bool find_place(weir_link *link, weir_setup *setup)
{
    bool local = !link->address || strcmp(link->address, "localhost") == 0;
    const char *address = local ? "127.0.0.1" : link->address;
    char port[24];
    snprintf(port, sizeof port, "%" PRId64, link->port);
    const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                    .ai_socktype = SOCK_DGRAM };
    struct addrinfo *found;
    if (getaddrinfo(address, port, &hints, &found))
        return weir_refuse(setup, "address must be IPv4 or IPv6 in digits, not \"%.64s\"", address);
    link->place_size = found->ai_addrlen;
    memcpy(&link->place, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    snprintf(link->name, sizeof link->name, "%.48s port %s", address, port);
    return !is_multicast(link) ||
           weir_refuse(setup, "address must be that of one machine, and %s is multicast", address);
}

bool weir_link_prepare(weir_link *link, weir_setup *setup, size_t item_size)
{
    link->socket = -1;
    link->item_size = item_size;
    if (!link->counter_bytes &&
        (link->counter_offset || link->counter_endian || link->counter_unit))
        return weir_refuse(setup, "a counter needs its width, as in counter = { bytes = 8 }");
    int64_t counter_end = link->counter_offset + link->counter_bytes;
    if (link->header && link->header < counter_end)
        return weir_refuse(setup, "header must be at least %" PRId64 " bytes, to hold the counter",
                           counter_end);
    link->header_size = (size_t)(link->header ? link->header : counter_end);
    if (link->header_size + item_size > WEIR_LARGEST_DATAGRAM)
        return weir_refuse(setup, "the header and one item take %zu bytes, and a packet holds %d",
                           link->header_size + item_size, WEIR_LARGEST_DATAGRAM);
    if (!find_place(link, setup))
        return false;
    link->socket = socket(link->place.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return link->socket >= 0 || weir_refuse(setup, "cannot make a socket for %s: %m", link->name);
}

void weir_link_close(weir_link *link)
{
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}

bool weir_link_same_place(const weir_link *a, const weir_link *b)
{
    return a->place_size == b->place_size &&
           memcmp(&a->place.any, &b->place.any, a->place_size) == 0;
}

bool weir_link_same_counter(const weir_link *a, const weir_link *b)
{
    return a->counter_offset == b->counter_offset && a->counter_bytes == b->counter_bytes &&
           a->counter_endian == b->counter_endian && a->counter_unit == b->counter_unit;
}

/* Where the byte of weight 256^power lies in the header. */
static int64_t position_of(const weir_link *link, int power)
{
    return link->counter_offset +
           (link->counter_endian == WEIR_BIG_ENDIAN ? link->counter_bytes - 1 - power : power);
}

uint64_t weir_link_read_counter(const weir_link *link, const unsigned char *header)
{
    uint64_t counter = 0;
    for (int power = 0; power < link->counter_bytes; power++)
        counter |= (uint64_t)header[position_of(link, power)] << 8 * power;
    return counter;
}

void weir_link_write_counter(const weir_link *link, unsigned char *header, uint64_t counter)
{
    for (int power = 0; power < link->counter_bytes; power++)
        header[position_of(link, power)] = (unsigned char)(counter >> 8 * power);
}

uint64_t weir_link_step(const weir_link *link, uint64_t items)
{
    if (link->counter_unit == WEIR_COUNTS_PACKETS)
        return 1;
    return link->counter_unit == WEIR_COUNTS_BYTES ? items * link->item_size : items;
}
