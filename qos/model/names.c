/* What nodes are called on screen: short names, servers, and what tells like names apart. */
#include "qos/model/names.h"

#include <ctype.h>
#include <inttypes.h>

#define SEPARATORS "-._/: "
#define DIGITS "0123456789"

enum {
    MOST_WORDS = 32,
    DEVICE_AGGREGATION_NODE = 0xcf09,
};

bool is_aggregation_node(unsigned device_id, const char *description)
{
    return device_id == DEVICE_AGGREGATION_NODE || strcasestr(description, "Aggregation Node");
}

/* A managed switch is "MF0;HOST:MODEL/U1", and a director's chip "MF0;HOST:MODEL/L01/U1". */
static char *managed_switch_name(const char *name)
{
    if (strncmp(name, "MF", 2) != 0 || !isdigit((unsigned char)name[2]) || name[3] != ';')
        return NULL;
    const char *host = name + 4, *model = host + strcspn(host, ":");
    const char *slot = model + strcspn(model, "/");
    if (model == host)
        return NULL;
    return xasprintf("%.*s%s", (int)(model - host), host, strcmp(slot, "/U1") ? slot : "");
}

/* Firmware's own description, "MT4129 ConnectX7   Mellanox Technologies", gives "ConnectX7". */
static char *product_name(const char *name)
{
    const char *end = strstr(name, " Mellanox Technologies");
    if (!end || end[strlen(" Mellanox Technologies")])
        return NULL;
    while (end > name && end[-1] == ' ')
        end--;
    const char *blank = name + strcspn(name, " ");
    if (blank < end && !strncmp(name, "MT", 2) && isdigit((unsigned char)name[2]))
        name = blank + 1;
    return end > name ? xstrndup(name, end - name) : NULL;
}

char *name_shortened(const char *name)
{
    char *shorter = managed_switch_name(name);
    if (!shorter)
        shorter = product_name(name);
    return shorter ? shorter : xstrdup(name);
}

