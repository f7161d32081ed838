/* P_Key tables: on end ports, and on the switch ports that guard them. */
#include "visit.h"

#include <byteswap.h>
#include <endian.h>
#include <errno.h>

struct key_visit {
    uint16_t wanted[PKEY_SLOTS_USED], held[PKEY_SLOTS_USED], arranged[PKEY_SLOTS_USED];
    size_t count, slots, blocks;
    size_t block; /* the next to write */
};

bool pkeys_include(struct master *master, const struct port *port, unsigned pkey)
{
    vec_each (key, &managed_port(master, port)->pkeys)
        if (!((*key ^ pkey) & PKEY_MASK))
            return true;
    return false;
}

bool pkeys_shared(struct master *master, const struct port *a, const struct port *b)
{
    if (a == b)
        return true;
    const struct managed_port *other = managed_port(master, b);
    vec_each (mine, &managed_port(master, a)->pkeys)
        vec_each (theirs, &other->pkeys)
            if (!((*mine ^ *theirs) & PKEY_MASK) && (*mine | *theirs) & PKEY_FULL)
                return true;
    return false;
}

size_t pkeys_capacity(const struct port *port)
{
    size_t slots = port_is_end(port) ? port->node->partition_cap : port->node->sw.enforcement_cap;
    return slots < PKEY_SLOTS_USED ? slots : PKEY_SLOTS_USED;
}

bool port_has_pkeys(const struct port *port)
{
    bool guards_host = port_is_linked(port) && port->peer->node->type != NODE_SWITCH;
    return (port_is_end(port) || guards_host) && pkeys_capacity(port);
}

static uint16_t *find(uint16_t *keys, size_t count, unsigned key, unsigned mask)
{
    for (size_t i = 0; i < count; i++)
        if (!((keys[i] ^ key) & mask))
            return &keys[i];
    return NULL;
}

/* Running queue pairs name a key by its slot, so one that stays must not move. Only slot 0 is
 * settled by the files. */
static void arrange(struct key_visit *keys)
{
    bool placed[PKEY_SLOTS_USED] = {true};
    keys->arranged[0] = keys->wanted[0];
    for (size_t slot = 1; slot < keys->slots; slot++) {
        const uint16_t *key = find(keys->wanted, keys->count, keys->held[slot], UINT16_MAX);
        if (!key)
            key = find(keys->wanted, keys->count, keys->held[slot], PKEY_MASK);
        if (key && !placed[key - keys->wanted]) {
            placed[key - keys->wanted] = true;
            keys->arranged[slot] = *key;
        }
    }
    for (size_t i = 0, slot = 1; i < keys->count; i++) {
        if (placed[i])
            continue;
        while (keys->arranged[slot])
            slot++;
        keys->arranged[slot] = keys->wanted[i];
    }
}

/* OpenSM on x86 fills the slots in this order, and a host should find the same under either. */
static int by_swapped_bytes(const void *a, const void *b)
{
    uint16_t first = *(const uint16_t *)a, second = *(const uint16_t *)b;
    int order = bswap_16(first & PKEY_MASK) - bswap_16(second & PKEY_MASK);
    return order ? order : first - second;
}

/* A switch that holds a full key lets the limited one through too. */
static size_t drop_covered_keys(uint16_t *keys, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (keys[i] & PKEY_FULL || !find(keys, count, keys[i] | PKEY_FULL, UINT16_MAX))
            keys[kept++] = keys[i];
    return kept;
}

static size_t keys_by_files(struct master *master, const struct port *port, uint16_t *keys)
{
    size_t slots = pkeys_capacity(port);
    size_t count =
        subnet_pkeys(master_subnet(master), port_is_end(port) ? port : port->peer, keys, slots);
    if (count > slots) {
        master_fault(master, port, "it is in %zu partitions, and has room for %zu", count, slots);
        count = slots;
    }
    if (!port_is_end(port))
        count = drop_covered_keys(keys, count);
    if (count)
        qsort(keys + 1, count - 1, sizeof *keys, by_swapped_bytes);
    return count;
}

/* Brings managed->pkeys up to date too, which the SA goes by whether or not the write lands. */
static bool lacks_keys(struct master *master, const struct port *port)
{
    if (!port_has_pkeys(port))
        return false;
    struct managed_port *managed = managed_port(master, port);
    uint16_t keys[PKEY_SLOTS_USED];
    size_t count = keys_by_files(master, port, keys);
    managed->pkeys_programmed &= managed->pkeys.count == count &&
                                 (!count || !memcmp(managed->pkeys.at, keys, count * sizeof *keys));
    managed->pkeys.count = 0;
    for (size_t i = 0; i < count; i++)
        *vec_add(&managed->pkeys) = keys[i];
    return !managed->pkeys_programmed;
}

static void plan(const struct visit *visit, struct key_visit *keys)
{
    keys->slots = pkeys_capacity(visit->port);
    keys->blocks = (keys->slots + KEYS_PER_BLOCK - 1) / KEYS_PER_BLOCK;
    vec_each (key, &visit->managed->pkeys)
        if (keys->count < keys->slots)
            keys->wanted[keys->count++] = *key;
}

