/* The interactive console: line editing, history and completion by libedit. */
#include "cli/console/connection.h"
#include "cli/console/fields.h"

#include <histedit.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <wchar.h>

enum {
    HISTORY_LINES = 1000,
    CANDIDATES_LISTED = 120,
};

typedef struct {
    connection *engine;
    EditLine *editor;
    History *history;
    char *history_path; /* or NULL */
    bool interrupted;   /* Ctrl-C ended the line */
} terminal;

static terminal *terminal_of(EditLine *editor)
{
    void *self;
    el_get(editor, EL_CLIENTDATA, &self);
    return self;
}

static const char *prompt(EditLine *editor)
{
    static const char *const prompts[] = {
        [TRANSACTION_NONE] = "weir> ",
        [TRANSACTION_OPEN] = "weir (transaction)> ",
        [TRANSACTION_FAILED] = "weir (failed transaction)> ",
    };
    return prompts[terminal_of(editor)->engine->transaction];
}

/* Stands in for libedit's own read, so that a receipt can arrive while a line is being typed.
 * Returns 1 with a character, or 0 to end the line without one. */
static int read_character(EditLine *editor, wchar_t *character)
{
    terminal *self = terminal_of(editor);
    mbstate_t state = { 0 };
    for (;;) {
        weir_reply reply;
        char byte;
        connection_event event = connection_wait(self->engine, true, &reply);
        self->interrupted = event == EVENT_INTERRUPT;
        if (event == EVENT_INTERRUPT || event == EVENT_LOST)
            return 0;
        if (event == EVENT_INPUT) {
            if (read(STDIN_FILENO, &byte, 1) != 1)
                return 0;
            size_t size = mbrtowc(character, &byte, 1, &state);
            if (size <= 1)
                return 1;
            if (size == (size_t)-1)
                state = (mbstate_t){ 0 };
            continue;
        }
        fputs("\r\033[K", stdout);
        if (event == EVENT_REPLY)
            connection_show(self->engine, &reply);
        el_set(editor, EL_REFRESH);
    }
}

static const char *candidate_at(const json_t *candidates, size_t index)
{
    const char *word = json_string_value(json_array_get(candidates, index));
    return word ? word : "";
}

/* The longest start that all the candidates share, in whole characters. The caller frees it. */
static char *common_start(const json_t *candidates)
{
    char *start = or_exit(strdup(candidate_at(candidates, 0)));
    for (size_t i = 1; i < json_array_size(candidates); i++) {
        const char *other = candidate_at(candidates, i);
        char *end = start;
        while (*end && *end == *other++)
            end++;
        while (end > start && (*end & 0xc0) == 0x80)
            end--;
        *end = '\0';
    }
    return start;
}

static void list_candidates(const json_t *candidates)
{
    static const char layout[] = "llllll";
    size_t count = json_array_size(candidates), widest = 0;
    size_t listed = count < CANDIDATES_LISTED ? count : CANDIDATES_LISTED;
    for (size_t i = 0; i < listed; i++) {
        size_t width = strlen(candidate_at(candidates, i));
        widest = width > widest ? width : widest;
    }
    size_t columns = strlen(layout);
    while (columns > 1 && columns * (widest + 2) >= screen_size().ws_col)
        columns--;
    table rows = { .layout = layout + strlen(layout) - columns };
    for (size_t i = 0; i < listed || i % columns; i++)
        table_add(&rows, "%s", i < listed ? candidate_at(candidates, i) : "");
    putchar('\n');
    table_print(&rows, stdout);
    if (listed < count)
        printf("  and %zu more\n", count - listed);
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    const LineInfo *line = el_line(editor);
    char *command;
    if (asprintf(&command, "complete %.*s", (int)(line->cursor - line->buffer), line->buffer) < 0)
        return CC_ERROR;
    json_t *result = connection_ask(terminal_of(editor)->engine, command);
    free(command);
    const json_t *candidates = json_object_get(result, "candidates");
    size_t count = json_array_size(candidates), typed = strlen(text_at(result, "word"));
    char *start = common_start(candidates);
    size_t length = strlen(start);

    unsigned char outcome = count ? CC_REFRESH : CC_ERROR;
    if (length > typed) {
        char *addition = printable(start + typed);
        el_insertstr(editor, addition);
        free(addition);
    } else if (count > 1) {
        list_candidates(candidates);
        el_set(editor, EL_REFRESH);
    }
    if (count == 1 && length > 0 && !strchr("/.=", start[length - 1]))
        el_insertstr(editor, " ");
    free(start);
    json_decref(result);
    return outcome;
}

static void open_history(terminal *self)
{
    const char *chosen = getenv("WEIR_HISTORY"), *home = getenv("HOME");
    if (chosen)
        self->history_path = strdup(chosen);
    else if (!home || asprintf(&self->history_path, "%s/.weir_history", home) < 0)
        self->history_path = NULL;
    HistEvent event;
    self->history = or_exit(history_init());
    history(self->history, &event, H_SETSIZE, HISTORY_LINES);
    history(self->history, &event, H_SETUNIQUE, 1);
    if (self->history_path)
        history(self->history, &event, H_LOAD, self->history_path);
}

static void remember(terminal *self, const char *line)
{
    HistEvent event;
    history(self->history, &event, H_ENTER, line);
    if (self->history_path)
        history(self->history, &event, H_SAVE, self->history_path);
}

static void open_editor(terminal *self)
{
    EditLine *editor = self->editor = or_exit(el_init("weir", stdin, stdout, stderr));
    el_set(editor, EL_CLIENTDATA, self);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_HIST, history, self->history);
    el_wset(editor, EL_GETCFN, read_character);
    /* The wide call, because the narrow one leaks its copies of the names. */
    el_wset(editor, EL_ADDFN, L"weir-complete", L"Complete a word", complete);
    el_set(editor, EL_BIND, "^I", "weir-complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(editor, NULL);
}

/* The next line, which the caller frees; or NULL to leave. */
static char *read_line(terminal *self)
{
    int count;
    const char *typed = el_gets(self->editor, &count);
    if (typed && strchr(typed, '\n'))
        return or_exit(strndup(typed, strcspn(typed, "\n")));
    putchar('\n');
    return self->interrupted ? or_exit(strdup("")) : NULL;
}

void converse(connection *engine)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    engine->interrupt = signalfd(-1, &interrupt, SFD_CLOEXEC);
    if (engine->interrupt >= 0)
        sigprocmask(SIG_BLOCK, &interrupt, NULL);

    terminal self = { engine };
    open_history(&self);
    open_editor(&self);
    if (!engine->json)
        puts("Type help for the commands. Tab completes; Ctrl-D leaves the engine running.");
    for (bool leaving = false; !leaving && !engine->lost.code;) {
        char *line = read_line(&self);
        leaving = !line || command_is(line, "quit") || command_is(line, "exit");
        if (!leaving && !command_is(line, "")) {
            remember(&self, line);
            connection_run(engine, line);
        }
        free(line);
    }
    el_end(self.editor);
    history_end(self.history);
    free(self.history_path);
}
