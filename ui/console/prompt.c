/* A line of input. Readline edits it but never sees the terminal: we feed it keys and draw it. */
#include "frame.h"

#include <readline/history.h>
#include <readline/readline.h>

#define HISTORY_FILE "history"
#define HISTORY_HEADER "# ibqos history, version 1\n"

enum {
    HISTORY_LINES = 200,
    LINE_BYTES = 4096
};

/* Readline's callbacks take no context. */
static struct {
    struct console *console;
    const char *pending;
    bool ended;
    char *line; /* NULL after Ctrl-D */
    struct strings offers;
    bool keeps_history;
} feed;

static int next_byte(FILE *stream)
{
    (void)stream;
    return *feed.pending ? (unsigned char)*feed.pending++ : CONTROL('G');
}

static int byte_is_waiting(void)
{
    return *feed.pending != 0;
}

static void draw_nothing(void)
{
}

static void end_line(char *line)
{
    feed.ended = true;
    feed.line = line;
    rl_callback_handler_remove();
}

static void show_matches(char **matches, int count, int longest)
{
    (void)longest;
    for (int i = 1; i <= count; i++)
        *vec_add(&feed.console->prompt.matches) = xstrdup(matches[i]);
}

static char *next_offer(const char *word, int index)
{
    (void)word;
    return (size_t)index < feed.offers.count ? xstrdup(feed.offers.at[index]) : NULL;
}

static char **complete(const char *word, int start, int end)
{
    (void)end;
    rl_attempted_completion_over = true;
    if (!prompt_is_command(feed.console))
        return NULL;
    char *before = xstrndup(rl_line_buffer, start - (start && rl_completion_quote_character));
    if (complete_word(feed.console, before, word, rl_completion_quote_character, &feed.offers))
        rl_attempted_completion_over = false;
    char **matches = rl_completion_matches(word, next_offer);
    /* "mpi=" is not a whole word yet. */
    rl_completion_suppress_append = matches && !matches[1] && strchr(matches[0], '=');
    strings_free(&feed.offers);
    free(before);
    return matches;
}

static int is_escaped(char *line, int index) // NOLINT(readability-non-const-parameter): readline's
{
    return index > 0 && line[index - 1] == '\\';
}

static void remember(struct strings *history, const char *line)
{
    if (!*line || (history->count && !strcmp(history->at[history->count - 1], line)))
        return;
    if (history->count == HISTORY_LINES) {
        free(history->at[0]);
        memmove(history->at, history->at + 1, --history->count * sizeof *history->at);
    }
    *vec_add(history) = xstrdup(line);
}

/* A history that cannot be read, such as a newer version's, is left as it is. */
static void load_history(struct console *console)
{
    size_t length;
    struct error error;
    char *text;
    without_lock (&console->session->lock)
        text = state_read(console->session->state, HISTORY_FILE, HISTORY_LINES * LINE_BYTES * 2,
                          &length, &error);
    feed.keeps_history = !text || !strncmp(text, HISTORY_HEADER, strlen(HISTORY_HEADER));
    if (!feed.keeps_history)
        session_log(console->session, SEVERITY_NOTE, "%s/%s is not a version 1 history: not used",
                    state_path(console->session->state), HISTORY_FILE);
    char *rest = text && feed.keeps_history ? text + strlen(HISTORY_HEADER) : NULL;
    for (char *line; (line = strsep(&rest, "\n"));)
        remember(&console->prompt.history, line);
    free(text);
}

static void save_history(struct console *console)
{
    char *text = xstrdup(HISTORY_HEADER);
    vec_each (line, &console->prompt.history) {
        char *longer = xasprintf("%s%s\n", text, *line);
        free(text);
        text = longer;
    }
    struct error error;
    bool saved;
    without_lock (&console->session->lock)
        saved = state_replace(console->session->state, HISTORY_FILE, text, strlen(text), &error);
    if (!saved)
        session_log(console->session, SEVERITY_NOTE, "the history is not kept: %s", error.text);
    free(text);
}

void prompt_start(struct console *console)
{
    feed.console = console;
    feed.pending = "";
    rl_readline_name = "ibqos";
    rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
    rl_prep_term_function = NULL;
    rl_deprep_term_function = NULL;
    rl_getc_function = next_byte;
    rl_input_available_hook = byte_is_waiting;
    rl_redisplay_function = draw_nothing;
    rl_completion_display_matches_hook = show_matches;
    rl_attempted_completion_function = complete;
    rl_completer_word_break_characters = " ";
    rl_completer_quote_characters = "\"'";
    rl_char_is_quoted_p = is_escaped;
    rl_instream = rl_outstream = fopen("/dev/null", "r+e");
    rl_initialize();
    rl_variable_bind("show-all-if-ambiguous", "on");
    rl_variable_bind("blink-matching-paren", "off");
    rl_variable_bind("bell-style", "none");
    rl_bind_keyseq("\\e[3~", rl_delete);
    load_history(console);
}

/* rl_clear_history() leaves its freed entries listed, where a search finds them. Adding an entry
 * and removing it ends the list properly. */
static void empty_readlines_history(void)
{
    rl_clear_history();
    add_history("");
    clear_history();
}

static void close_prompt(struct prompt *prompt)
{
    if (!feed.ended) {
        rl_callback_sigcleanup();
        rl_free_line_state();
        rl_callback_handler_remove();
    }
    free((char *)prompt->question.prompt);
    free((char *)prompt->question.initial);
    strings_free(&prompt->matches);
    *prompt = (struct prompt){.history = prompt->history};
}

