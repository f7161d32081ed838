#include "support/subnet_rig.h"

#include "sm/mad/wire.h"

#include <unistd.h>

enum {
    ANSWER_TIMEOUT_MS = 60000
};

static uint8_t *last_answer;
static VEC(char *) paths;

__attribute__((destructor)) static void clean_up(void)
{
    vec_each (path, &paths)
        free(*path);
    vec_free(&paths);
    free(last_answer);
}

struct subnet_rig subnet_rig_make(char *net, struct subnet_files files)
{
    const char *texts[CONFIG_FILES] = {files.opensm, files.policy, files.partitions};
    struct error error;
    struct subnet_rig rig = {.sim = sim_from_text(net, "test", &error), .folder = rig_folder()};
    free(net);
    if (!rig.sim)
        fail_msg("%s", error.text);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (texts[file])
            rig_file(rig.folder, config_file_name(file), texts[file]);
    return rig;
}

struct session_options subnet_rig_options(const struct subnet_rig *rig)
{
    struct session_options options = {
        .sim = rig->sim, .master = true, .stepped_clock = true, .state_dir = rig->folder};
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        char *path = *vec_add(&paths) = xasprintf("%s/%s", rig->folder, config_file_name(file));
        options.files.path[file] = access(path, F_OK) ? NULL : path;
    }
    return options;
}

void subnet_rig_start(struct subnet_rig *rig)
{
    rig->session = rig_open(subnet_rig_options(rig));
}

struct subnet_rig subnet_rig_open(char *net, struct subnet_files files)
{
    struct subnet_rig rig = subnet_rig_make(net, files);
    struct error error;
    subnet_rig_start(&rig);
    if (!master_is_healthy(rig.session->master, &error))
        fail_msg("%s", error.text);
    return rig;
}

void subnet_rig_stop(struct subnet_rig *rig)
{
    if (rig->session)
        session_close(rig->session);
    rig->session = NULL;
}

void subnet_rig_close(struct subnet_rig *rig)
{
    subnet_rig_stop(rig);
    sim_close(rig->sim);
}

struct sim_port *subnet_rig_port(const struct subnet_rig *rig, const char *name)
{
    struct sim_port *port = sim_port_named(rig->sim, name);
    if (!port)
        fail_msg("no port %s", name);
    return port;
}

struct sim_port_state subnet_rig_peek(const struct subnet_rig *rig, const char *name)
{
    return sim_peek(rig->sim, subnet_rig_port(rig, name));
}

bool subnet_rig_apply(struct subnet_rig *rig, enum config_file file, const char *text,
                      struct error *error)
{
    struct session *session = rig->session;
    session_begin_writing(session);
    struct config *config = config_copy(workspace_applied(session->workspace));
    config_set_text(config, file, (struct slice){text, strlen(text)});
    bool applied = master_accepts(session->master, config, error);
    if (applied)
        workspace_mark_applied(session->workspace, config, false);
    applied = applied && master_follow_files(session->master, false, error);
    session_end_writing(session);
    config_free(config);
    return applied;
}

static unsigned read_route(void *sim, const struct node *node, unsigned lid)
{
    return sim_peek_route(sim, sim_port_of(sim, node->ports), lid);
}

struct route_audit subnet_rig_audit(const struct subnet_rig *rig)
{
    return route_audit(rig->session->fabric, read_route, rig->sim);
}

void subnet_rig_pause(struct subnet_rig *rig, double deadline, const char *condition)
{
    if (monotonic_seconds() > deadline)
        fail_msg("gave up waiting for: %s", condition);
    lock_wait(&rig->session->lock, &rig->session->writer_done, 0.005);
}

void sa_question_encode(const struct sa_question *question, uint8_t mad[MAD_BYTES])
{
    static uint32_t serial;
    struct umad_sa_packet packet = {.mad_hdr = {.base_version = UMAD_BASE_VERSION,
                                                .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                                .class_version = UMAD_SA_CLASS_VERSION,
                                                .method = question->method,
                                                .tid = htobe64(++serial),
                                                .attr_id = htobe16(question->attribute),
                                                .attr_mod = htobe32(question->modifier)},
                                    .comp_mask = htobe64(question->mask)};
    uint64_t key = htobe64(question->key);
    memcpy(packet.sm_key, &key, sizeof key);
    if (question->record)
        memcpy(packet.data, question->record, question->record_bytes);
    memcpy(mad, &packet, MAD_BYTES);
}

struct sa_reply subnet_rig_send(struct subnet_rig *rig, const char *host, const uint8_t *mad)
{
    struct sa_reply reply = {0};
    struct sim_port *port = subnet_rig_port(rig, host);
    free(last_answer);
    lock_release(&rig->session->lock);
    last_answer = sim_ask_sm(rig->sim, port, mad, ANSWER_TIMEOUT_MS, &reply.length);
    lock_take(&rig->session->lock);
    assert_non_null(last_answer);
    reply.mad = last_answer;
    reply.records = last_answer + IB_SA_DATA_OFFS;
    reply.status = wire_field(last_answer, IB_MAD_STATUS_F);
    return reply;
}

struct sa_reply subnet_rig_ask(struct subnet_rig *rig, const char *host,
                               struct sa_question question)
{
    uint8_t mad[MAD_BYTES];
    sa_question_encode(&question, mad);
    struct sa_reply reply = subnet_rig_send(rig, host, mad);
    size_t stride = wire_field(reply.mad, IB_SA_ATTROFFS_F) * 8;
    bool is_table =
        question.method == UMAD_SA_METHOD_GET_TABLE || question.method == UMAD_SA_METHOD_GET_MULTI;
    if (!reply.status)
        reply.count = is_table && stride ? (reply.length - IB_SA_DATA_OFFS) / stride : 1;
    return reply;
}

void subnet_rig_gid(const struct subnet_rig *rig, const char *host, uint8_t gid[16])
{
    struct sim_port_state state = subnet_rig_peek(rig, host);
    uint64_t parts[] = {htobe64(state.gid_prefix), htobe64(state.guid)};
    memcpy(gid, parts, sizeof parts);
}
