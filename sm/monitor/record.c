/* Writing a recording. The model goes in piece by piece, ahead of what refers to it, and again
 * whenever it has changed. */
#include "recording.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

const char *const recording_slot_keys[SLOT_VL_TRANSMIT] = {
    [SLOT_TRANSMIT] = "transmit", [SLOT_RECEIVE] = "receive", [SLOT_WAIT] = "wait",
    [SLOT_DISCARDS] = "discards", [SLOT_ERRORS] = "errors",
};

const char *const recording_event_types[EVENT_RUN + 1] = {
    [EVENT_MARK] = "mark",
    [EVENT_PUSH] = "push",
    [EVENT_RUN] = "run",
};

/* Hashes of the last records written of a port, and of the node whose first port it is. */
struct written {
    uint64_t node, port, tables;
    uint64_t live_revision; /* at which the tables were last looked at, plus one */
};

struct lines {
    char **at;
    size_t count, capacity;
};

struct recorder {
    struct session *session;
    char *path;
    FILE *file;                  /* NULL after a failure */
    VEC(struct written) written; /* by port index */
    uint64_t topology_revision;  /* the one that was written, plus one */
    struct lines pending;        /* until the next flush */
    bool flushing;
};

static json_t *guid_value(uint64_t guid)
{
    return json_sprintf("0x%016" PRIx64, guid);
}

static json_t *rounded(double value, double per_unit)
{
    double number = round(value * per_unit) / per_unit;
    bool whole = number == floor(number) && fabs(number) < 1e15;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *port_reference(const struct port *port)
{
    if (!port)
        return json_null();
    return json_pack("{so si}", "guid", guid_value(port->node->guid), "port", port->number);
}

/* Releases `fields`. */
static void write_record(struct recorder *recorder, const char *type, double time, json_t *fields)
{
    json_t *record = json_pack("{ss so}", "type", type, "time", rounded(time, 1e6));
    json_object_update_new(record, fields);
    char *line = json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16));
    if (recorder->file)
        *vec_add(&recorder->pending) = line;
    else
        free(line);
    json_decref(record);
}

static void write_if_changed(struct recorder *recorder, const char *type, json_t *fields,
                             uint64_t *last_hash)
{
    char *text = json_dumps(fields, JSON_COMPACT);
    uint64_t hash = hash_bytes(text, strlen(text));
    free(text);
    if (hash == *last_hash) {
        json_decref(fields);
        return;
    }
    *last_hash = hash;
    write_record(recorder, type, session_now(recorder->session), fields);
}

static json_t *node_fields(const struct node *node)
{
    return json_pack("{so ss si si sb sb si si}", "guid", guid_value(node->guid), "name",
                     node->name, "node_type", node->type, "ports", node->port_count, "present",
                     node->present, "enhanced_port0", node->sw.enhanced_port0, "vendor",
                     node->vendor_id, "device", node->device_id);
}

static json_t *port_fields(const struct port *port)
{
    json_t *fields = port_reference(port);
    json_object_update_new(
        fields, json_pack("{so so sb si si sI si si si ss si si si si si si}", "peer",
                          port_reference(port->peer), "port_guid", guid_value(port->guid), "known",
                          port->known, "lid", port->lid, "lmc", port->lmc, "capabilities",
                          (json_int_t)port->capabilities, "state", port->state, "physical_state",
                          port->physical_state, "lanes", port->rate.lanes, "speed",
                          link_speed_name(port->rate.speed), "mtu", port->mtu, "mtu_cap",
                          port->mtu_cap, "vls", port->vls, "vl_cap", port->vl_cap, "low_cap",
                          port->low_cap, "high_cap", port->high_cap));
    return fields;
}

