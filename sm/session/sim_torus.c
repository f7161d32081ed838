/* The other SM is only a presence, so the embedded master does its work once, in a session of its
 * own and by files made from the line. */
#include "sim_torus.h"

#include "qos/config/side_files.h"
#include "sm/master.h"
#include "sm/sim.h"

static bool sweep_once(struct sim *sim, const struct state *folder, struct error *doubt,
                       struct error *error)
{
    char *path = xasprintf("%s/%s", state_path(folder), config_file_name(CONFIG_OPENSM));
    struct session_options options = {
        .sim = sim, .master = true, .once = true, .files.path[CONFIG_OPENSM] = path};
    struct session *own = session_open(&options, error);
    bool swept = own && session_attach(own, error);
    for (size_t i = 0; swept && i < own->log_count && i < LOG_ENTRIES; i++)
        if (own->log[i].severity >= SEVERITY_WARNING)
            error_set(doubt, "%s", own->log[i].text);
    if (own)
        session_close(own);
    free(path);
    return swept;
}

bool session_route_sim_torus(struct session *session, struct error *error)
{
    struct sim_torus_files files;
    struct error doubt = {""};
    if (!sim_lend_torus(session->sim, &files))
        return true;
    lock_release(&session->lock);
    struct state *folder = state_open_scratch(error);
    bool routed = folder &&
                  state_replace(folder, config_file_name(CONFIG_OPENSM), files.settings,
                                strlen(files.settings), error) &&
                  state_replace(folder, TORUS_FILE_NAME, files.torus, strlen(files.torus), error) &&
                  sweep_once(session->sim, folder, &doubt, error);
    state_close(folder);
    sim_return_torus(session->sim);
    lock_take(&session->lock);
    free(files.settings);
    free(files.torus);
    if (*doubt.text)
        session_log(session, SEVERITY_WARNING, "the torus line: %s", doubt.text);
    return routed;
}
