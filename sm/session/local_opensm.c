#include "sm/session/local_opensm.h"

#include "qos/base/file.h"
#include "sm/mad/umad.h"
#include "sm/push/identity.h"

#include <ctype.h>
#include <dirent.h>
#include <glob.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define ISSM "/dev/infiniband/issm"

/* ---- Processes ---- */

static struct label proc_path(pid_t pid, const char *name)
{
    return label_printf("/proc/%d/%s", pid, name);
}

/* NULL if it cannot be read; to be freed. */
static char *proc_read(pid_t pid, const char *name, size_t *length)
{
    return file_read(proc_path(pid, name).text, FILE_SIZE_LIMIT, length, &(struct error){""});
}

/* Empty if it cannot be read. */
static struct label proc_first_line(struct label path)
{
    size_t length;
    struct error error;
    char *text = file_read(path.text, FILE_SIZE_LIMIT, &length, &error);
    struct label line = label_printf("%.*s", text ? (int)strcspn(text, "\n") : 0, text ? text : "");
    free(text);
    return line;
}

bool process_is_opensm(pid_t pid)
{
    return !strcmp(proc_first_line(proc_path(pid, "comm")).text, "opensm");
}

static const char *variable(const char *environment, size_t length, const char *name)
{
    size_t name_length = strlen(name);
    for (const char *at = environment; at < environment + length; at += strlen(at) + 1)
        if (!strncmp(at, name, name_length) && at[name_length] == '=')
            return at + name_length + 1;
    return NULL;
}

bool process_is_in_realm(pid_t pid, const char *realm)
{
    size_t length;
    char *environment = proc_read(pid, "environ", &length);
    bool same = environment && length &&
                !strcmp(realm, identity_realm(variable(environment, length, "LD_PRELOAD"),
                                              variable(environment, length, "IBSIM_SOCKNAME"))
                                   .text);
    free(environment);
    return same;
}

/* Under ibsim every client is a process of this host, and SIM_HOST says whose it plays. */
static bool shares_sim_host(pid_t pid)
{
    size_t length;
    char *environment = proc_read(pid, "environ", &length);
    const char *theirs = environment ? variable(environment, length, "SIM_HOST") : NULL;
    const char *ours = getenv("SIM_HOST");
    bool same = !strcmp(theirs ? theirs : "", ours ? ours : "");
    free(environment);
    return same;
}

/* The GUID of the port behind a device such as issm0, or 0. */
static uint64_t issm_guid(const char *device)
{
    struct label adapter =
        proc_first_line(label_printf("/sys/class/infiniband_mad/%s/ibdev", device));
    struct label port = proc_first_line(label_printf("/sys/class/infiniband_mad/%s/port", device));
    struct label gid = proc_first_line(
        label_printf("/sys/class/infiniband/%s/ports/%s/gids/0", adapter.text, port.text));
    uint64_t guid = 0; /* the prefix is shifted out */
    for (const char *at = gid.text; isxdigit((unsigned char)*at); at += *at == ':') {
        char *end;
        guid = guid << 16 | strtoul(at, &end, 16);
        at = end;
    }
    return guid;
}

uint64_t process_managed_port(pid_t pid, uint64_t wanted)
{
    glob_t links;
    uint64_t guid = 0;
    glob(proc_path(pid, "fd/*").text, GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc && (!guid || guid != wanted); i++) {
        char target[PATH_MAX] = "";
        if (readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
            !strncmp(target, ISSM, strlen(ISSM)))
            guid = issm_guid(strrchr(target, '/') + 1);
    }
    globfree(&links);
    return guid;
}

/* ---- Which is the master ---- */

typedef VEC(pid_t) pid_list;

/* Anyone can name a program opensm, so another user's does not say which files we write. */
static bool is_candidate(pid_t pid, const char *realm)
{
    struct stat status;
    if (!process_is_opensm(pid) || stat(proc_path(pid, "").text, &status))
        return false;
    bool trusted = !status.st_uid || status.st_uid == geteuid();
    if (strcmp(realm, identity_realm(NULL, NULL).text) != 0)
        return trusted && process_is_in_realm(pid, realm);
    return process_managed_port(pid, 0) ||
           (!status.st_uid && access(proc_path(pid, "fd").text, R_OK));
}

static pid_list list_candidates(const char *realm)
{
    pid_list pids = {0};
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && is_candidate(pid, realm))
            *vec_add(&pids) = pid;
    }
    if (processes)
        closedir(processes);
    return pids;
}

/* A port of the adapter that has the master's LID and knows the same master, or 0. */
static uint64_t master_port_of(const char *name, const umad_port_t *ours)
{
    umad_ca_t ca;
    uint64_t guid = 0;
    if (umad_get_ca(name, &ca) < 0)
        return 0;
    for (int number = 0; number < UMAD_CA_MAX_PORTS && number <= ca.numports; number++) {
        const umad_port_t *port = ca.ports[number];
        if (port && port->base_lid == ours->sm_lid && port->sm_lid == ours->sm_lid &&
            port->gid_prefix == ours->gid_prefix && port->base_lid != ours->base_lid)
            guid = be64toh(port->port_guid);
    }
    umad_release_ca(&ca);
    return guid;
}

