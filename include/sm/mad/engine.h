/* The MAD engine: one thread that owns the port and keeps requests in flight.
 * Every function here, and every callback, runs with the session's lock held. */
#pragma once

#include "sm/mad/transport.h"
#include "sm/session/lock.h"

enum {
    MAD_PAYLOAD_BYTES = 200,
    ENGINE_DEFAULT_TIMEOUT_MS = 200,
    ENGINE_MAX_TIMEOUT_MS = 60000,
    ENGINE_DEFAULT_RETRIES = 3,
    ENGINE_MAX_RETRIES = 20,
    ENGINE_DEFAULT_SMPS = 4, /* VL15 has no flow control */
    ENGINE_MAX_SMPS = 64,
};

struct mad_request {
    /* An SMP goes to port_agent(port) by directed route with its M_Key; others go to its LID. */
    const struct port *port;
    struct mad_address address; /* with a `port`, only its SL counts; else an SMP is LID-routed */
    uint8_t class, method;
    uint16_t attribute;
    uint32_t modifier;
    uint64_t component_mask;            /* SA only */
    uint8_t payload[MAD_PAYLOAD_BYTES]; /* what follows the class's headers */
};

enum mad_outcome {
    MAD_OK,
    MAD_REJECTED,    /* answered with `status` */
    MAD_TIMEOUT,     /* after every retry: a Set may have landed all the same */
    MAD_UNREACHABLE, /* no route, no LID, `refused`, or the local port is gone */
    MAD_READ_ONLY,   /* not sent */
};

struct mad_reply {
    enum mad_outcome outcome;
    uint16_t status;
    bool refused; /* this host would not send it */
    double age;   /* real seconds since the first try that this may be the answer to */
    uint8_t payload[MAD_PAYLOAD_BYTES];
};

enum mad_priority {
    PRIORITY_OPERATOR,
    PRIORITY_SCREEN,
    PRIORITY_BACKGROUND,
};

/* A batch is `items` chains of requests. Chains run side by side, and the steps of one chain
 * strictly in turn, so a chain a node means one request a node and a cheap way to give up on a
 * dead one. The callbacks run on the MAD thread and must not wait. */
struct mad_batch {
    size_t items;
    enum mad_priority priority;
    unsigned width; /* the most chains under way at once; 0 for as many as the window allows */
    void *context;
    /* Fills in the zeroed request for this step, or returns false to end the chain. */
    bool (*next)(void *context, size_t item, unsigned step, struct mad_request *request);
    void (*done)(void *context, size_t item, unsigned step, const struct mad_reply *reply);
};

struct engine_settings {
    bool read_only;   /* nothing but Get and GetTable leaves, and engine_listen() fails */
    int timeout_ms;   /* 0 for the default */
    unsigned smps;    /* in flight; 0 for the default */
    unsigned retries; /* 0 for the default */
};

struct engine_counts {
    uint64_t sent, sets, retries, timeouts;
};

struct engine;

struct engine *engine_start(struct transport *transport, struct lock *lock,
                            struct engine_settings settings);
/* While they are barred, Sets end as they do in read-only mode. */
void engine_bar_writes(struct engine *engine, bool barred);
/* From now on every request ends as unreachable, which lets the other threads finish. */
void engine_cancel(struct engine *engine);
void engine_stop(struct engine *engine);

/* These wait, with the lock released, until all is answered or given up. */
void engine_run(struct engine *engine, const struct mad_batch *batch);
struct mad_reply engine_call(struct engine *engine, const struct mad_request *request);

/* Hands requests and traps from the fabric to `handler`, on the MAD thread; NULL ends that. */
typedef void mad_handler(void *context, const struct mad_packet *packet);
bool engine_listen(struct engine *engine, mad_handler *handler, void *context, struct error *error);
bool engine_is_listening(const struct engine *engine);
/* For a handler: sends an answer or a TrapRepress. */
void engine_answer(struct engine *engine, const struct mad_packet *packet);

struct engine_counts engine_counts(const struct engine *engine);
bool engine_port_is_gone(const struct engine *engine);
/* "no answer", "rejected with status 0x1c". */
struct label mad_reply_text(const struct mad_reply *reply);
