#include "support/one_link.h"

struct session *one_link_open(struct session_options options, const char *lines)
{
    char *topology = xasprintf("Hca 1 \"c\"\n[1] \"sw\"[3]\n\n"
                               "Hca 1 \"a\"\n[1] \"sw\"[1]\n\n"
                               "Hca 1 \"b\"\n[1] \"sw\"[2]\n\n"
                               "Switch 4 \"sw\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n[3] \"c\"[1]\n\n"
                               "#sim device * vls=2\n"
                               "#sim flow first a c sl=0 gbps=80\n"
                               "#sim flow second b c sl=1 gbps=80\n%s",
                               lines);
    const char *folder = rig_folder();
    options.topology = rig_file(folder, "one-link.net", topology);
    options.files.path[CONFIG_OPENSM] = rig_file(folder, "opensm.conf",
                                                 "qos TRUE\n"
                                                 "qos_sl2vl 0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n"
                                                 "qos_vlarb_high 0:0\n"
                                                 "qos_vlarb_low 0:64,1:192\n");
    options.stepped_clock = true;
    free(topology);
    return rig_open(options);
}
