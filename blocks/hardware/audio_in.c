/* Records from a sound card. ALSA does not say how much an overflow lost, so a clock does. */
#include "blocks/hardware/card.h"
#include "blocks/hardware/live.h"

#include <math.h>

typedef struct {
    weir_card card;
    weir_type type;
    int64_t channels, rate;

    /* At `time` the card had captured `waiting` items more than have been read by now. */
    double time;
    int64_t waiting;
    bool begun;
} audio_in;

static const weir_param params[] = {
    WEIR_CARD_PARAMS(0.5),
    WEIR_TYPE(audio_in, type, .initial = WEIR_F32, .doc = "type of the values; a real one"),
    WEIR_INTEGER(audio_in, channels, .initial = 1, .min = 1, .max = 1024,
                 .doc = "values in each item"),
    WEIR_INTEGER(audio_in, rate, .initial = 48000, .min = 1, .max = 1e7, .unit = "Hz",
                 .doc = "items per second"),
    { 0 },
};

#ifdef WEIR_ALSA

#define CLOCK CLOCK_BOOTTIME /* which counts a suspend too */
#define SAME_INSTANT 200e-6  /* seconds */

static bool prepare(void *self, weir_setup *setup)
{
    audio_in *audio = self;
    setup->out = weir_live_format(audio->type, audio->channels, (double)audio->rate);
    return weir_card_prepare(&audio->card, setup, &setup->out, true);
}

/* Done at every read, so that drift between the card's clock and ours does not add up. */
static void compare_clocks(audio_in *audio)
{
    double before = weir_clock_seconds(CLOCK);
    snd_pcm_sframes_t waiting = snd_pcm_avail(audio->card.pcm);
    if (waiting >= 0 && weir_clock_seconds(CLOCK) - before < SAME_INSTANT) {
        audio->time = before;
        audio->waiting = waiting;
    }
}

/* The capture has just begun anew: all that was unread or has come since is lost. */
static void resume(audio_in *audio, weir_batch *batch)
{
    double time = audio->time;
    int64_t waiting = audio->waiting;
    audio->time = weir_clock_seconds(CLOCK);
    audio->waiting = 0;
    compare_clocks(audio);
    int64_t lost = waiting + llround((audio->time - time) * (double)audio->rate) - audio->waiting;
    if (audio->begun)
        batch->lost = lost > 0 ? (uint64_t)lost : 1;
    audio->begun = true;
}

static size_t process(void *self, weir_batch *batch)
{
    audio_in *audio = self;
    weir_card *card = &audio->card;
    if (!card->pcm) {
        if (weir_card_open(card, batch))
            resume(audio, batch);
        return 0;
    }
    long got = weir_card_transfer(card, batch->out, batch->outputs);
    if (got == -EPIPE && (got = weir_card_restart(card)) >= 0) {
        resume(audio, batch);
        return 0;
    }
    if (got < 0)
        return weir_card_fail(card, batch, got);
    audio->waiting -= got;
    compare_clocks(audio);
    return (size_t)got;
}

/* If the card has to be opened anew, the time that this takes becomes a gap. */
static void adopt(void *self, void *previous)
{
    audio_in *audio = self, *old = previous;
    weir_card_adopt(&audio->card, &old->card);
    audio->time = old->time;
    audio->waiting = old->waiting;
    audio->begun = old->begun;
}

static size_t drain(void *self, weir_batch *batch)
{
    (void)batch;
    weir_card_close(self);
    return 0;
}

#else
WEIR_WITHOUT_ALSA
#endif

const weir_block_type weir_audio_in_block = {
    .abi = WEIR_ABI,
    .name = "audio_in",
    .doc = "Record from a sound card, through ALSA. An overflow becomes a gap.",
    .size = sizeof(audio_in),
    .params = params,
    .flags = WEIR_LIVE_SOURCE,
    .prepare = prepare,
    .process = process,
#ifdef WEIR_ALSA
    .adopt = adopt,
    .drain = drain,
    .release = weir_card_close,
#endif
};