/* The GUID of the master's port if that is one of this host's, by what the kernel says; else 0. */
static uint64_t find_master_port(const struct session_options *options)
{
    struct local_port chosen = {.number = options->ca_port};
    umad_port_t ours;
    snprintf(chosen.ca, sizeof chosen.ca, "%s", options->ca ? options->ca : "");
    if (!local_port_choose(&chosen, &(struct error){""}) ||
        umad_get_port(chosen.ca, chosen.number, &ours) < 0)
        return 0;
    /* With no master yet, one that is starting on our port will be it. */
    uint64_t guid = !ours.sm_lid || ours.sm_lid == ours.base_lid ? be64toh(ours.port_guid) : 0;
    struct umad_device_node *devices = umad_get_ca_device_list();
    for (const struct umad_device_node *device = devices; device && !guid; device = device->next)
        guid = master_port_of(device->ca_name, &ours);
    umad_free_ca_device_list(devices);
    umad_release_port(&ours);
    return guid;
}

static struct master_source read_command_line(pid_t pid)
{
    struct master_source source = {pid};
    size_t length;
    char *arguments = proc_read(pid, "cmdline", &length);
    if (arguments)
        opensm_read_arguments(arguments, length, &source);
    free(arguments);
    return source;
}

/* Without root we cannot see which port it holds, and only its -g tells. */
static bool may_manage(pid_t pid, uint64_t guid)
{
    uint64_t held = process_managed_port(pid, guid);
    struct master_source source = read_command_line(pid);
    held = held ? held : source.guid;
    master_source_free(&source);
    return !held || held == guid;
}

static pid_t pick_master(const struct session_options *options, struct error *doubt)
{
    struct label realm = identity_realm(getenv("LD_PRELOAD"), getenv("IBSIM_SOCKNAME"));
    bool hardware = !strcmp(realm.text, identity_realm(NULL, NULL).text);
    pid_list pids = list_candidates(realm.text);
    uint64_t guid = pids.count ? find_master_port(options) : 0;
    pid_t found = 0, named = 0;
    size_t count = 0;
    vec_each (pid, &pids) {
        if (!guid ||
            !(hardware ? may_manage(*pid, guid) : pids.count == 1 || shares_sim_host(*pid)))
            continue;
        named = *pid == options->opensm_pid ? *pid : named;
        found = *pid;
        count++;
    }
    vec_free(&pids);
    if (count > 1 && !named)
        error_set(doubt,
                  "%zu OpenSMs run here, and any may be the master (--opensm-pid says which)",
                  count);
    return count > 1 ? named : found;
}

/* ---- Its files ---- */

/* The folder of its default files is built into the program. */
static const char *built_in_folder(pid_t pid)
{
    size_t length;
    char *program = proc_read(pid, "exe", &length);
    const char *found = NULL;
    for (const char *const *folder = config_folders; program && *folder && !found; folder++) {
        struct label path = label_printf("%s/%s", *folder, config_file_name(CONFIG_OPENSM));
        found = memmem(program, length, path.text, strlen(path.text) + 1) ? *folder : NULL;
    }
    free(program);
    return found;
}

/* In a container it may mean another file by the same path. */
static bool sees_same_file(pid_t pid, const char *path)
{
    struct stat theirs, ours;
    char *inside = xasprintf("/proc/%d/root%s", pid, path);
    bool same = stat(inside, &theirs) || (!stat(path, &ours) && ours.st_dev == theirs.st_dev &&
                                          ours.st_ino == theirs.st_ino);
    free(inside);
    return same;
}

static bool place_files(struct master_source *source, struct error *doubt)
{
    char folder[PATH_MAX] = "";
    if (readlink(proc_path(source->pid, "cwd").text, folder, sizeof folder - 1) > 0)
        source->working_folder = xstrdup(folder);
    source->folder = built_in_folder(source->pid);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        char *given = source->path[file];
        if (!given)
            continue;
        if (*given != '/' && !*folder)
            return fail(doubt, "OpenSM (process %d) reads %s in a folder that we may not see",
                        source->pid, given);
        source->path[file] = *given == '/' ? xstrdup(given) : xasprintf("%s/%s", folder, given);
        free(given);
        if (!sees_same_file(source->pid, source->path[file]))
            return fail(doubt, "OpenSM (process %d) runs in a container, and its %s is not ours",
                        source->pid, source->path[file]);
    }
    return true;
}

struct master_source opensm_find_master(const struct session_options *options, struct error *doubt)
{
    *doubt->text = '\0';
    pid_t pid = pick_master(options, doubt);
    struct master_source source = pid ? read_command_line(pid) : (struct master_source){0};
    if (pid && !place_files(&source, doubt))
        master_source_free(&source);
    return source;
}

void master_source_free(struct master_source *source)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        free(source->path[file]);
    free(source->working_folder);
    free(source->routing_engine);
    free(source->torus_file);
    *source = (struct master_source){0};
}
