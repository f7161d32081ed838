#include "qos/config/reader.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_FOLDER "/etc/opensm"

static char *path_in(const char *folder, enum config_file file)
{
    return xasprintf("%s/%s", folder, config_file_name(file));
}

static void forget(struct config *config)
{
    settings_free(config);
    policy_free(config);
    partitions_free(config);
    findings_free(&config->findings);
}

static void report_missing(struct reader *reader, const struct config *config,
                           enum config_file file, enum setting key)
{
    if (config->follows_name[file] && !config->documents[file].text)
        reader_report(reader, RULE_MISSING_FILE, config->settings.line[key],
                      "There is no file %s on this host, so OpenSM would run without it",
                      config->documents[file].path);
}

static void parse(struct config *config)
{
    forget(config);
    struct reader readers[CONFIG_FILES];
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        readers[file] = (struct reader){&config->documents[file], file};

    settings_parse(&readers[CONFIG_OPENSM], config);
    report_missing(&readers[CONFIG_OPENSM], config, CONFIG_POLICY, SETTING_POLICY_FILE);
    report_missing(&readers[CONFIG_OPENSM], config, CONFIG_PARTITIONS, SETTING_PARTITION_FILE);
    hidden_parse(&readers[CONFIG_POLICY], config, policy_parse, policy_free);
    hidden_parse(&readers[CONFIG_PARTITIONS], config, partitions_parse, partitions_free);

    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        reader_finish(&readers[file], &config->findings);
    config->revision++;
}

/* Where OpenSM would look for a file that the command line does not name; NULL for nowhere. */
static char *implied_path(struct config *config, const struct config_source *source,
                          enum config_file file)
{
    const struct settings *settings = &config->settings;
    const char *named = file == CONFIG_POLICY ? settings->policy_file : settings->partition_file;
    char *usual = path_in(USUAL_FOLDER, file);
    config->follows_name[file] = named && strcmp(named, usual) != 0;
    free(usual);
    if (config->follows_name[file])
        return xstrdup(named);

    bool switched_off = file == CONFIG_POLICY && !named && settings->line[SETTING_POLICY_FILE];
    const char *folder = getenv("IBQOS_OPENSM_DIR");
    if (source->no_defaults || switched_off)
        return NULL;
    return path_in(folder && *folder ? folder : USUAL_FOLDER, file);
}

static bool load(struct config *config, const struct config_source *source, enum config_file file,
                 struct error *error)
{
    struct document *document = &config->documents[file];
    const char *given = source->path[file];
    document->path = given ? xstrdup(given) : implied_path(config, source, file);
    if (document->path && !document_load(document, error))
        return false;
    return document->text || !given || fail(error, "%s: %s", given, strerror(ENOENT));
}

struct config *config_load(const struct config_source *source, struct error *error)
{
    struct config *config = xcalloc(1, sizeof *config);
    config->qos_forced = source->qos_forced;
    bool loaded = load(config, source, CONFIG_OPENSM, error);
    parse(config);
    if (!loaded || !load(config, source, CONFIG_POLICY, error) ||
        !load(config, source, CONFIG_PARTITIONS, error)) {
        config_free(config);
        return NULL;
    }
    parse(config);
    return config;
}

struct config *config_from_texts(const char *const texts[CONFIG_FILES])
{
    struct config *config = xcalloc(1, sizeof *config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const char *text = texts[file];
        document_set_text(&config->documents[file], text, text ? strlen(text) : 0);
        document_mark_stored(&config->documents[file]);
    }
    parse(config);
    return config;
}

struct config *config_copy(const struct config *config)
{
    struct config *copy = xcalloc(1, sizeof *copy);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        document_copy(&copy->documents[file], &config->documents[file]);
        copy->follows_name[file] = config->follows_name[file];
    }
    size_t count = copy->settled.count = copy->settled.capacity = config->settled.count;
    if (count)
        copy->settled.at = memcpy(xreallocarray(NULL, count, sizeof *copy->settled.at),
                                  config->settled.at, count * sizeof *copy->settled.at);
    copy->qos_forced = config->qos_forced;
    parse(copy);
    copy->revision = config->revision;
    return copy;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    forget(config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        document_free(&config->documents[file]);
    vec_free(&config->settled);
    free(config);
}

bool config_has_files(const struct config *config)
{
    bool any = false;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        any |= config->documents[file].text != NULL;
    return any;
}

bool config_is_dirty(const struct config *config)
{
    bool any = false;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        any |= document_is_dirty(&config->documents[file]);
    return any;
}

enum config_file config_changed_on_disk(const struct config *config)
{
    enum config_file file = 0;
    while (file < CONFIG_FILES && !document_changed_on_disk(&config->documents[file]))
        file++;
    return file;
}

