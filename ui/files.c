/* Telling which files a command goes by. */
#include "ui/files.h"

#include "qos/config/side_files.h"

#include <unistd.h>

static json_t *json_file(const char *role, const char *path, const char *state)
{
    char *safe = xstrdup(path);
    text_sanitize(safe);
    json_t *file = json_pack("{ss ss ss}", "path", safe, "state", state, "role", role);
    free(safe);
    return file;
}

json_t *json_files(const struct config *config)
{
    json_t *files = json_array();
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct document *document = &config->documents[file];
        if (document->path)
            json_array_append_new(files, json_file(config_file_name(file), document->path,
                                                   document->text ? "read" : "absent"));
    }
    for (enum side_file file = 0; file < SIDE_FILES; file++) {
        const struct side_document *side = config_side_file(config, file);
        if (side)
            json_array_append_new(files,
                                  json_file(settings_name(side_file_key(file)), side->document.path,
                                            side->failure         ? "unreadable"
                                            : side->document.text ? "read"
                                                                  : "absent"));
    }
    return files;
}

void files_print(FILE *out, const char *prefix, const struct session *session)
{
    const struct config *config = workspace_saved(session->workspace);
    json_t *files = json_files(config), *file;
    size_t i;
    if (config->master_pid)
        fprintf(out, "%sgoing by the command line of OpenSM (process %d)%s\n", prefix,
                config->master_pid, config->qos_forced ? ", with -Q" : "");
    json_array_foreach (files, i, file)
        fprintf(out, "%s%-6s  %s\n", prefix, json_string_value(json_object_get(file, "state")),
                json_string_value(json_object_get(file, "path")));
    json_decref(files);
}

/* OpenSM does not look beside its opensm.conf, but whoever checks a repository's copy expects it.
 */
static void tell_of_neighbour(const struct config *config, enum config_file file,
                              struct error *verdict)
{
    const char *settings = config->documents[CONFIG_OPENSM].path;
    if (!settings || config->documents[file].text)
        return;
    char *path =
        xasprintf("%.*s%s", (int)(basename(settings) - settings), settings, config_file_name(file));
    if (!access(path, F_OK))
        error_set(verdict, "%s; %s was not read: name it with %s", verdict->text, path,
                  file == CONFIG_POLICY ? "-Y" : "--partitions");
    free(path);
}

void files_tell_sources(const struct config *config, struct error *verdict)
{
    static const enum setting keys[] = {
        [CONFIG_POLICY] = SETTING_POLICY_FILE, [CONFIG_PARTITIONS] = SETTING_PARTITION_FILE};
    if (config->master_pid)
        error_set(verdict, "%s; by the files of OpenSM (process %d), which -v lists", verdict->text,
                  config->master_pid);
    /* A template names both in their usual places, so there it is no finding. */
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        const struct document *document = &config->documents[file];
        if (document->path && !document->text && !config->follows_name[file] &&
            config->settings.line[keys[file]])
            error_set(verdict, "%s; %s is absent", verdict->text, document->path);
        tell_of_neighbour(config, file, verdict);
    }
}