void prompt_stop(struct console *console)
{
    if (console->prompt.open)
        close_prompt(&console->prompt);
    if (feed.keeps_history && console->prompt.history.count)
        save_history(console);
    strings_free(&console->prompt.history);
    empty_readlines_history();
    fclose(rl_outstream);
    rl_instream = rl_outstream = NULL;
}

static void open_prompt(struct console *console, const struct question *question, void *state,
                        const char *text)
{
    struct prompt *prompt = &console->prompt;
    if (prompt->open)
        close_prompt(prompt);
    prompt->open = true;
    prompt->state = state;
    prompt->question = *question;
    prompt->question.prompt = xstrdup(question->prompt);
    prompt->question.initial = xstrdup(question->initial ? question->initial : "");
    empty_readlines_history();
    for (size_t i = 0; prompt_is_command(console) && i < prompt->history.count; i++)
        add_history(prompt->history.at[i]);
    feed.ended = false;
    size_t length = strlen(question->prompt);
    bool needs_blank = length > 1 && question->prompt[length - 1] != ' ';
    rl_callback_handler_install(label_printf("%s%s", question->prompt,
                                             !needs_blank                                  ? ""
                                             : strchr(":?=", question->prompt[length - 1]) ? " "
                                                                                           : ": ")
                                    .text,
                                end_line);
    rl_insert_text(text ? text : "");
}

void console_input(struct console *console, const struct question *question)
{
    open_prompt(console, question, console->states[console->view], question->initial);
}

static bool accept_command(struct console *console, void *state, const char *line,
                           struct error *error)
{
    (void)state;
    (void)error;
    remember(&console->prompt.history, line);
    console_run_typed(console, line);
    return true;
}

void console_offer_command(struct console *console, const char *line)
{
    console_input(console, &(struct question){":", line, .accept = accept_command});
}

bool prompt_is_command(const struct console *console)
{
    return console->prompt.question.accept == accept_command;
}

static void prompt_cancel(struct console *console)
{
    struct prompt *prompt = &console->prompt;
    if (prompt->question.changed)
        prompt->question.changed(console, prompt->state, prompt->question.initial);
    close_prompt(prompt);
}

/* The prompt is closed first, since the answer to one question may open the next. */
static void accept_line(struct console *console, const char *line)
{
    struct question question = console->prompt.question;
    void *state = console->prompt.state;
    question.prompt = xstrdup(question.prompt);
    question.initial = xstrdup(question.initial);
    close_prompt(&console->prompt);
    console->message.text[0] = 0;
    struct error error = {""};
    if (question.accept && !question.accept(console, state, line, &error)) {
        open_prompt(console, &question, state, line);
        console->prompt.refusal = error;
    }
    free((char *)question.prompt);
    free((char *)question.initial);
}

/* What a terminal would have sent readline for the key. */
static struct label key_bytes(struct key key)
{
    static const char *const sequences[] = {
        [PRESS_UP] = "\033[A",      [PRESS_DOWN] = "\033[B", [PRESS_RIGHT] = "\033[C",
        [PRESS_LEFT] = "\033[D",    [PRESS_HOME] = "\033[H", [PRESS_END] = "\033[F",
        [PRESS_DELETE] = "\033[3~",
    };
    bool is_text = key.code >= ' ' && key.code < PRESS_UP && key.code != PRESS_BACKSPACE;
    if (key.pasted && !is_text)
        return label_printf(" ");
    /* Readline takes a search for text that is not ASCII apart, byte by byte. */
    if (is_text && (rl_end >= LINE_BYTES || (key.code > 0x7f && RL_ISSTATE(RL_STATE_ISEARCH))))
        return (struct label){""};
    if (key.code < PRESS_UP)
        return label_printf("%s%c", key.alt ? "\033" : "", key.code);
    bool known = (size_t)key.code < COUNT_OF(sequences) && sequences[key.code];
    return label_printf("%s", known ? sequences[key.code] : "");
}

void prompt_key(struct console *console, struct key key)
{
    struct prompt *prompt = &console->prompt;
    if (!key.pasted && (key.code == PRESS_ESCAPE || key.code == CONTROL('C'))) {
        prompt_cancel(console);
        return;
    }
    strings_free(&prompt->matches);
    prompt->refusal.text[0] = 0;
    struct label bytes = key_bytes(key);
    for (feed.pending = bytes.text; *feed.pending && !feed.ended;)
        rl_callback_read_char();
    feed.pending = "";
    if (feed.ended && feed.line) {
        char *line = feed.line;
        accept_line(console, line);
        free(line);
    } else if (feed.ended) {
        prompt_cancel(console);
    } else if (prompt->question.changed) {
        prompt->question.changed(console, prompt->state, rl_line_buffer);
    }
}

const char *prompt_text(void)
{
    return rl_line_buffer;
}

void prompt_draw(struct rect area)
{
    struct pen pen = pen_at(area, 0, 0);
    const char *label = rl_display_prompt ? rl_display_prompt : "";
    pen_left(&pen, ROLE_KEY, clamp(text_columns(label), 0, area.width * 2 / 3), "%s", label);
    rect_take_left(&area, pen.x);
    char *typed = xstrndup(rl_line_buffer, rl_point);
    int cursor = text_columns(typed);
    free(typed);
    int hidden = cursor < area.width ? 0 : cursor - area.width + 1;
    pen = pen_at(area, -hidden, 0);
    pen_print(&pen, ROLE_TEXT, "%s", rl_line_buffer);
    if (hidden) {
        pen.x = 0;
        pen_print(&pen, ROLE_DIM, "%s", glyph("…", "<"));
    }
    canvas_set_cursor(area.x + cursor - hidden, area.y);
}
