/* Any text as a scheduler's answer; what is accepted must be placed on a fabric. */
#include "qos/model/jobs.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct fabric *fabric = fabric_new();
    struct node *node = fabric_add_node(fabric, 1, NODE_CA, 1, "gpu01 mlx5_0");
    fabric->jobs = jobs_parse((const char *)data, size, "fuzz", &error);
    if (fabric->jobs) {
        const struct slurm_job *owner = jobs_owner(fabric->jobs, node);
        if (owner && (!owner->hosts.count || !job_is_named(owner, owner->id)))
            abort();
        job_places_free(jobs_place(fabric), fabric->jobs->all.count);
    }
    fabric_free(fabric);
    return 0;
}
