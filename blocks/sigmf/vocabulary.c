/* What sigmf_in and sigmf_out share: SigMF's names for files, types and times. */
#include "blocks/sigmf/vocabulary.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "_le values are used as they lie");

bool weir_has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text), size = strlen(suffix);
    return length >= size && strcmp(text + length - size, suffix) == 0;
}

const char *weir_sigmf_path(weir_setup *setup, const char *path, const char *suffix)
{
    bool suffixed = weir_has_suffix(path, WEIR_SIGMF_META) ||
                    weir_has_suffix(path, WEIR_SIGMF_DATA) ||
                    weir_has_suffix(path, WEIR_SIGMF_ARCHIVE);
    size_t stem = suffixed ? (size_t)(strrchr(path, '.') - path) : strlen(path);
    if (stem == 0 || path[stem - 1] == '/' || strcmp(path, "-") == 0) {
        weir_refuse(setup, "path must name a recording, not '%s': for a pipe, use raw files", path);
        return NULL;
    }
    char *made = weir_allocate(setup, 1, stem + strlen(suffix) + 1);
    if (made)
        stpcpy(mempcpy(made, path, stem), suffix);
    return made;
}

static size_t width_of(const weir_datatype *datatype)
{
    return weir_type_size(weir_real_type(datatype->type));
}

const char *weir_datatype_name(const weir_datatype *datatype, char name[WEIR_DATATYPE_ROOM])
{
    name[0] = weir_is_complex(datatype->type) ? 'c' : 'r';
    char *end = stpcpy(name + 1, weir_type_name(weir_real_type(datatype->type)));
    if (datatype->biased)
        name[1] = 'u';
    if (width_of(datatype) > 1)
        stpcpy(end, datatype->big_endian ? "_be" : "_le");
    return name;
}

bool weir_datatype_parse(weir_datatype *datatype, const char *name)
{
    char real[4] = "";
    size_t length = strcspn(name, "_");
    if ((*name != 'r' && *name != 'c') || length > sizeof real)
        return false;
    memcpy(real, name + 1, length - 1);
    datatype->biased = strcmp(real, "u16") == 0 || strcmp(real, "u32") == 0;
    if (datatype->biased)
        real[0] = 'i';
    weir_type type = weir_type_named(real);
    if (type == WEIR_NO_TYPE || type >= WEIR_EVENT)
        return false;
    datatype->type = type + (*name == 'c' ? WEIR_COMPLEX : 0);
    datatype->big_endian = strcmp(name + length, "_be") == 0;
    return datatype->big_endian || strcmp(name + length, "_le") == 0 ||
           (!name[length] && width_of(datatype) == 1);
}

bool weir_datatype_is_native(const weir_datatype *datatype)
{
    return width_of(datatype) == 1 || !(datatype->big_endian || datatype->biased);
}

/* Reverses the bytes of each value if asked, then flips some bits. */
#define RECODE(bits)                                                                            \
    static void recode_##bits(uint##bits##_t *values, size_t count, bool swap, uint64_t flip)   \
    {                                                                                           \
        for (size_t i = 0; i < count; i++)                                                      \
            values[i] =                                                                         \
                (uint##bits##_t)((swap ? __builtin_bswap##bits(values[i]) : values[i]) ^ flip); \
    }
RECODE(16)
RECODE(32)
RECODE(64)

/* `sign` is the number of the bit that, after any swap, tells the biased from the signed. */
static void recode(const weir_datatype *datatype, void *values, size_t size, size_t sign)
{
    size_t width = width_of(datatype);
    uint64_t flip = (uint64_t)datatype->biased << sign;
    if (weir_datatype_is_native(datatype))
        return;
    if (width == 2)
        recode_16(values, size / width, datatype->big_endian, flip);
    else if (width == 4)
        recode_32(values, size / width, datatype->big_endian, flip);
    else
        recode_64(values, size / width, datatype->big_endian, flip);
}

void weir_datatype_decode(const weir_datatype *datatype, void *values, size_t size)
{
    recode(datatype, values, size, (8 * width_of(datatype) - 1) % 64);
}

void weir_datatype_encode(const weir_datatype *datatype, void *values, size_t size)
{
    recode(datatype, values, size, datatype->big_endian ? 7 : (8 * width_of(datatype) - 1) % 64);
}

bool weir_datetime_parse(weir_instant *instant, const char *text)
{
    struct tm fields = { 0 }, zone = { 0 };
    if (!(text = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields)))
        return false;
    int64_t fraction = 0, place = WEIR_NANOSECONDS;
    if (*text == '.')
        for (text++; *text >= '0' && *text <= '9'; text++)
            fraction += (place /= 10) * (*text - '0');
    if (!(text = strptime(text, "%z", &zone)) || *text)
        return false;
    *instant = (weir_instant)(timegm(&fields) - zone.tm_gmtoff) * WEIR_NANOSECONDS + fraction;
    return true;
}

const char *weir_datetime_text(weir_instant instant, char text[WEIR_DATETIME_ROOM])
{
    int fraction = (int)((instant % WEIR_NANOSECONDS + WEIR_NANOSECONDS) % WEIR_NANOSECONDS);
    time_t seconds = (time_t)((instant - fraction) / WEIR_NANOSECONDS);
    struct tm fields = { 0 };
    gmtime_r(&seconds, &fields);
    size_t length = strftime(text, WEIR_DATETIME_ROOM, "%Y-%m-%dT%H:%M:%S", &fields);
    /* Many readers stop at microseconds, so nanoseconds are written only if there are any. */
    bool fine = fraction % 1000;
    snprintf(text + length, WEIR_DATETIME_ROOM - length, ".%0*dZ", fine ? 9 : 6,
             fine ? fraction : fraction / 1000);
    return text;
}
