/* Plays on a sound card. */
#include "blocks/hardware/card.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    weir_card card;
    weir_type type;
    int64_t channels, rate;

    size_t item_size;
    uint64_t underruns;
} audio_out;

static const weir_param params[] = {
    WEIR_CARD_PARAMS(0.1),
    WEIR_TYPE(audio_out, type, .flags = WEIR_OPTIONAL,
              .doc = "type of the values that the card gets; the input's if absent"),
    WEIR_INTEGER(audio_out, channels, .flags = WEIR_OPTIONAL, .min = 1, .max = 1024,
                 .doc = "the channels that the input must have"),
    WEIR_INTEGER(audio_out, rate, .flags = WEIR_OPTIONAL, .min = 1, .max = 1e7, .unit = "Hz",
                 .doc = "the rate that the input must have"),
    { 0 },
};

#ifdef WEIR_ALSA

static bool prepare(void *self, weir_setup *setup)
{
    audio_out *audio = self;
    weir_format *in = &setup->in[0];
    if (audio->channels && audio->channels != in->channels)
        return weir_refuse(setup, "channels is %" PRId64 ", and the input has %u: select first",
                           audio->channels, in->channels);
    if (audio->rate && (double)audio->rate != weir_hertz(in->rate))
        return weir_refuse(setup, "rate is %" PRId64 ", and the input has %.10g Hz: resample first",
                           audio->rate, weir_hertz(in->rate));
    if (audio->type != WEIR_NO_TYPE)
        in->type = audio->type;
    audio->item_size = weir_item_size(in);
    return weir_card_prepare(&audio->card, setup, in, false);
}

static size_t process(void *self, weir_batch *batch)
{
    audio_out *audio = self;
    weir_card *card = &audio->card;
    if (!card->pcm && !weir_card_open(card, batch))
        return 0;
    for (size_t done = 0; done < batch->count;) {
        char *items = (char *)batch->in[0] + done * audio->item_size;
        long moved = weir_card_transfer(card, items, batch->count - done);
        if (moved == -EPIPE) {
            /* Each power of ten, so that a card that keeps running dry does not flood the log. */
            if (fmod(log10((double)++audio->underruns), 1) == 0)
                weir_warn(batch, "the card ran dry and paused (%" PRIu64 " so far); raise buffer",
                          audio->underruns);
            moved = weir_card_restart(card);
        }
        if (moved < 0)
            return weir_card_fail(card, batch, moved);
        done += (size_t)moved;
    }
    return 0;
}

static size_t drain(void *self, weir_batch *batch)
{
    if (!batch->adopted)
        weir_card_finish(self);
    return 0;
}

static void adopt(void *self, void *previous)
{
    weir_card_adopt(self, previous);
}

#else
WEIR_WITHOUT_ALSA
#endif

const weir_block_type weir_audio_out_block = {
    .abi = WEIR_ABI,
    .name = "audio_out",
    .doc = "Play on a sound card, through ALSA.",
    .size = sizeof(audio_out),
    .params = params,
    .flags = WEIR_SINK | WEIR_BLOCKING | WEIR_ANY_TYPE,
    .prepare = prepare,
    .process = process,
#ifdef WEIR_ALSA
    .adopt = adopt,
    .drain = drain,
    .release = weir_card_close,
#endif
};
