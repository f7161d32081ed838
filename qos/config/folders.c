/* Where systems keep OpenSM's files. */
#include "reader.h"

#include <unistd.h>

const char *const config_folders[] = {USUAL_FOLDER, "/etc/rdma", UFM_FOLDER, NULL};

static bool has_file(const char *folder, enum config_file file)
{
    char *path = xasprintf("%s/%s", folder, config_file_name(file));
    bool there = !access(path, F_OK);
    free(path);
    return there;
}

const char *config_pick_folder(const char *const *folders, const char *settings_path)
{
    for (const char *const *folder = folders; settings_path && *folder; folder++)
        if (!strncmp(settings_path, *folder, strlen(*folder)) &&
            settings_path[strlen(*folder)] == '/')
            return *folder;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        for (const char *const *folder = folders; *folder; folder++)
            if (has_file(*folder, file))
                return *folder;
    return NULL;
}

const char *config_default_folder(const struct config_source *source)
{
    const char *folder = getenv("IBQOS_OPENSM_DIR");
    if (folder && *folder)
        return folder;
    folder = source->master.folder;
    if (!folder)
        folder = config_pick_folder(config_folders, source->path[CONFIG_OPENSM]);
    /* Every system with rdma-core has /etc/rdma, so that it exists says nothing. */
    return folder ? folder : access("/etc/redhat-release", F_OK) ? USUAL_FOLDER : "/etc/rdma";
}
