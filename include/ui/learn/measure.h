/* The figures that a lesson states and checks. Each comes from the arbiter or the matcher. */
#pragma once

#include "ui/learn/scene.h"

struct session;

enum {
    CONDITION_CLAIMS = 6
};

enum quantity {
    QUANTITY_SHARE,
    QUANTITY_RATE,
    QUANTITY_WAIT,
    QUANTITY_DELAY,
    QUANTITY_SL,
    QUANTITY_VL,
    QUANTITY_SPREAD,
    QUANTITY_LIVE,
    QUANTITY_ARRIVES,
    QUANTITY_COUNT,
};

/* "share storage", "share VL0-3", "live VL1 leaf1/P9". */
struct measure {
    enum quantity quantity;
    char flow[FLOW_NAME_MAX + 1]; /* empty where it is about `vls` */
    uint16_t vls;
    struct label port;
};

/* "share storage >= 20 and wait mpi < 3". */
struct condition {
    unsigned count;
    struct claim {
        struct measure measure;
        unsigned relation;
        double value;
    } claim[CONDITION_CLAIMS];
};

/* These cut up `text`. The scene says which flows there are. */
bool measure_parse(char *text, const struct scene *scene, struct measure *measure,
                   struct error *error);
bool condition_parse(char *text, const struct scene *scene, struct condition *condition,
                     struct error *error);

/* Of a settled scene; NAN if it cannot be told. `demo` is on a simulated fabric, or NULL. */
double measure_value(const struct measure *measure, const struct scene *scene,
                     const struct session *demo);
/* With its unit: "52.9%", "3 packets". */
struct label measure_text(const struct measure *measure, double value);

bool condition_holds(const struct condition *condition, const struct scene *scene,
                     const struct session *demo);
/* It looks at a port or a flow that this demo does not have. */
bool condition_misses_demo(const struct condition *condition, const struct scene *scene,
                           const struct session *demo);
/* It looks at the demo's ports or flows. */
bool condition_is_live(const struct condition *condition);
