/* Opens and sets up ALSA devices, and keeps ALSA from printing. */
#include "blocks/hardware/card.h"

#include "blocks/hardware/live.h"

#include <math.h>

#define STALL_SECONDS 5 /* beyond its buffer, after which a card is taken to be dead */

static const snd_pcm_format_t formats[] = {
    [WEIR_U8] = SND_PCM_FORMAT_U8,     [WEIR_I8] = SND_PCM_FORMAT_S8,
    [WEIR_I16] = SND_PCM_FORMAT_S16,   [WEIR_I32] = SND_PCM_FORMAT_S32,
    [WEIR_F32] = SND_PCM_FORMAT_FLOAT, [WEIR_F64] = SND_PCM_FORMAT_FLOAT64,
};

static void say_nothing(const char *file, int line, const char *function, int error,
                        const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)error, (void)format, (void)arguments;
}

/* This handler is the thread's own, so a host that uses ALSA too keeps its messages. */
static snd_local_error_handler_t hush(void)
{
    return snd_lib_error_set_local(say_nothing);
}

void weir_card_close(void *self)
{
    weir_card *card = self;
    if (card->pcm) {
        snd_local_error_handler_t handler = hush();
        snd_pcm_close(card->pcm);
        snd_lib_error_set_local(handler);
    }
    card->pcm = NULL;
    weir_claim_drop(&card->claim);
}

static int attach(weir_card *card)
{
    return snd_pcm_open(&card->pcm, card->name,
                        card->capture ? SND_PCM_STREAM_CAPTURE : SND_PCM_STREAM_PLAYBACK,
                        SND_PCM_NONBLOCK);
}

static bool cannot(const weir_card *card, int code, weir_error *error)
{
    const char *reason = code == -ENOENT ? "ALSA has no such device" : snd_strerror(code);
    return weir_error_set(error, WEIR_SYSTEM, "cannot %s the card \"%.200s\": %s",
                          card->capture ? "record from" : "play on", card->name, reason);
}

#define LACKS(what, ...)                                                                  \
    weir_error_set(error, WEIR_INVALID,                                                   \
                   "the card \"%.200s\" does not offer " what "; a plughw: device would " \
                   "convert",                                                             \
                   card->name, __VA_ARGS__)

/* Narrows what the card can do down to our format. The card itself is not changed. */
static bool choose(const weir_card *card, snd_pcm_hw_params_t *choice, weir_error *error)
{
    snd_pcm_t *pcm = card->pcm;
    unsigned least = 0, most = 0;
    int code = snd_pcm_hw_params_any(pcm, choice);
    if (code < 0)
        return cannot(card, code, error);
    if (snd_pcm_hw_params_set_access(pcm, choice, SND_PCM_ACCESS_RW_INTERLEAVED) < 0 ||
        snd_pcm_hw_params_set_format(pcm, choice, formats[card->type]) < 0)
        return LACKS("interleaved values of type %s", weir_type_name(card->type));

    snd_pcm_hw_params_get_channels_min(choice, &least);
    snd_pcm_hw_params_get_channels_max(choice, &most);
    if (snd_pcm_hw_params_set_channels(pcm, choice, card->channels) < 0)
        return LACKS("%u channels (its range is %u to %u)", card->channels, least, most);

    snd_pcm_hw_params_get_rate_min(choice, &least, NULL);
    snd_pcm_hw_params_get_rate_max(choice, &most, NULL);
    if (snd_pcm_hw_params_set_rate(pcm, choice, card->rate, 0) < 0)
        return LACKS("a rate of %u Hz (its range is %u to %u)", card->rate, least, most);

    unsigned buffer = (unsigned)(card->buffer * 1e6), period = (unsigned)(card->period * 1e6);
    snd_pcm_hw_params_set_buffer_time_near(pcm, choice, &buffer, NULL);
    snd_pcm_hw_params_set_period_time_near(pcm, choice, &period, NULL);
    return true;
}

static bool probe(weir_card *card, weir_error *error)
{
    int code = attach(card);
    if (code < 0)
        return (code == -EBUSY && weir_claim_is_shared(&card->claim)) || cannot(card, code, error);
    snd_pcm_hw_params_t *choice;
    snd_pcm_hw_params_alloca(&choice);
    bool fits = choose(card, choice, error);
    weir_card_close(card);
    return fits;
}

