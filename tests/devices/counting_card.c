/* An ALSA driver for a card with a clock: it has one user at a time, overflows and runs dry. It
 * records its own sample numbers as one channel of i32. Each opening adds a line to card.log, and
 * what has been played goes to card.out. */
#define PIC
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/timerfd.h>

typedef struct {
    snd_pcm_ioplug_t io;
    FILE *log, *sound;
    double opened;
    int64_t origin; /* the sample at which the stream started */
} card;

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int64_t present_sample(const card *c)
{
    return (int64_t)((seconds() - c->opened) * c->io.rate);
}

static int start(snd_pcm_ioplug_t *io)
{
    card *c = io->private_data;
    c->opened = c->opened ? c->opened : seconds();
    c->origin = present_sample(c);
    return 0;
}

static int stop(snd_pcm_ioplug_t *io)
{
    (void)io;
    return 0;
}

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *io)
{
    const card *c = io->private_data;
    if (io->state != SND_PCM_STATE_RUNNING && io->state != SND_PCM_STATE_DRAINING)
        return (snd_pcm_sframes_t)io->hw_ptr;
    snd_pcm_uframes_t position = (snd_pcm_uframes_t)(present_sample(c) - c->origin);
    snd_pcm_uframes_t limit =
        io->appl_ptr + (io->stream == SND_PCM_STREAM_CAPTURE ? io->buffer_size : 0);
    if (position <= limit)
        return (snd_pcm_sframes_t)position;
    return io->state == SND_PCM_STATE_DRAINING ? (snd_pcm_sframes_t)limit : -EPIPE;
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                                  snd_pcm_uframes_t offset, snd_pcm_uframes_t count)
{
    const card *c = io->private_data;
    int32_t *values = (int32_t *)areas->addr + offset;
    if (io->stream == SND_PCM_STREAM_PLAYBACK)
        return (snd_pcm_sframes_t)fwrite(values, sizeof *values, count, c->sound);
    for (snd_pcm_uframes_t i = 0; i < count; i++)
        values[i] = (int32_t)(c->origin + io->appl_ptr + i);
    return (snd_pcm_sframes_t)count;
}

static int poll_revents(snd_pcm_ioplug_t *io, struct pollfd *watched, unsigned count,
                        unsigned short *events)
{
    (void)watched, (void)count;
    uint64_t ticks;
    bool ticked = read(io->poll_fd, &ticks, sizeof ticks) > 0;
    *events = !ticked ? 0 : io->stream == SND_PCM_STREAM_CAPTURE ? POLLIN : POLLOUT;
    return 0;
}

static int set_up(snd_pcm_ioplug_t *io, snd_pcm_hw_params_t *params)
{
    (void)params;
    card *c = io->private_data;
    fprintf(c->log, "set up at %u Hz\n", io->rate);
    c->sound = c->sound ? c->sound : fopen("card.out", "abe");
    return fflush(c->log);
}

static int release(snd_pcm_ioplug_t *io)
{
    card *c = io->private_data;
    if (c->sound)
        fclose(c->sound);
    fclose(c->log);
    close(io->poll_fd);
    free(c);
    return 0;
}

static const snd_pcm_ioplug_callback_t callbacks = {
    .start = start,
    .stop = stop,
    .pointer = pointer,
    .transfer = transfer,
    .poll_revents = poll_revents,
    .hw_params = set_up,
    .close = release,
};

SND_PCM_PLUGIN_DEFINE_FUNC(counting);
SND_PCM_PLUGIN_DEFINE_FUNC(counting)
{
    (void)root, (void)conf;
    FILE *log = fopen("card.log", "ae");
    if (!log)
        return -errno;
    card *c = flock(fileno(log), LOCK_EX | LOCK_NB) ? NULL : calloc(1, sizeof *c);
    if (!c) {
        fclose(log);
        return -EBUSY;
    }
    c->log = log;
    snd_pcm_ioplug_t *io = &c->io;
    *io = (snd_pcm_ioplug_t){
        .version = SND_PCM_IOPLUG_VERSION,
        .name = "counting card",
        .flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA,
        .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
        .poll_events = POLLIN,
        .callback = &callbacks,
        .private_data = c,
    };
    const struct timespec tick = { .tv_nsec = 2000000 };
    timerfd_settime(io->poll_fd, 0, &(struct itimerspec){ tick, tick }, NULL);
    int code = snd_pcm_ioplug_create(io, name, stream, mode);
    if (code < 0) {
        release(io);
        return code;
    }
    snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_ACCESS, 1,
                                  &(unsigned){ SND_PCM_ACCESS_RW_INTERLEAVED });
    snd_pcm_ioplug_set_param_list(io, SND_PCM_IOPLUG_HW_FORMAT, 1,
                                  &(unsigned){ SND_PCM_FORMAT_S32 });
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_CHANNELS, 1, 1);
    snd_pcm_ioplug_set_param_minmax(io, SND_PCM_IOPLUG_HW_RATE, 8000, 48000);
    *pcmp = io->pcm;
    return 0;
}

SND_PCM_PLUGIN_SYMBOL(counting)
