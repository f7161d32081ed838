/* Choosing and opening this host's InfiniBand port. */
#include "sm/mad/umad.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>

#define TRY_THE_DEMO "\nTo try ibqos without hardware, run: ibqos --demo"

enum {
    PHYSICAL_LINK_UP = 5,
    FULL_MEMBER = 0x8000,
    CAP_NO_SMI = 0x400, /* a port of a split device that takes no subnet management */
};

struct survey {
    const struct local_port *wanted;
    const umad_port_t *partner_of; /* if set, only the other device of this port will do */
    struct local_port best;
    int best_rank;
    bool has_wanted_ca;
    struct label devices, ethernet;
};

static void list_name(struct label *list, const char *name)
{
    *list = label_printf("%s%s%s", list->text, *list->text ? ", " : "", name);
}

static bool takes_smps(const umad_port_t *port)
{
    return !(be32toh(port->capmask) & CAP_NO_SMI);
}

/* The planes of a multi-plane port are the ports of an SMI device, and have its GUID. */
static bool are_partners(const umad_port_t *a, const umad_port_t *b)
{
    return a->port_guid && a->port_guid == b->port_guid && takes_smps(a) != takes_smps(b);
}

static int rank_of(const umad_port_t *port)
{
    return 1 + 4 * takes_smps(port) + 2 * (port->state == LINK_ACTIVE) +
           (port->phys_state == PHYSICAL_LINK_UP);
}

static void survey_ca(struct survey *survey, const char *name)
{
    const struct local_port *wanted = survey->wanted;
    umad_ca_t ca;
    list_name(&survey->devices, name);
    if ((*wanted->ca && strcmp(wanted->ca, name) != 0) || umad_get_ca(name, &ca) < 0)
        return;
    survey->has_wanted_ca = true;
    for (int number = 0; number < UMAD_CA_MAX_PORTS && number <= ca.numports; number++) {
        const umad_port_t *port = ca.ports[number];
        if (!port || (wanted->number && number != wanted->number) ||
            (survey->partner_of && !are_partners(port, survey->partner_of)))
            continue;
        if (!strcmp(port->link_layer, "Ethernet")) {
            list_name(&survey->ethernet, label_printf("%s port %d", name, number).text);
        } else if (rank_of(port) > survey->best_rank) {
            survey->best_rank = rank_of(port);
            survey->best.number = number;
            snprintf(survey->best.ca, sizeof survey->best.ca, "%s", name);
        }
    }
    umad_release_ca(&ca);
}

static bool explain_no_port(const struct survey *survey, struct error *error)
{
    const struct local_port *wanted = survey->wanted;
    if (!*survey->devices.text)
        return fail(error, "this host has no InfiniBand port: /sys/class/infiniband lists no "
                           "device.\nRun ibqos on a host of the fabric, with the adapter's driver "
                           "loaded (`ibstat` should list it)." TRY_THE_DEMO);
    if (*wanted->ca && !survey->has_wanted_ca)
        return fail(error, "no device is named %s; this host has %s." TRY_THE_DEMO, wanted->ca,
                    survey->devices.text);
    if (*survey->ethernet.text)
        return fail(error,
                    "found only Ethernet RDMA ports (%s), and RoCE has no virtual lanes to "
                    "manage.\nChoose an InfiniBand port with -C and -P, switch a port's link type "
                    "to InfiniBand, or run ibqos on a host of the fabric." TRY_THE_DEMO,
                    survey->ethernet.text);
    return fail(error, "no InfiniBand port %d on %s; `ibstat` lists the ports." TRY_THE_DEMO,
                wanted->number, *wanted->ca ? wanted->ca : survey->devices.text);
}

static void survey_host(struct survey *survey)
{
    struct umad_device_node *devices = umad_get_ca_device_list();
    umad_sort_ca_device_list(&devices, 0);
    for (const struct umad_device_node *device = devices; device; device = device->next)
        survey_ca(survey, device->ca_name);
    umad_free_ca_device_list(devices);
}

bool local_port_choose(struct local_port *port, struct error *error)
{
    struct survey survey = {.wanted = port, .best = *port};
    survey_host(&survey);
    if (!survey.best_rank)
        return explain_no_port(&survey, error);
    *port = survey.best;
    return true;
}

struct local_pair local_port_pair(const struct local_port *port)
{
    umad_port_t given;
    if (umad_get_port(port->ca, port->number, &given) < 0)
        return (struct local_pair){*port, *port};
    struct survey survey = {
        .wanted = &(struct local_port){""}, .partner_of = &given, .best = *port};
    survey_host(&survey);
    bool is_smi = takes_smps(&given);
    umad_release_port(&given);
    return (struct local_pair){is_smi ? *port : survey.best, is_smi ? survey.best : *port};
}

void local_port_read_pkeys(const struct local_port *port, struct local_pkeys *pkeys)
{
    umad_port_t found;
    if (umad_get_port(port->ca, port->number, &found) < 0)
        return;
    pkeys->count = 0;
    for (unsigned i = 0; i < found.pkeys_size; i++)
        *vec_add(pkeys) = found.pkeys[i];
    umad_release_port(&found);
}

int local_pkeys_find(const struct local_pkeys *pkeys, uint16_t pkey)
{
    int limited = -1;
    for (size_t i = 0; i < pkeys->count; i++) {
        if (pkeys->at[i] == (pkey | FULL_MEMBER))
            return (int)i;
        if (pkeys->at[i] == (pkey & ~FULL_MEMBER))
            limited = (int)i;
    }
    return limited;
}

int local_port_open(const struct local_port *port, struct error *error)
{
    errno = 0;
    int fd = umad_open_port(port->ca, port->number);
    if (fd >= 0)
        return fd;
    /* The library answers EIO whatever went wrong with open(), but leaves errno as it was. */
    if (errno == EACCES || errno == EPERM)
        error_set(error,
                  "no permission on the umad device of %s port %d.\nRun ibqos as root, or get "
                  "read and write access to /dev/infiniband/umad*." TRY_THE_DEMO,
                  port->ca, port->number);
    else
        error_set(error,
                  "cannot open the umad device of %s port %d: %s.\nIs the module loaded (modprobe "
                  "ib_umad), and /dev/infiniband visible here?" TRY_THE_DEMO,
                  port->ca, port->number, strerror(errno ? errno : -fd));
    return -1;
}
