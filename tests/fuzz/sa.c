/* What hosts send to the master: SA requests, SMInfo and traps. An input is a series of frames,
 * each a sender's LID in one byte and the start of a MAD, whose rest is zero. */
#include "sm/master/sa.h"
#include "support/fuzz.h"
#include "support/nets.h"
#include "support/subnet_rig.h"

enum {
    FRAME_BYTES = 1 + 143,
    INPUTS_A_FLUSH = 64,
};

static struct subnet_rig rig;

/* With `once` the master has no thread of its own, so each input has the same effect each time. */
static void start(void)
{
    rig = subnet_rig_make(
        net_two_levels(2, 2, 1, 2),
        (struct subnet_files){
            "qos TRUE\nqos_sl2vl 0,1,2,15\n",
            "qos-ulps\ndefault : 0\nany, service-id 5 : 3\nipoib : 1\nend-qos-ulps\n",
            "a=0x7fff,ipoib : ALL_CAS=full;\nb=5,ipoib : SELF=full, ALL_SWITCHES;\n"});
    struct session_options options = subnet_rig_options(&rig);
    options.once = true;
    rig.session = rig_open(options);
}

static void deliver(struct master *master, const uint8_t *frame)
{
    uint8_t mad[MAD_BYTES] = {0};
    memcpy(mad, frame + 1, FRAME_BYTES - 1);
    struct mad_packet packet = {{.lid = frame[0], .qp = 1}, mad, sizeof mad};
    master_handle(master, &packet);
}

/* Once every host has gone, the groups of the files must be all that is left. */
static void reset(struct master *master)
{
    fabric_each_port (port, master->fabric) {
        reports_announce_port(master, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, port);
        groups_drop_port(master, port);
    }
    for (size_t i = 0; i < master->groups->count; i++) {
        const struct group *group = &master->groups->at[i];
        if (group->members || group->full_members || group->exists != group->from_files)
            abort();
    }
    master->state = MANAGER_MASTER;
    master->serving = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unsigned inputs;
    if (!inputs++)
        start();
    struct master *master = rig.session->master;
    for (; size >= FRAME_BYTES; data += FRAME_BYTES, size -= FRAME_BYTES)
        deliver(master, data);
    groups_update_trees(master, false);
    reset(master);
    /* Waiting for the fabric lets the answers out. */
    if (inputs % INPUTS_A_FLUSH == 0)
        switches_report_change(master);
    return 0;
}
