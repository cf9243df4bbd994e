/* Finds, opens and tunes SoapySDR devices. */
#include "blocks/hardware/radio.h"

#include <SoapySDR/Device.h>
#include <SoapySDR/Formats.h>
#include <SoapySDR/Logger.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A rate further off than the first is worth a warning; than the second, it is another rate. */
#define RATE_NOTICEABLE 1e-6
#define RATE_WRONG 1e-3

/* The first arguments of nearly every call. */
#define RECEIVER(radio) (radio)->device, SOAPY_SDR_RX, (size_t)(radio)->channel - 1

static const char *const formats[] = {
    [WEIR_CU8] = SOAPY_SDR_CU8,   [WEIR_CI8] = SOAPY_SDR_CS8,   [WEIR_CI16] = SOAPY_SDR_CS16,
    [WEIR_CI32] = SOAPY_SDR_CS32, [WEIR_CF32] = SOAPY_SDR_CF32, [WEIR_CF64] = SOAPY_SDR_CF64,
};

static void say_nothing(const SoapySDRLogLevel level, const char *message)
{
    (void)level, (void)message;
}

bool weir_radio_prepare(weir_radio *radio, weir_setup *setup)
{
    if (!weir_is_complex(radio->type))
        return weir_refuse(setup, "type must be complex: try \"%s\"",
                           weir_type_name(radio->type + WEIR_COMPLEX));
    size_t size = strlen(radio->driver) + sizeof "driver=";
    if (!(radio->arguments = weir_allocate(setup, size, 1)))
        return false;
    /* The first word may be a bare name, as in "rtlsdr,serial=2". */
    bool bare = radio->driver[strcspn(radio->driver, "=,")] != '=';
    snprintf(radio->arguments, size, "%s%s", bare ? "driver=" : "", radio->driver);
    weir_claim_name(&radio->claim, "soapy", radio->arguments);

    /* SoapySDR has one log for the process, which goes to standard error. */
    if (!getenv("SOAPY_SDR_LOG_LEVEL"))
        SoapySDR_registerLogHandler(say_nothing);

    /* A retune must not search: that is slow, and some drivers do not list a radio that is open. */
    if (weir_claim_is_shared(&radio->claim))
        return true;
    size_t count = 0;
    SoapySDRKwargs *found = SoapySDRDevice_enumerateStrArgs(radio->arguments, &count);
    SoapySDRKwargsList_clear(found, count);
    return count > 0 ||
           weir_refuse(setup,
                       "no radio matches \"%.200s\": is it plugged in, and its SoapySDR module "
                       "installed? SoapySDRUtil --find lists radios",
                       radio->arguments);
}

static bool cannot(const char *action, weir_error *error)
{
    const char *reason = SoapySDRDevice_lastError();
    return weir_error_set(error, WEIR_SYSTEM, "cannot %s: %s", action,
                          *reason ? reason : "the driver gives no reason");
}

/* Many drivers take a value that is out of range, and do something else without a word. */
static bool is_within(const SoapySDRRange *ranges, size_t count, const char *name, double value,
                      weir_error *error)
{
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (value >= ranges[i].minimum && value <= ranges[i].maximum)
            return true;
        least = fmin(least, ranges[i].minimum);
        most = fmax(most, ranges[i].maximum);
    }
    return least >= most ||
           weir_error_set(error, WEIR_INVALID,
                          "the radio has no %s of %.10g; its ranges span %.10g to %.10g", name,
                          value, least, most);
}

static bool set_frequency(weir_radio *radio, double frequency, weir_error *error)
{
    size_t count = 0;
    SoapySDRRange *ranges = SoapySDRDevice_getFrequencyRange(RECEIVER(radio), &count);
    bool possible = is_within(ranges, count, "frequency", frequency, error);
    SoapySDR_free(ranges);
    return possible && (!SoapySDRDevice_setFrequency(RECEIVER(radio), frequency, NULL) ||
                        cannot("set the frequency", error));
}

static bool set_gain(weir_radio *radio, double gain, weir_error *error)
{
    bool automatic = isnan(gain);
    SoapySDRRange range = SoapySDRDevice_getGainRange(RECEIVER(radio));
    if (!automatic && !is_within(&range, 1, "gain", gain, error))
        return false;
    if (SoapySDRDevice_hasGainMode(RECEIVER(radio)) &&
        SoapySDRDevice_setGainMode(RECEIVER(radio), automatic))
        return cannot("set the gain control", error);
    return automatic || !SoapySDRDevice_setGain(RECEIVER(radio), gain) ||
           cannot("set the gain", error);
}

static bool differs(double a, double b)
{
    return a != b && !(isnan(a) && isnan(b));
}