const struct finding *config_first_error(const struct config *config, enum config_file file)
{
    vec_each (finding, &config->findings)
        if (finding->file == file && finding->severity == SEVERITY_ERROR)
            return finding;
    return NULL;
}

const struct finding *config_fatal_error(const struct config *config, enum config_file file)
{
    bool dropped[CONFIG_FILES] = {false, config->policy.dropped, config->partitions.failed_open};
    return dropped[file] ? config_first_error(config, file) : NULL;
}

const char *config_path(const struct config *config, enum config_file file)
{
    const char *path = file < CONFIG_FILES ? config->documents[file].path : NULL;
    return path ? path : config_file_name(file);
}

void config_edit(struct config *config, const struct edits *edits)
{
    if (!edits->count)
        return;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        document_edit(&config->documents[file], file, edits);
    parse(config);
}

void config_set_text(struct config *config, enum config_file file, const char *text, size_t length)
{
    document_set_text(&config->documents[file], text, length);
    parse(config);
}

void config_take_edits(struct config *config, struct config *copy)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        document_set_text(&config->documents[file], copy->documents[file].text,
                          copy->documents[file].length);
    parse(config);
    __typeof__(config->settled) old = config->settled;
    config->settled = copy->settled;
    copy->settled = old;
    config_free(copy);
}

void config_unsettle(struct config *config)
{
    if (config_is_dirty(config))
        vec_free(&config->settled);
}

void config_revert(struct config *config)
{
    config_unsettle(config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        document_revert(&config->documents[file]);
    parse(config);
}

bool config_reload(struct config *config, struct error *error)
{
    struct document fresh[CONFIG_FILES];
    bool loaded = true;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        document_copy(&fresh[file], &config->documents[file]);
        document_revert(&fresh[file]);
        if (loaded && document_changed_on_disk(&fresh[file]))
            loaded = document_load(&fresh[file], error);
    }
    if (loaded)
        config_unsettle(config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        document_free(loaded ? &config->documents[file] : &fresh[file]);
        if (loaded)
            config->documents[file] = fresh[file];
    }
    if (loaded)
        parse(config);
    return loaded;
}

static bool may_save(const struct document *document, enum config_file file, struct error *error)
{
    if (!document_is_dirty(document))
        return true;
    if (!document->path)
        return fail(error, "%s has no place on disk: name a folder, as in \"save DIR\"",
                    config_file_name(file));
    if (document_changed_on_disk(document))
        return fail(error,
                    "%s has changed on disk since it was read, so nothing was saved: "
                    "\"reload\" drops your edits, and \"save DIR\" writes them elsewhere",
                    document->path);
    return true;
}

bool config_save(struct config *config, struct error *error)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (!may_save(&config->documents[file], file, error))
            return false;
    config->revision++;
    /* opensm.conf goes last, since it is what switches the others on. */
    for (enum config_file file = CONFIG_FILES; file--;)
        if (document_is_dirty(&config->documents[file]) &&
            !document_save(&config->documents[file], error))
            return false;
    return true;
}

void config_place(struct config *config, const char *folder)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct document *document = &config->documents[file];
        if (document->path)
            continue;
        document->path = path_in(folder, file);
        free(document->stored);
        document->stored = NULL;
    }
}

void config_place_beside_settings(struct config *config, enum config_file file)
{
    struct document *document = &config->documents[file];
    const char *settings = config->documents[CONFIG_OPENSM].path;
    char *real = settings && !config->follows_name[file] ? realpath(settings, NULL) : NULL;
    char *path = real ? path_in(dirname(real), file) : NULL;
    free(real);
    if (!path || (document->path && !strcmp(path, document->path)) || !access(path, F_OK) ||
        path[strcspn(path, "#\n")]) {
        free(path);
        return;
    }
    free(document->path);
    document->path = path;
    config->follows_name[file] = true;

    struct edits edits = {0};
    config_edit_key(config, file == CONFIG_POLICY ? "qos_policy_file" : "partition_config_file",
                    path, &edits);
    config_edit(config, &edits);
    edits_free(&edits);
}

static bool export(const struct document *document, char *path, struct error *error)
{
    struct document there = {.path = path};
    bool written = document_load(&there, error);
    document_set_text(&there, document->text, document->length);
    written = written && (!document_is_dirty(&there) || document_save(&there, error));
    document_free(&there);
    return written;
}

bool config_export(const struct config *config, const char *folder, struct error *error)
{
    if (mkdir(folder, 0777) && errno != EEXIST)
        return fail(error, "cannot make the folder %s: %m", folder);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (config->documents[file].text &&
            !export(&config->documents[file], path_in(folder, file), error))
            return false;
    return true;
}
