#include "qos/config/side_files.h"
#include "reader.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static char *path_in(const char *folder, enum config_file file)
{
    return xasprintf("%s/%s", folder, config_file_name(file));
}

static char *copy_if_any(const char *text)
{
    return text ? xstrdup(text) : NULL;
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
    if (config->by_master >> file & 1 && !config->documents[file].text)
        reader_report(reader, RULE_MISSING_FILE, 0,
                      "OpenSM (process %d) was started with %s, but there is no such file",
                      config->master_pid, config->documents[file].path);
    else if (config->follows_name[file] && !config->documents[file].text)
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
    report_missing(&readers[CONFIG_OPENSM], config, CONFIG_OPENSM, SETTING_QOS);
    report_missing(&readers[CONFIG_OPENSM], config, CONFIG_POLICY, SETTING_POLICY_FILE);
    report_missing(&readers[CONFIG_OPENSM], config, CONFIG_PARTITIONS, SETTING_PARTITION_FILE);
    hidden_parse(&readers[CONFIG_POLICY], config, policy_parse, policy_free);
    hidden_parse(&readers[CONFIG_PARTITIONS], config, partitions_parse, partitions_free);

    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        reader_finish(&readers[file], &config->findings);
    config->revision++;
}

char *config_resolve(const struct config *config, const char *named)
{
    return *named != '/' && config->working_folder
               ? xasprintf("%s/%s", config->working_folder, named)
               : xstrdup(named);
}

/* With -F /dev/null, OpenSM has no file that could be judged or saved. */
static bool can_be_a_file(const char *path)
{
    struct stat status;
    return stat(path, &status) || S_ISREG(status.st_mode);
}

static bool is_in_folder(const char *path, const char *folder, enum config_file file)
{
    char *usual = path_in(folder, file);
    bool same = !strcmp(path, usual);
    free(usual);
    return same;
}

/* Where OpenSM would look for a file that our command line does not name; NULL for nowhere. */
static char *implied_path(struct config *config, const struct config_source *source,
                          enum config_file file)
{
    const struct settings *settings = &config->settings;
    const char *given = source->master.path[file];
    if (given && (can_be_a_file(given) || file != CONFIG_OPENSM)) {
        config->follows_name[file] = can_be_a_file(given);
        config->by_master |= config->follows_name[file] << file;
        return config->follows_name[file] ? xstrdup(given) : NULL;
    }
    const char *named = file == CONFIG_POLICY ? settings->policy_file : settings->partition_file;
    const char *folder = source->no_defaults ? NULL : config_default_folder(source);
    const char *stand_in = getenv("IBQOS_OPENSM_DIR");
    /* A template names the usual places, whether or not there is a file. */
    bool usual = named && is_in_folder(named, USUAL_FOLDER, file);
    if (named && !(usual && (!folder || (stand_in && *stand_in)))) {
        config->follows_name[file] =
            !usual && !(folder && folder != stand_in && is_in_folder(named, folder, file));
        return config_resolve(config, named);
    }
    bool switched_off = file == CONFIG_POLICY && !named && settings->line[SETTING_POLICY_FILE];
    return folder && !switched_off ? path_in(folder, file) : NULL;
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

static bool has_torus_file(const struct config_source *source, struct error *error)
{
    return !source->torus_file || !access(source->torus_file, F_OK) ||
           fail(error, "%s: %m", source->torus_file);
}

struct config *config_load(const struct config_source *source, struct error *error)
{
    struct config *config = xcalloc(1, sizeof *config);
    config->qos_forced = source->qos_forced || source->master.qos;
    config->master_pid = source->master.pid;
    config->forced_engine = copy_if_any(source->master.routing_engine);
    config->forced_torus_file =
        copy_if_any(source->torus_file ? source->torus_file : source->master.torus_file);
    config->torus_file_is_ours = source->torus_file;
    config->working_folder = copy_if_any(source->master.working_folder);
    config->default_folder = source->no_defaults ? NULL : xstrdup(config_default_folder(source));
    bool loaded = load(config, source, CONFIG_OPENSM, error);
    parse(config);
    if (!loaded || !load(config, source, CONFIG_POLICY, error) ||
        !load(config, source, CONFIG_PARTITIONS, error) || !has_torus_file(source, error)) {
        config_free(config);
        return NULL;
    }
    parse(config);
    config_read_side_files(config);
    return config;
}

struct config *config_from_texts(const char *const texts[CONFIG_FILES])
{
    struct config *config = xcalloc(1, sizeof *config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const char *text = texts[file];
        document_set_text(&config->documents[file], (struct slice){text, text ? strlen(text) : 0});
    }
    parse(config);
    return config;
}

static struct config *copy_texts(const struct config *config)
{
    struct config *copy = xcalloc(1, sizeof *copy);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        document_copy(&copy->documents[file], &config->documents[file]);
        copy->follows_name[file] = config->follows_name[file];
    }
    copy->qos_forced = config->qos_forced;
    copy->sides = side_files_share(config->sides);
    copy->master_pid = config->master_pid;
    copy->by_master = config->by_master;
    copy->forced_engine = copy_if_any(config->forced_engine);
    copy->forced_torus_file = copy_if_any(config->forced_torus_file);
    copy->torus_file_is_ours = config->torus_file_is_ours;
    copy->default_folder = copy_if_any(config->default_folder);
    copy->working_folder = copy_if_any(config->working_folder);
    return copy;
}