bool weir_radio_tune(weir_radio *radio, const weir_tuning *tuning, const weir_tuning *before,
                     weir_error *error)
{
    bool done = true;
    if (tuning->antenna &&
        (!before || !before->antenna || strcmp(tuning->antenna, before->antenna) != 0) &&
        SoapySDRDevice_setAntenna(RECEIVER(radio), tuning->antenna))
        done = cannot("set the antenna", error);
    if (!isnan(tuning->bandwidth) && (!before || tuning->bandwidth != before->bandwidth) &&
        SoapySDRDevice_setBandwidth(RECEIVER(radio), tuning->bandwidth))
        done = cannot("set the bandwidth", error);
    if (!before || tuning->frequency != before->frequency)
        done &= set_frequency(radio, tuning->frequency, error);
    if (!before || differs(tuning->gain, before->gain))
        done &= set_gain(radio, tuning->gain, error);
    return done;
}

double weir_radio_frequency(const weir_radio *radio)
{
    return SoapySDRDevice_getFrequency(RECEIVER(radio));
}

static bool set_rate(weir_radio *radio, weir_batch *batch, weir_error *error)
{
    if (SoapySDRDevice_setSampleRate(RECEIVER(radio), radio->rate))
        return cannot("set the rate", error);
    radio->true_rate = SoapySDRDevice_getSampleRate(RECEIVER(radio));
    double off = fabs(radio->true_rate / radio->rate - 1);
    if (!(off <= RATE_WRONG))
        return weir_error_set(error, WEIR_INVALID, "the radio has no rate of %.10g Hz: try %.10g",
                              radio->rate, radio->true_rate);
    if (off > RATE_NOTICEABLE)
        weir_warn(batch, "the radio runs at %.10g Hz; give that rate to have true times",
                  radio->true_rate);
    return true;
}

static bool offers(const weir_radio *radio, weir_type type)
{
    size_t count = 0;
    char **offered = SoapySDRDevice_getStreamFormats(RECEIVER(radio), &count);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= strcmp(offered[i], formats[type]) == 0;
    SoapySDRStrings_clear(&offered, count);
    return found;
}

static bool start_stream(weir_radio *radio, weir_error *error)
{
    radio->signed_bytes = radio->type == WEIR_CU8 && !offers(radio, WEIR_CU8);
    weir_type type = radio->signed_bytes ? WEIR_CI8 : radio->type;
    if (!offers(radio, type))
        return weir_error_set(error, WEIR_INVALID, "the radio does not give type %s: try \"%s\"",
                              weir_type_name(radio->type),
                              offers(radio, WEIR_CI16) ? "ci16" : "cf32");
    size_t channel = (size_t)radio->channel - 1;
    radio->stream =
        SoapySDRDevice_setupStream(radio->device, SOAPY_SDR_RX, formats[type], &channel, 1, NULL);
    if (!radio->stream)
        return cannot("set up the radio's stream", error);
    int code = SoapySDRDevice_activateStream(radio->device, radio->stream, 0, 0, 0);
    return code == 0 || weir_error_set(error, WEIR_SYSTEM, "cannot start the radio: %s",
                                       SoapySDR_errToStr(code));
}

/* Within one process SoapySDR hands the same device to all who ask, and drivers do not expect a
 * second stream on it. */
static bool attach(weir_radio *radio, weir_error *error)
{
    weir_claim_take(&radio->claim);
    for (unsigned tries = 0; weir_claim_is_shared(&radio->claim);)
        if (!weir_claim_linger(&tries))
            return weir_error_set(error, WEIR_CONFLICT, "another block reads the radio \"%.200s\"",
                                  radio->arguments);
    if (!(radio->device = SoapySDRDevice_makeStrArgs(radio->arguments)))
        return cannot("open the radio", error);
    size_t channels = SoapySDRDevice_getNumChannels(radio->device, SOAPY_SDR_RX);
    return (size_t)radio->channel <= channels ||
           weir_error_set(error, WEIR_INVALID, "channel is %" PRId64 ", and the radio has %zu",
                          radio->channel, channels);
}

bool weir_radio_open(weir_radio *radio, const weir_tuning *tuning, weir_batch *batch)
{
    weir_error error;
    if (attach(radio, &error) && set_rate(radio, batch, &error) &&
        weir_radio_tune(radio, tuning, NULL, &error) && start_stream(radio, &error))
        return true;
    weir_radio_close(radio);
    return weir_fail(batch, "%s", error.message);
}

bool weir_radio_adopt(weir_radio *radio, weir_radio *previous)
{
    bool same = previous->device && strcmp(radio->arguments, previous->arguments) == 0 &&
                radio->channel == previous->channel;
    if (same) {
        weir_claim_take(&radio->claim);
        radio->device = previous->device;
        radio->stream = previous->stream;
        radio->true_rate = previous->true_rate;
        radio->signed_bytes = previous->signed_bytes;
        previous->device = NULL;
        previous->stream = NULL;
    }
    weir_radio_close(previous);
    return same;
}

void weir_radio_close(void *self)
{
    weir_radio *radio = self;
    if (radio->stream) {
        SoapySDRDevice_deactivateStream(radio->device, radio->stream, 0, 0);
        SoapySDRDevice_closeStream(radio->device, radio->stream);
    }
    if (radio->device)
        SoapySDRDevice_unmake(radio->device);
    radio->stream = NULL;
    radio->device = NULL;
    weir_claim_drop(&radio->claim);
}
