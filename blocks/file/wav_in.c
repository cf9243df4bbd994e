/* Reads a WAV file, or any other sound file that libsndfile can decode. */
#include "blocks/file/libsndfile.h"
#include "blocks/file/pcm.h"

#include <inttypes.h>

typedef struct {
    const char *path;
    bool loop, iq;

    weir_reader reader;
    weir_pcm pcm;
    SNDFILE *decoder; /* NULL for uncompressed WAV, whose values `reader` gives */
    int64_t position; /* the decoder's, in items */
    int64_t length;   /* that the decoder expects; 0 if it does not know */
} wav_in;

static const weir_param params[] = {
    WEIR_READER_PARAMS(wav_in),
    WEIR_BOOLEAN(wav_in, iq, .doc = "read each two channels as one complex channel"),
    { 0 },
};

#ifdef WEIR_SNDFILE

static bool open_decoder(wav_in *wav, weir_setup *setup)
{
    const char *name = wav->reader.name;
    if (!wav->reader.seekable)
        return weir_refuse(setup, "%s does not begin as uncompressed WAV, as a pipe must", name);
    SF_INFO info = { 0 };
    wav->decoder = weir_sndfile_open(wav->reader.descriptor, SFM_READ, &info);
    if (!wav->decoder)
        return weir_refuse(setup, "cannot read %s: %s", name, sf_strerror(NULL));

    wav->pcm.channels = (uint32_t)info.channels;
    wav->pcm.rate = (uint32_t)info.samplerate;
    wav->length = info.frames == SF_COUNT_MAX ? 0 : info.frames;
    setup->length = wav->loop ? 0 : (uint64_t)wav->length;
    return true;
}

static bool prepare(void *self, weir_setup *setup)
{
    wav_in *wav = self;
    const weir_pcm *pcm = &wav->pcm;
    if (!weir_reader_open(&wav->reader, setup, wav->path, wav->loop) ||
        !weir_pcm_read_header(&wav->pcm, &wav->reader, setup))
        return false;
    if (pcm->width ? !weir_reader_frame(&wav->reader, setup, (size_t)pcm->channels * pcm->width)
                   : !open_decoder(wav, setup))
        return false;
    if (wav->iq && pcm->channels % 2)
        return weir_refuse(setup, "iq needs an even number of channels, and %s has %u",
                           wav->reader.name, pcm->channels);

    setup->out = (weir_format){
        .type = (wav->decoder ? WEIR_F32 : weir_pcm_type(pcm)) + (wav->iq ? WEIR_COMPLEX : 0),
        .channels = wav->iq ? pcm->channels / 2 : pcm->channels,
        .bins = 1,
        .rate = { pcm->rate, 1 },
    };
    return true;
}

static void start(void *self, weir_batch *batch)
{
    const wav_in *wav = self;
    if (wav->pcm.surplus)
        weir_warn(batch, "%s has %" PRIu64 " bytes more than its header says, which are left out",
                  wav->reader.name, wav->pcm.surplus);
}

static size_t decode(wav_in *wav, weir_batch *batch)
{
    sf_count_t wanted = (sf_count_t)batch->outputs;
    sf_count_t got = sf_readf_float(wav->decoder, batch->out, wanted);
    wav->position += got;
    if (got > 0 || wanted == 0)
        return (size_t)got;

    if (wav->position < wav->length && !wav->reader.warned)
        weir_warn(batch, "%s is damaged: only %" PRId64 " of its %" PRId64 " items can be decoded",
                  wav->reader.name, wav->position, wav->length);
    wav->reader.warned = true;
    batch->ended = !wav->loop || wav->position == 0;
    if (batch->ended)
        return 0;
    if (sf_seek(wav->decoder, 0, SEEK_SET) != 0)
        return weir_fail(batch, "cannot loop %s: %s", wav->reader.name, sf_strerror(wav->decoder));
    wav->position = sf_readf_float(wav->decoder, batch->out, wanted);
    return (size_t)wav->position;
}

static size_t process(void *self, weir_batch *batch)
{
    wav_in *wav = self;
    if (wav->decoder)
        return decode(wav, batch);
    size_t items = weir_reader_read(&wav->reader, batch);
    weir_pcm_unpack(&wav->pcm, batch->out, items * wav->pcm.channels);
    return items;
}

static void adopt(void *self, void *previous)
{
    wav_in *wav = self, *old = previous;
    if (!weir_reader_adopt(&wav->reader, &old->reader) || !wav->decoder)
        return;
    /* Some codecs cannot seek, so the two change places. */
    SNDFILE *unused = wav->decoder;
    wav->decoder = old->decoder;
    wav->position = old->position;
    old->decoder = unused;
}

static void release(void *self)
{
    wav_in *wav = self;
    if (wav->decoder)
        sf_close(wav->decoder);
}

#else
WEIR_WITHOUT_SNDFILE
#endif

const weir_block_type weir_wav_in_block = {
    .abi = WEIR_ABI,
    .name = "wav_in",
    .doc = "Read a WAV file, or any other sound file that libsndfile can decode.",
    .size = sizeof(wav_in),
    .params = params,
    .flags = WEIR_SOURCE | WEIR_BLOCKING,
    .prepare = prepare,
    .process = process,
#ifdef WEIR_SNDFILE
    .start = start,
    .adopt = adopt,
    .release = release,
#endif
};