struct config *config_copy(const struct config *config)
{
    struct config *copy = copy_texts(config);
    parse(copy);
    return copy;
}

struct config *config_read_again(const struct config *config, struct error *error)
{
    struct config *fresh = copy_texts(config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct document *document = &fresh->documents[file];
        if (document_changed_on_disk(document) && !document_load(document, error)) {
            config_free(fresh);
            return NULL;
        }
    }
    parse(fresh);
    config_read_side_files(fresh);
    return fresh;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    forget(config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        document_free(&config->documents[file]);
    side_files_release(config->sides);
    free(config->forced_engine);
    free(config->forced_torus_file);
    free(config->default_folder);
    free(config->working_folder);
    free(config);
}

bool config_has_files(const struct config *config)
{
    bool any = false;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        any |= config->documents[file].text != NULL;
    return any;
}

const struct finding *config_first_error(const struct config *config, enum config_file file)
{
    vec_each (finding, &config->findings)
        if (finding->file == file && finding->severity == SEVERITY_ERROR)
            return finding;
    return NULL;
}

const struct finding *config_line_end_fault(const struct config *config, enum config_file file)
{
    vec_each (finding, &config->findings)
        if (finding->file == file && finding->rule == RULE_LINE_ENDS)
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

struct slice config_text(const struct config *config, enum config_file file)
{
    return document_text(&config->documents[file]);
}

unsigned config_differences(const struct config *a, const struct config *b)
{
    unsigned files = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        files |= !slice_equal(config_text(a, file), config_text(b, file)) << file;
    return files;
}

void config_set_text(struct config *config, enum config_file file, struct slice text)
{
    if (slice_equal(text, config_text(config, file)))
        return;
    document_set_text(&config->documents[file], text);
    parse(config);
}

void config_assign(struct config *config, const struct config *from, unsigned files)
{
    files &= config_differences(config, from);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (files >> file & 1)
            document_set_text(&config->documents[file], config_text(from, file));
    if (files)
        parse(config);
}

void config_assign_paths(struct config *config, const struct config *from)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const char *path = from->documents[file].path;
        free(config->documents[file].path);
        config->documents[file].path = copy_if_any(path);
        config->follows_name[file] = from->follows_name[file];
    }
}

bool config_merge(struct config *config, enum config_file file, struct slice from, struct slice to)
{
    struct slice merged;
    if (!slice_merge(config_text(config, file), from, to, &merged))
        return false;
    config_set_text(config, file, merged);
    free((char *)merged.at);
    return true;
}

void config_place(struct config *config, const char *folder)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (!config->documents[file].path)
            config->documents[file].path = path_in(folder, file);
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

    config_set_key(config, file == CONFIG_POLICY ? "qos_policy_file" : "partition_config_file",
                   path);
}