static void write_topology(struct recorder *recorder)
{
    struct fabric *fabric = recorder->session->fabric;
    if (recorder->topology_revision == fabric->topology_revision + 1)
        return;
    recorder->topology_revision = fabric->topology_revision + 1;
    while (recorder->written.count < fabric->ports.count)
        (void)vec_add(&recorder->written);

    vec_each (node, &fabric->nodes) {
        const struct port *first = (*node)->ports + ((*node)->type != NODE_SWITCH);
        if ((*node)->port_count)
            write_if_changed(recorder, "node", node_fields(*node),
                             &recorder->written.at[first->index].node);
    }
    fabric_each_port (port, fabric)
        write_if_changed(recorder, "port", port_fields(port),
                         &recorder->written.at[port->index].port);
    write_record(recorder, "fabric", session_now(recorder->session),
                 json_pack("{so}", "local", port_reference(fabric->local)));
}

static json_t *vlarb_value(const struct vlarb *table)
{
    if (!table)
        return json_null();
    json_t *entries = json_array();
    for (unsigned i = 0; i < table->count; i++)
        json_array_append_new(entries,
                              json_pack("[ii]", table->entry[i].vl, table->entry[i].weight));
    return entries;
}

/* Runs of inputs that share a row; inputs that have not been read are left out. */
static json_t *sl2vl_value(const struct port *port)
{
    json_t *runs = json_array();
    unsigned count = port_input_count(port);
    for (unsigned first = 0, next; first < count; first = next) {
        const struct sl2vl *row = tables_row(&port->live, first);
        for (next = first + 1; next < count && tables_row(&port->live, next) == row;)
            next++;
        if (row)
            json_array_append_new(runs, json_pack("{si si ss}", "first", first, "last", next - 1,
                                                  "map", sl2vl_format(row).text));
    }
    return runs;
}

static void write_tables(struct recorder *recorder, const struct port *port)
{
    struct written *written = &recorder->written.at[port->index];
    if (written->live_revision == recorder->session->fabric->live_revision + 1)
        return;
    written->live_revision = recorder->session->fabric->live_revision + 1;
    json_t *fields = port_reference(port);
    json_object_update_new(fields, json_pack("{so so si so}", "low", vlarb_value(port->live.low),
                                             "high", vlarb_value(port->live.high), "limit",
                                             port->live.limit, "sl2vl", sl2vl_value(port)));
    write_if_changed(recorder, "tables", fields, &written->tables);
}

static json_t *figure_value(struct figure figure)
{
    return figure_has_value(figure) ? rounded(figure.value, 1e3)
                                    : json_string(figure_kind_name(figure.kind));
}

/* One name stands for lanes that all lack a value for the same reason. */
static json_t *lanes_value(const struct sample *sample, unsigned first, unsigned count)
{
    struct figure figure = sample_get(sample, first);
    if (!figure_has_value(figure) &&
        !memcmp(sample->kind + first, sample->kind + first + 1, DATA_VLS - 1))
        return figure_value(figure);
    json_t *lanes = json_array();
    for (unsigned vl = 0; vl < count && vl < DATA_VLS; vl++)
        json_array_append_new(lanes, figure_value(sample_get(sample, first + vl)));
    return lanes;
}

void recorder_sample(struct recorder *recorder, const struct port *port,
                     const struct sample *sample)
{
    if (!recorder || !recorder->file)
        return;
    write_topology(recorder);
    write_tables(recorder, port);
    json_t *fields = port_reference(port);
    json_object_set_new(fields, "seconds", rounded(sample->seconds, 1e6));
    json_object_set_new(fields, "source", json_string(lane_source_name(sample->source)));
    for (unsigned slot = 0; slot < SLOT_VL_TRANSMIT; slot++)
        json_object_set_new(fields, recording_slot_keys[slot],
                            figure_value(sample_get(sample, slot)));
    json_object_set_new(fields, "vl_transmit", lanes_value(sample, SLOT_VL_TRANSMIT, port->vls));
    json_object_set_new(fields, "vl_wait", lanes_value(sample, SLOT_VL_WAIT, port->vls));
    if (sample->tick_bits)
        json_object_set_new(fields, "tick_bits", json_integer(sample->tick_bits));
    if (sample->amid_writing)
        json_object_set_new(fields, "amid_writing", json_true());
    write_record(recorder, "sample", sample->time, fields);
}