static uint32_t block_modifier(const struct port *port, size_t block)
{
    return (port->node->type == NODE_SWITCH ? (uint32_t)port->number << 16 : 0) | block;
}

static bool block_differs(const struct key_visit *keys, size_t block)
{
    size_t first = block * KEYS_PER_BLOCK;
    return memcmp(&keys->held[first], &keys->arranged[first], BLOCK_BYTES) != 0;
}

static void note_programmed(struct managed_port *managed, const struct key_visit *keys)
{
    size_t used = keys->slots;
    while (used && !keys->held[used - 1])
        used--;
    managed->pkey_slots.count = 0;
    for (size_t slot = 0; slot < used; slot++)
        *vec_add(&managed->pkey_slots) = keys->held[slot];
    managed->pkeys_programmed = true;
}

/* Reads every block, then writes those that have to change. */
static bool keys_next(struct visit *visit, struct mad_request *request)
{
    struct key_visit *keys = visit->scratch;
    if (visit->step == 0)
        plan(visit, keys);
    if (visit->step < keys->blocks) {
        smp_get(request, visit->port, IB_ATTR_PKEY_TBL, block_modifier(visit->port, visit->step));
        return true;
    }
    if (visit->step == keys->blocks)
        arrange(keys);
    while (keys->block < keys->blocks && !block_differs(keys, keys->block))
        keys->block++;
    if (keys->block == keys->blocks) {
        note_programmed(visit->managed, keys);
        return false;
    }
    uint16_t wire[KEYS_PER_BLOCK];
    for (size_t i = 0; i < KEYS_PER_BLOCK; i++)
        wire[i] = htobe16(keys->arranged[keys->block * KEYS_PER_BLOCK + i]);
    memcpy(request->payload, wire, sizeof wire);
    smp_put(request, visit->port, IB_ATTR_PKEY_TBL, block_modifier(visit->port, keys->block));
    return true;
}

static bool keys_done(struct visit *visit, const uint8_t *payload)
{
    struct key_visit *keys = visit->scratch;
    bool reading = visit->step < keys->blocks;
    size_t block = reading ? visit->step : keys->block, first = block * KEYS_PER_BLOCK;
    uint16_t wire[KEYS_PER_BLOCK];
    memcpy(wire, payload, sizeof wire);
    for (size_t i = 0; i < KEYS_PER_BLOCK && first + i < keys->slots; i++)
        keys->held[first + i] = be16toh(wire[i]) & PKEY_MASK ? be16toh(wire[i]) : 0;
    return reading || !block_differs(keys, block);
}

void pkeys_program(struct master *master)
{
    static const struct visitor keys = {"P_Key table", sizeof(struct key_visit), keys_next,
                                        keys_done};
    visit_ports(master, lacks_keys, &keys, NULL);
}

/* ---- Keys that no file accounts for ---- */

struct census {
    size_t ports;
    const struct port *first;
    uint16_t first_key;
};

/* A port with no LID holds only what it was powered on with. */
static bool has_been_managed(struct master *master, const struct port *port)
{
    (void)master;
    return port_is_end(port) && port->lid;
}

static bool census_next(struct visit *visit, struct mad_request *request)
{
    const bool *counted = visit->scratch;
    smp_get(request, visit->port, IB_ATTR_PKEY_TBL, block_modifier(visit->port, visit->step));
    return !*counted && (size_t)visit->step * KEYS_PER_BLOCK < pkeys_capacity(visit->port);
}

static bool census_done(struct visit *visit, const uint8_t *payload)
{
    struct census *census = visit->context;
    bool *counted = visit->scratch;
    uint16_t wire[KEYS_PER_BLOCK], telling = 0;
    size_t left = pkeys_capacity(visit->port) - (size_t)visit->step * KEYS_PER_BLOCK;
    memcpy(wire, payload, sizeof wire);
    /* A limited default key counts too, but another one says more. */
    for (size_t i = 0; i < KEYS_PER_BLOCK && i < left; i++) {
        uint16_t key = be16toh(wire[i]);
        if (key & PKEY_MASK && key != (PKEY_FULL | PKEY_MASK) && (!telling || telling == PKEY_MASK))
            telling = key;
    }
    *counted = telling;
    census->ports += *counted;
    if (telling && (!census->first || (census->first_key == PKEY_MASK && telling != PKEY_MASK)))
        *census = (struct census){census->ports, visit->port, telling};
    return true;
}

bool pkeys_allow_start(struct master *master, struct error *error)
{
    static const struct visitor count = {"P_Key table", sizeof(bool), census_next, census_done};
    struct census census = {0};
    if (master->config->documents[CONFIG_PARTITIONS].text || master->session->options.erase_pkeys)
        return true;
    visit_ports(master, has_been_managed, &count, &census);
    master->faults = 0;
    if (!census.ports)
        return true;
    error_set(error,
              "the fabric is partitioned (%s, among them %s with P_Key 0x%04x), and no partitions "
              "file was found: name it with --partitions. `ibqos sm --force` goes on without, "
              "which erases those keys and lets every port talk to every other",
              text_count(census.ports, "port").text, port_name(census.first).text,
              census.first_key);
    error->code = EEXIST;
    return false;
}