bool weir_card_prepare(weir_card *card, weir_setup *setup, const weir_format *format, bool capture)
{
    if (weir_is_complex(format->type) || format->bin_width != 0)
        return weir_refuse(setup, "sound is a real signal, not %s",
                           format->bin_width != 0 ? "a spectrum" : weir_type_name(format->type));
    if (format->rate.denominator != 1 || format->rate.numerator > INT32_MAX)
        return weir_refuse(setup, "a card needs a whole rate, not %.10g Hz: resample first",
                           weir_hertz(format->rate));
    card->name = card->card ? card->card : "default";
    card->capture = capture;
    card->type = format->type;
    card->channels = format->channels;
    card->rate = (unsigned)format->rate.numerator;
    card->period = fmin(setup->latency, card->buffer / 4);
    /* One card has many names, so a claim is to them all. */
    weir_claim_name(&card->claim, "alsa", capture ? "capture" : "playback");

    weir_error error;
    snd_local_error_handler_t handler = hush();
    bool fits = probe(card, &error);
    snd_lib_error_set_local(handler);
    return fits || weir_refuse(setup, "%s", error.message);
}

/* Playback begins at half a buffer, which leaves a live input as much room to be early as late. */
static int commit(weir_card *card, snd_pcm_hw_params_t *choice)
{
    int code = snd_pcm_hw_params(card->pcm, choice);
    if (code < 0)
        return code;
    if (card->capture)
        return snd_pcm_start(card->pcm);
    snd_pcm_uframes_t size = 0;
    snd_pcm_sw_params_t *software;
    snd_pcm_sw_params_alloca(&software);
    snd_pcm_hw_params_get_buffer_size(choice, &size);
    snd_pcm_sw_params_current(card->pcm, software);
    snd_pcm_sw_params_set_start_threshold(card->pcm, software, size / 2);
    return snd_pcm_sw_params(card->pcm, software);
}

static bool set_up(weir_card *card, weir_error *error)
{
    int code;
    for (unsigned tries = 0; (code = attach(card)) < 0;)
        if (code != -EBUSY || !weir_claim_linger(&tries))
            return cannot(card, code, error);
    snd_pcm_hw_params_t *choice;
    snd_pcm_hw_params_alloca(&choice);
    return choose(card, choice, error) &&
           ((code = commit(card, choice)) >= 0 || cannot(card, code, error));
}

bool weir_card_open(weir_card *card, weir_batch *batch)
{
    hush(); /* for good: the thread is Weir's */
    weir_claim_take(&card->claim);
    weir_error error;
    if (!set_up(card, &error)) {
        weir_card_close(card);
        return weir_fail(batch, "%s", error.message);
    }
    card->heard = weir_clock_seconds(CLOCK_MONOTONIC);
    return true;
}

static long move(const weir_card *card, void *items, size_t count)
{
    return card->capture ? snd_pcm_readi(card->pcm, items, count)
                         : snd_pcm_writei(card->pcm, items, count);
}

long weir_card_transfer(weir_card *card, void *items, size_t count)
{
    /* A capture waits first, so as to take a period at a time and not each item as it comes. */
    long moved = card->capture ? -EAGAIN : move(card, items, count);
    if (moved == -EAGAIN) {
        snd_pcm_wait(card->pcm, WEIR_WAIT_MILLISECONDS);
        moved = move(card, items, count);
    }
    if (moved < 0 && moved != -EAGAIN && moved != -EINTR)
        return moved == -ESTRPIPE ? -EPIPE : moved;
    double now = weir_clock_seconds(CLOCK_MONOTONIC);
    if (moved <= 0)
        return now - card->heard > card->buffer + STALL_SECONDS ? -ETIMEDOUT : 0;
    card->heard = now;
    return moved;
}

int weir_card_restart(weir_card *card)
{
    card->heard = weir_clock_seconds(CLOCK_MONOTONIC);
    int code = snd_pcm_prepare(card->pcm);
    return code < 0 || !card->capture ? code : snd_pcm_start(card->pcm);
}

size_t weir_card_fail(weir_card *card, weir_batch *batch, long error)
{
    weir_error text;
    cannot(card, (int)error, &text);
    weir_card_close(card);
    return weir_fail(batch, "%s", text.message);
}

void weir_card_finish(weir_card *card)
{
    if (card->pcm && !card->capture) {
        snd_pcm_nonblock(card->pcm, 0);
        snd_pcm_drain(card->pcm);
    }
    weir_card_close(card);
}

void weir_card_adopt(weir_card *card, weir_card *previous)
{
    bool alike = previous->pcm && strcmp(card->name, previous->name) == 0 &&
                 card->buffer == previous->buffer;
    if (alike) {
        weir_claim_take(&card->claim);
        card->pcm = previous->pcm;
        card->heard = previous->heard;
        previous->pcm = NULL;
    }
    weir_card_finish(previous);
}