void recorder_event(struct recorder *recorder, const struct event *event)
{
    if (!recorder)
        return;
    write_topology(recorder);
    json_t *ports = json_array();
    for (size_t i = 0; i < event->port_count; i++) {
        json_t *reference = port_reference(event_port(event, i));
        json_object_set_new(reference, "pushed", json_boolean(event->effects[i].pushed));
        json_array_append_new(ports, reference);
        write_tables(recorder, event_port(event, i));
    }
    write_record(recorder, recording_event_types[event->kind], event->time,
                 json_pack("{ss so}", "text", event->text, "ports", ports));
}

void recorder_end_run(struct recorder *recorder, const struct benchmark *benchmark)
{
    if (!recorder)
        return;
    json_t *figures = json_object();
    for (size_t i = 0; i < benchmark->count; i++)
        json_object_set_new(figures, benchmark->figure[i].name,
                            json_real(benchmark->figure[i].value));
    write_record(recorder, "run-end", session_now(recorder->session),
                 json_pack("{so}", "figures", figures));
}

/* Gives 0, or the cause of a failure. */
static int write_pending(struct recorder *recorder)
{
    struct lines lines = recorder->pending;
    FILE *file = recorder->file;
    recorder->pending = (struct lines){0};
    lock_release(&recorder->session->lock);
    int cause = 0;
    vec_each (line, &lines) {
        if (!cause && fprintf(file, "%s\n", *line) < 0)
            cause = errno;
        free(*line);
    }
    if (!cause && fflush(file))
        cause = errno;
    lock_take(&recorder->session->lock);
    vec_free(&lines);
    return cause;
}

/* One thread writes at a time, which keeps the order; it takes along what others add meanwhile. */
static int write_all_pending(struct recorder *recorder)
{
    int cause = 0;
    recorder->flushing = true;
    while (!cause && recorder->pending.count)
        cause = write_pending(recorder);
    recorder->flushing = false;
    return cause;
}

void recorder_flush(struct recorder *recorder)
{
    int cause = recorder && recorder->file && !recorder->flushing ? write_all_pending(recorder) : 0;
    if (!cause)
        return;
    session_log(recorder->session, SEVERITY_ERROR, "recording stopped: cannot write %s: %s",
                recorder->path, strerror(cause));
    FILE *file = recorder->file;
    recorder->file = NULL;
    without_lock (&recorder->session->lock)
        fclose(file);
}

static FILE *open_unless_used(const char *path, struct error *error)
{
    struct stat status;
    FILE *file = fopen(path, "ae");
    if (!file) {
        error_set(error, "cannot record to %s: %s", path, strerror(errno));
    } else if (!fstat(fileno(file), &status) && S_ISREG(status.st_mode) && status.st_size) {
        error_set(error, "cannot record to %s: it exists; remove it or choose another name", path);
        fclose(file);
        file = NULL;
    }
    return file;
}

struct recorder *recorder_open(struct session *session, const char *path, struct error *error)
{
    FILE *file;
    without_lock (&session->lock)
        file = open_unless_used(path, error);
    if (!file)
        return NULL;
    struct recorder *recorder = xcalloc(1, sizeof *recorder);
    *recorder = (struct recorder){session, xstrdup(path), file};
    write_record(recorder, "header", session_now(session),
                 json_pack("{ss si sb}", "format", RECORDING_FORMAT, "version", RECORDING_VERSION,
                           "simulated", session_is_simulated(session)));
    int cause = write_pending(recorder);
    if (cause) {
        error_set(error, "cannot record to %s: %s", path, strerror(cause));
        recorder_close(recorder);
        return NULL;
    }
    write_topology(recorder);
    return recorder;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_flush(recorder);
    if (recorder->file)
        fclose(recorder->file);
    vec_each (line, &recorder->pending)
        free(*line);
    vec_free(&recorder->pending);
    vec_free(&recorder->written);
    free(recorder->path);
    free(recorder);
}

bool monitor_recording_failed(const struct monitor *monitor)
{
    return monitor->recorder && !monitor->recorder->file;
}
