/* A claim is an empty memory file with the device's name. The kernel keeps the list, as it keeps
 * the devices: for the whole process, across engines, and out of sight of other users. */
#include "blocks/hardware/claim.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAUSE_MILLISECONDS = 5,
    MOST_TRIES = 1000 / PAUSE_MILLISECONDS,
};

void weir_claim_name(weir_claim *claim, const char *kind, const char *device)
{
    snprintf(claim->name, sizeof claim->name, "weir %s %s", kind, device);
}

bool weir_claim_is_shared(const weir_claim *claim)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return false;
    char wanted[sizeof claim->name + 32], target[sizeof wanted];
    int length = snprintf(wanted, sizeof wanted, "/memfd:%s (deleted)", claim->name);
    unsigned holders = 0;
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        holders += readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target) == length &&
                   memcmp(target, wanted, (size_t)length) == 0;
    closedir(descriptors);
    return holders > (claim->held ? 1 : 0);
}

void weir_claim_take(weir_claim *claim)
{
    if (claim->held)
        return;
    claim->descriptor = memfd_create(claim->name, MFD_CLOEXEC);
    claim->held = claim->descriptor >= 0;
}

void weir_claim_drop(weir_claim *claim)
{
    if (claim->held)
        close(claim->descriptor);
    claim->held = false;
}

bool weir_claim_linger(unsigned *tries)
{
    if (++*tries > MOST_TRIES)
        return false;
    poll(NULL, 0, PAUSE_MILLISECONDS);
    return true;
}
