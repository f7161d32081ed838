/* Whether the master will read what a save has written. */
#include "sm/session/files.h"

#include "sm/master.h"
#include "sm/session/local_opensm.h"

#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static const char *named_place(const struct config *config, enum config_file file)
{
    const char *named = file == CONFIG_POLICY       ? config->settings.policy_file
                        : file == CONFIG_PARTITIONS ? config->settings.partition_file
                                                    : NULL;
    return named ? named : "";
}

static void compare_with_master(const struct master_source *master, const struct config *old,
                                const struct config *new, unsigned files, struct error *warning)
{
    static const char *const options[CONFIG_FILES] = {"-F", "-Y", "-P"};
    struct config *theirs =
        config_load(&(struct config_source){.master = *master}, &(struct error){""});
    for (enum config_file file = 0; theirs && file < CONFIG_FILES && !*warning->text; file++) {
        const char *ours = new->documents[file].path, *read = theirs->documents[file].path;
        if (file == CONFIG_OPENSM && master->path[file])
            read = master->path[file];
        if (files >> file & 1 && !is_same_file(ours, read))
            error_set(warning,
                      "the running OpenSM (process %d) will not read %s: it reads %s; copy it "
                      "there, or restart OpenSM with %s",
                      master->pid, ours, read ? read : "no such file", options[file]);
        else if (files & (1U << CONFIG_OPENSM) && !master->path[file] && files >> file & 1 &&
                 strcmp(named_place(old, file), named_place(new, file)) != 0)
            error_set(warning,
                      "the running OpenSM (process %d) will not read %s until it is restarted",
                      master->pid, ours);
    }
    config_free(theirs);
}

/* The master's port, if the fabric shows it on another node. */
static const struct port *remote_master(const struct session *session)
{
    const struct port *local = session->fabric ? session->fabric->local : NULL;
    const struct port *master =
        local && local->sm_lid ? fabric_port_by_lid(session->fabric, local->sm_lid) : NULL;
    return master && master->node != local->node && master->capabilities & CAP_IS_SM ? master
                                                                                     : NULL;
}

void session_check_readers(struct session *session, const struct config *old,
                           const struct config *new, unsigned files, struct error *warning)
{
    *warning->text = '\0';
    if (!files || session->sim || session->options.replay || master_is_active(session->master))
        return;
    struct error doubt;
    lock_release(&session->lock);
    struct master_source master = opensm_find_master(&session->options, &doubt);
    if (master.pid)
        compare_with_master(&master, old, new, files, warning);
    lock_take(&session->lock);
    const struct port *remote = master.pid ? NULL : remote_master(session);
    if (*doubt.text)
        error_set(warning, "the master may not read this: %s", doubt.text);
    else if (remote)
        error_set(warning,
                  "the master SM is on %s, and will not read this host's files unless they are "
                  "shared or copied there",
                  port_name(remote).text);
    else if (!*warning->text && files >> CONFIG_PARTITIONS & 1 &&
             !strcmp(config_path(new, CONFIG_PARTITIONS), UFM_FOLDER "/partitions.conf"))
        error_set(warning,
                  "UFM writes partitions.conf anew: make the edit in partitions.conf.user_ext too");
    text_sanitize(warning->text);
    master_source_free(&master);
}
