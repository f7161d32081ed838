/* A file in $EDITOR. The editor gets a private copy, so the real file changes only by `save`. */
#include "policy_view.h"
#include "qos/base/file.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#define HIDDEN_MARK "# ibqos keeps a secret line here: "

/* The lines of opensm.conf that the editor does not get to show, each with its line end. */
struct secrets {
    struct slice *at;
    size_t count, capacity;
};

static struct slice take_line(struct slice *text)
{
    const char *end = memchr(text->at, '\n', text->length);
    struct slice line = {text->at, end ? (size_t)(end + 1 - text->at) : text->length};
    *text = (struct slice){text->at + line.length, text->length - line.length};
    return line;
}

static char *hide_secrets(struct slice text, bool has_secrets, struct secrets *secrets,
                          size_t *length)
{
    char *shown = NULL;
    FILE *out = open_memstream(&shown, length);
    while (text.length) {
        struct slice line = take_line(&text);
        if (has_secrets && settings_line_is_secret(line)) {
            *vec_add(secrets) = line;
            fprintf(out, HIDDEN_MARK "%zu\n", secrets->count);
        } else {
            fwrite(line.at, 1, line.length, out);
        }
    }
    fclose(out);
    return shown;
}

static char *restore_secrets(struct slice text, const struct secrets *secrets, size_t *length)
{
    char *whole = NULL;
    FILE *out = open_memstream(&whole, length);
    while (text.length) {
        struct slice line = take_line(&text);
        size_t number = strncmp(line.at, HIDDEN_MARK, strlen(HIDDEN_MARK))
                            ? 0
                            : strtoul(line.at + strlen(HIDDEN_MARK), NULL, 10);
        if (number && number <= secrets->count)
            line = secrets->at[number - 1];
        fwrite(line.at, 1, line.length, out);
        if (text.length && line.at[line.length - 1] != '\n')
            fputc('\n', out);
    }
    fclose(out);
    return whole;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

/* What was typed is never thrown away: if it cannot be read back, the copy stays. */
static char *edit_copy(struct console *console, const char *name, unsigned line, struct slice text,
                       size_t *length, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = xasprintf("%s/ibqos-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        error_set(error, "cannot make %s: %s", folder, strerror(errno));
        free(folder);
        return NULL;
    }
    char *path = xasprintf("%s/%s", folder, name), *edited = NULL;
    bool ran = file_replace(path, text.at, text.length, S_IRUSR | S_IWUSR, error) &&
               console_edit_file(console, path, line ? (int)line : 1, error);
    struct error unreadable, *reading = ran ? error : &unreadable;
    edited = file_read(path, FILE_SIZE_LIMIT, length, reading);
    bool untouched = edited ? *length == text.length && !memcmp(edited, text.at, *length)
                            : reading->code == ENOENT;
    if ((ran && edited) || untouched)
        nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    else
        error_set(error, "%s; what you typed is in %s", error->text, path);
    free(path);
    free(folder);
    if (ran)
        return edited;
    free(edited);
    return NULL;
}

char *policy_run_editor(struct console *console, enum config_file file, unsigned line,
                        size_t *length, struct error *error)
{
    /* The session's own text may be replaced while the editor runs. */
    struct config *config = config_copy(console_session(console)->config);
    const struct document *document = &config->documents[file];
    struct secrets secrets = {0};
    size_t shown_length, edited_length;
    char *shown = hide_secrets((struct slice){document->text, document->length},
                               file == CONFIG_OPENSM, &secrets, &shown_length);
    char *edited;
    without_lock (&console_session(console)->lock)
        edited = edit_copy(console, config_file_name(file), line,
                           (struct slice){shown, shown_length}, &edited_length, error);
    char *whole =
        edited ? restore_secrets((struct slice){edited, edited_length}, &secrets, length) : NULL;
    free(shown);
    free(edited);
    vec_free(&secrets);
    config_free(config);
    return whole;
}
