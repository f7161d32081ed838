#include "qos/config/side_files.h"

#include "reader.h"

#include <ctype.h>
#include <stdatomic.h>
#include <unistd.h>

#define USUAL_TORUS_FILE USUAL_FOLDER "/" TORUS_FILE_NAME

/* Never changed once read, so that the many copies of a config can share them. */
struct side_files {
    atomic_uint users;
    struct side_document files[SIDE_FILES];
    struct map names; /* by node GUID */
    unsigned bad_name_line;
    struct enhanced_policy enhanced;
    struct torus_config torus;
};

static const char *named_by(const struct config *config, enum side_file file)
{
    const struct settings *settings = &config->settings;
    if (file == SIDE_TORUS)
        return settings->torus_file ? settings->torus_file : USUAL_TORUS_FILE;
    return file == SIDE_NAME_MAP ? settings->name_map_file : settings->enhanced_policy_file;
}

/* NULL if opensm.conf has no place. */
static char *beside_settings(const struct config *config, const char *name)
{
    const char *path = config->documents[CONFIG_OPENSM].path;
    return path ? xasprintf("%.*s%s", (int)(basename(path) - path), path, name) : NULL;
}

/* A simulated fabric has no OpenSM whose folders could be meant, so there the file may lie beside
 * opensm.conf. A template names the usual place, which is no choice of anyone's. */
static char *torus_path(const struct config *config)
{
    const char *named = named_by(config, SIDE_TORUS), *stand_in = getenv("IBQOS_OPENSM_DIR");
    bool usual = !strcmp(named, USUAL_TORUS_FILE);
    if (config->torus_file_is_ours)
        return xstrdup(named);
    if (usual && !config->default_folder)
        return beside_settings(config, TORUS_FILE_NAME);
    if (usual && (!config->settings.torus_file || (stand_in && *stand_in)))
        return xasprintf("%s/" TORUS_FILE_NAME, config->default_folder);
    if (*named != '/' && !config->default_folder && !config->working_folder && access(named, F_OK))
        return beside_settings(config, named);
    return config_resolve(config, named);
}

enum setting side_file_key(enum side_file file)
{
    static const enum setting keys[SIDE_FILES] = {SETTING_NAME_MAP, SETTING_ENHANCED_POLICY_FILE,
                                                  SETTING_TORUS_CONFIG};
    return keys[file];
}

/* As OpenSM reads it: the name is the first run of anything but quotes and #, and the first line
 * for a GUID counts. False for a line that does not start with a number. */
static bool read_name(const char *line, struct map *names)
{
    while (isspace((unsigned char)*line))
        line++;
    if (!*line || *line == '#')
        return true;
    char *name;
    uint64_t guid = strtoull(line, &name, 0);
    if (name == line || (*name && *name != '#' && !isspace((unsigned char)*name)))
        return false;
    while (isspace((unsigned char)*name))
        name++;
    name += strspn(name, "\"#");
    if (*name && !map_get(names, guid))
        map_put(names, guid, xstrndup(name, strcspn(name, "\"#")));
    return true;
}

static void read_names(struct side_files *sides)
{
    const struct document *document = &sides->files[SIDE_NAME_MAP].document;
    for (unsigned line = 1; line <= document_line_count(document) && !sides->bad_name_line;
         line++) {
        struct slice text = document_line(document, line);
        char *copy = xstrndup(text.at, text.length);
        sides->bad_name_line = read_name(copy, &sides->names) ? 0 : line;
        free(copy);
    }
    if (sides->bad_name_line)
        map_clear(&sides->names, free);
}

/* The torus's file is read under any engine, so that an edit of routing_engine finds it there. */
void config_read_side_files(struct config *config)
{
    struct side_files *sides = xcalloc(1, sizeof *sides);
    atomic_init(&sides->users, 1);
    for (enum side_file file = 0; file < SIDE_FILES; file++) {
        struct side_document *side = &sides->files[file];
        const char *named = named_by(config, file);
        struct error error;
        if (named)
            side->document.path =
                file == SIDE_TORUS ? torus_path(config) : config_resolve(config, named);
        if (!side->document.path)
            continue;
        side->named = xstrdup(named);
        if (!document_load(&side->document, &error))
            side->failure = xstrdup(error.text);
    }
    read_names(sides);
    enhanced_parse(&sides->files[SIDE_ENHANCED_POLICY].document, &sides->enhanced);
    torus_config_parse(&sides->files[SIDE_TORUS].document, &sides->torus);
    side_files_release(config->sides);
    config->sides = sides;
}

struct side_files *side_files_share(struct side_files *sides)
{
    if (sides)
        atomic_fetch_add(&sides->users, 1);
    return sides;
}

void side_files_release(struct side_files *sides)
{
    if (!sides || atomic_fetch_sub(&sides->users, 1) > 1)
        return;
    for (enum side_file file = 0; file < SIDE_FILES; file++) {
        free(sides->files[file].named);
        free(sides->files[file].failure);
        document_free(&sides->files[file].document);
    }
    map_clear(&sides->names, free);
    enhanced_free(&sides->enhanced);
    torus_config_free(&sides->torus);
    free(sides);
}

void config_assign_side_files(struct config *config, const struct config *from)
{
    if (config->sides == from->sides)
        return;
    side_files_release(config->sides);
    config->sides = side_files_share(from->sides);
    config->revision++;
}

const struct side_document *config_side_file(const struct config *config, enum side_file file)
{
    const struct side_document *side = config->sides ? &config->sides->files[file] : NULL;
    const char *named = named_by(config, file);
    if (file == SIDE_TORUS && !settings_list_torus(&config->settings))
        return NULL;
    return side && side->named && named && !strcmp(named, side->named) ? side : NULL;
}

const char *config_node_name(const struct config *config, const struct node *node)
{
    const char *name =
        config_side_file(config, SIDE_NAME_MAP) ? map_get(&config->sides->names, node->guid) : NULL;
    return name ? name : node->description;
}

unsigned config_name_map_fault(const struct config *config)
{
    return config_side_file(config, SIDE_NAME_MAP) ? config->sides->bad_name_line : 0;
}

const struct enhanced_policy *config_enhanced_policy(const struct config *config)
{
    const struct side_document *side = config_side_file(config, SIDE_ENHANCED_POLICY);
    return side && side->document.text ? &config->sides->enhanced : NULL;
}

const struct enhanced_policy *config_rate_limits(const struct config *config)
{
    return config->settings.qos ? config_enhanced_policy(config) : NULL;
}

const struct document *config_torus_document(const struct config *config)
{
    const struct side_document *side = config_side_file(config, SIDE_TORUS);
    return side && side->document.text ? &side->document : NULL;
}

const struct torus_config *config_torus(const struct config *config)
{
    return config_torus_document(config) ? &config->sides->torus : NULL;
}

const char *config_torus_copy_name(const struct config *config)
{
    const char *named = named_by(config, SIDE_TORUS);
    return strchr(named, '/') || config->forced_torus_file ? TORUS_FILE_NAME : named;
}

const struct torus_config *config_routed_torus(const struct config *config)
{
    const struct torus_config *file = config_torus(config);
    return file && !file->refused && config->settings.routing == ROUTING_TORUS ? file : NULL;
}