/* "HOST" or "HOST DEVICE", where a device is like mlx5_0 or HCA-1. */
static char *server_in(const struct node *node)
{
    const char *name = node->name;
    size_t length = strcspn(name, " ");
    const char *device = name + length + strspn(name + length, " ");
    bool is_device =
        isalpha((unsigned char)*device) && strcspn(device, DIGITS) < strcspn(device, " ");
    bool is_unset =
        !strncmp(name, "localhost", strlen("localhost")) && strchr(" .", name[strlen("localhost")]);
    if (!node_is_host(node) || node->tag || !length || is_unset || !*node->description ||
        strcmp(name, node->short_name) != 0 || (*device && !is_device))
        return NULL;
    return xstrndup(name, length);
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static unsigned first_lid(const struct node *node)
{
    node_each_port (port, node)
        if (port->lid)
            return port->lid;
    return 0;
}

/* The switch that an aggregation node is called after, unless it was given a name. */
static const struct node *namesake(const struct node *node)
{
    const struct port *peer = node->aggregation && node->port_count ? node->ports[1].peer : NULL;
    return peer && peer->node->type == NODE_SWITCH && is_aggregation_node(0, node->name)
               ? peer->node
               : NULL;
}

static enum name_tag tag_for(const struct fabric *fabric, const struct node *node)
{
    const struct port *owner = fabric_port_by_lid(fabric, first_lid(node));
    return owner && owner->node == node ? TAG_LID : TAG_GUID;
}

static void tag_shared_names(struct fabric *fabric)
{
    struct map first = {0};
    fabric_each_node (node, fabric) {
        const struct node *owner = namesake(node);
        uint64_t key = hash_text(node->short_name) + (owner ? owner->guid : 0);
        struct node *other = map_get(&first, key);
        node->tag = other ? tag_for(fabric, node) : TAG_NONE;
        if (other)
            other->tag = tag_for(fabric, other);
        else
            map_put(&first, key, node);
    }
    map_clear(&first, NULL);
}

/* The part of a label that may lose words. */
static const char *stem_of(const struct node *node)
{
    return node->server ? node->server : node->short_name;
}

/* Where each word begins, and after the last, where the text ends. */
struct words {
    const char *start[MOST_WORDS + 1];
    unsigned count;
};

static struct words words_of(const char *text)
{
    struct words words = {0};
    while (*text && words.count < MOST_WORDS) {
        words.start[words.count++] = text;
        text += strcspn(text, SEPARATORS);
        text += strspn(text, SEPARATORS);
    }
    words.start[words.count] = text + strlen(text);
    return words;
}

/* Bit 0 of `dropped` is the last word, since like names end alike more often than they begin so. */
static struct label without_words(const char *text, uint32_t dropped, const char *ellipsis)
{
    struct words words = words_of(text);
    struct label kept = {""};
    size_t length = 0;
    bool in_gap = false;
    for (unsigned i = 0; i < words.count; i++) {
        bool drop = dropped >> (words.count - 1 - i) & 1;
        const char *part = drop ? ellipsis : words.start[i];
        size_t size = drop ? strlen(ellipsis) : (size_t)(words.start[i + 1] - part);
        while (drop && !in_gap && length && strchr(SEPARATORS, kept.text[length - 1]))
            length--;
        if (!(drop && in_gap) && length + size < sizeof kept.text) {
            memcpy(kept.text + length, part, size);
            length += size;
        }
        in_gap = drop;
    }
    kept.text[length] = '\0';
    return kept;
}

/* The last word with a number in it is what people go by, even where others would do. */
static bool may_drop(const char *text, unsigned place)
{
    struct words words = words_of(text);
    unsigned numbered = 0;
    while (numbered < words.count && !strpbrk(words.start[words.count - 1 - numbered], DIGITS))
        numbered++;
    return place < words.count && place != (numbered < words.count ? numbered : 0);
}

struct stem {
    struct node *node; /* the first that has it */
    uint64_t key;      /* of what is left of it without the word in hand */
};

/* A key that two stems claim belongs to neither. */
static void claim(struct map *owners, uint64_t key, struct stem *stem)
{
    const void *owner = map_get(owners, key);
    map_put(owners, key, !owner || owner == stem ? (void *)stem : owners);
}

static void spare_word(struct stem *stems, size_t count, unsigned place)
{
    struct map owners = {0};
    for (struct stem *stem = stems; stem < stems + count; stem++) {
        const char *text = stem_of(stem->node);
        uint32_t spare = stem->node->spare_words;
        stem->key = hash_text(without_words(text, spare | 1U << place, "\n").text);
        claim(&owners, stem->key, stem);
        claim(&owners, hash_text(without_words(text, spare, "\n").text), stem);
    }
    for (struct stem *stem = stems; stem < stems + count; stem++)
        if (map_get(&owners, stem->key) == stem && may_drop(stem_of(stem->node), place))
            stem->node->spare_words |= 1U << place;
    map_clear(&owners, NULL);
}

static uint64_t stem_key(const struct node *node)
{
    return hash_text(stem_of(node)) + (node->server != NULL);
}

static void compare_stems(struct fabric *fabric)
{
    struct map first = {0};
    VEC(struct stem) stems = {0};
    unsigned most_words = 0;
    fabric_each_node (node, fabric) {
        struct node *leader = map_get(&first, stem_key(node));
        node->spare_words = node->server_size = 0;
        if (!leader) {
            unsigned words = words_of(stem_of(node)).count;
            most_words = words > most_words ? words : most_words;
            map_put(&first, stem_key(node), leader = node);
            vec_add(&stems)->node = node;
        }
        leader->server_size += node->server != NULL;
    }
    for (unsigned place = most_words; most_words > 1 && place--;)
        spare_word(stems.at, stems.count, place);
    fabric_each_node (node, fabric) {
        const struct node *leader = map_get(&first, stem_key(node));
        node->spare_words = leader->spare_words;
        node->server_size = leader->server_size;
    }
    vec_free(&stems);
    map_clear(&first, NULL);
}

void fabric_index_names(struct fabric *fabric)
{
    tag_shared_names(fabric);
    fabric_each_node (node, fabric) {
        free(node->server);
        node->server = server_in(node);
    }
    compare_stems(fabric);
}

size_t fabric_count_servers(const struct fabric *fabric)
{
    struct map seen = {0};
    fabric_each_node (node, fabric)
        if (node_is_host(node))
            map_put(&seen, node->server ? hash_text(node->server) : node->guid, node);
    size_t count = seen.count;
    map_clear(&seen, NULL);
    return count;
}

struct label node_address(const struct node *node)
{
    unsigned lid = node->tag == TAG_GUID ? 0 : first_lid(node);
    return lid ? label_printf("lid:%u", lid) : label_printf("0x%" PRIx64, node->guid);
}

const char *node_device(const struct node *node)
{
    const char *rest = node->server ? node->short_name + strlen(node->server) : "";
    return rest + strspn(rest, " ");
}

struct label node_stem(const struct node *node, unsigned cuts, const char *ellipsis)
{
    uint32_t dropped = 0;
    for (unsigned place = MOST_WORDS; cuts && place--;) {
        dropped |= node->spare_words & 1U << place;
        cuts -= dropped >> place & 1;
    }
    /* The limit leaves a label room for what follows the stem. */
    return label_printf("%.100s", without_words(stem_of(node), dropped, ellipsis).text);
}

struct label node_abridged(const struct node *node, unsigned cuts, const char *ellipsis)
{
    const struct node *owner = namesake(node), *named = owner ? owner : node;
    const char *device = node_device(node);
    if (cuts && *device && node->server_size == 1) {
        device = "";
        cuts--;
    }
    const struct node *tagged = node->tag ? node : named;
    return label_printf("%s%s%.24s%s%s%s", node_stem(named, cuts, ellipsis).text,
                        *device ? " " : "", device, tagged->tag ? " " : "",
                        tagged->tag ? node_address(tagged).text : "",
                        !owner ? ""
                        : cuts ? " AN"
                               : " aggregation");
}

struct label node_label(const struct node *node)
{
    return node_abridged(node, 0, "");
}
