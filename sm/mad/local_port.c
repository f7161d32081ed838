/* Choosing and opening this host's InfiniBand port. */
#include "sm/mad/umad.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>

#define TRY_THE_DEMO "\nTo try ibqos without hardware, run: ibqos --demo"

enum {
    PHYSICAL_LINK_UP = 5,
    CAP_NO_SMI = 0x400, /* a port of a split device that takes no subnet management */
};

struct survey {
    const struct local_port *wanted;
    struct local_port best;
    int best_rank;
    bool has_wanted_ca;
    struct label devices, ethernet;
};

static void list_name(struct label *list, const char *name)
{
    *list = label_printf("%s%s%s", list->text, *list->text ? ", " : "", name);
}

static int rank_of(const umad_port_t *port)
{
    bool takes_smps = !(be32toh(port->capmask) & CAP_NO_SMI);
    return 1 + 4 * takes_smps + 2 * (port->state == LINK_ACTIVE) +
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
        if (!port || (wanted->number && number != wanted->number))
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

bool local_port_choose(struct local_port *port, struct error *error)
{
    struct survey survey = {.wanted = port, .best = *port};
    struct umad_device_node *devices = umad_get_ca_device_list();
    umad_sort_ca_device_list(&devices, 0);
    for (const struct umad_device_node *device = devices; device; device = device->next)
        survey_ca(&survey, device->ca_name);
    umad_free_ca_device_list(devices);
    if (!survey.best_rank)
        return explain_no_port(&survey, error);
    *port = survey.best;
    return true;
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
