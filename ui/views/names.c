#include "names.h"

enum {
    EVERY_CUT = 33,
    ARROW_COLUMNS = 4,
    FEWEST_LETTERS = 3,
};

typedef struct label abridger(const struct node *node, unsigned cuts, const char *ellipsis);

static const char *ellipsis(void)
{
    return glyph("…", "~");
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static struct label head_of(struct label text, int columns)
{
    for (size_t end = strlen(text.text); end && text_columns(text.text) >= columns;) {
        while (--end && continues_character(text.text[end]))
            continue;
        text.text[end] = '\0';
    }
    return label_printf("%s%s", text.text, ellipsis());
}

static struct label tail_of(struct label text, int columns)
{
    const char *tail = text.text;
    while (*tail && (continues_character(*tail) || text_columns(tail) >= columns))
        tail++;
    return label_printf("%s%s", ellipsis(), tail);
}

/* A shared name is a product's, and says most at its start. Other names differ at their ends. */
static struct label by_address(const struct node *node, int columns)
{
    struct label address = node_address(node), stem = node_stem(node, EVERY_CUT, ellipsis());
    int room = columns - text_columns(address.text) - 1;
    if (room <= FEWEST_LETTERS)
        return room < -1 ? tail_of(address, columns) : address;
    if (text_columns(stem.text) > room)
        stem = node->tag ? head_of(stem, room) : tail_of(stem, room);
    return label_printf("%s %s", stem.text, address.text);
}

static struct label fitted(abridger *abridge, const struct node *node, int columns)
{
    for (unsigned cuts = 0; cuts <= EVERY_CUT; cuts++) {
        struct label name = abridge(node, cuts, ellipsis());
        if (text_columns(name.text) <= columns)
            return name;
    }
    return by_address(node, columns);
}

struct label node_fitted(const struct node *node, int columns)
{
    return fitted(node_abridged, node, columns);
}

struct label server_fitted(const struct node *adapter, int columns)
{
    return fitted(node_stem, adapter, columns);
}

struct label port_fitted(const struct port *port, int columns)
{
    struct label number = label_printf("/P%u", port->number);
    return label_printf("%s%s", node_fitted(port->node, columns - text_columns(number.text)).text,
                        number.text);
}

int node_least_columns(const struct node *node)
{
    return text_columns(node_abridged(node, EVERY_CUT, ellipsis()).text);
}

struct link_names link_fitted(const struct port *port, int columns)
{
    if (!port->peer)
        return (struct link_names){port_fitted(port, columns)};
    int room = columns - ARROW_COLUMNS;
    int far_share =
        (room + node_least_columns(port->peer->node) - node_least_columns(port->node)) / 2;
    struct label far = port_fitted(port->peer, clamp(far_share, room / 3, 2 * room / 3));
    struct label near = port_fitted(port, room - text_columns(far.text));
    far = port_fitted(port->peer, room - text_columns(near.text));
    return (struct link_names){near, label_printf(" %s %s", glyph("→", "->"), far.text)};
}
