/* The checks, their fixes and the policy editor, on three files and a line of typing that are
 * parted by form feeds. */
#include "qos/check.h"
#include "qos/config/outline.h"
#include "support/fuzz.h"

static struct fabric *two_hosts(void)
{
    struct fabric *fabric = fabric_new();
    struct node *leaf = fabric_add_node(fabric, 0xaa0000, NODE_SWITCH, 2, "leaf");
    leaf->sw.enhanced_port0 = true;
    for (unsigned number = 1; number <= 2; number++) {
        struct node *host = fabric_add_node(fabric, 0xc00000 + 16 * number, NODE_CA, 1, "host");
        fabric_cable(&host->ports[1], &leaf->ports[number]);
    }
    fabric_each_port (port, fabric) {
        port->known = true;
        port->guid = port->node->guid + (port->node != leaf);
        port->state = LINK_ACTIVE;
        port->capabilities = CAP_SL_MAPPING;
        port->vls = port->vl_cap = port->node == leaf ? 8 : 4;
        port->low_cap = port->high_cap = 8;
        port->mtu = 2048;
    }
    fabric->local = leaf->ports;
    fabric_index(fabric);
    return fabric;
}

static void try_edit(const struct config *config, bool planned, struct outline_edit *edit)
{
    struct error error;
    struct config *trial = planned ? outline_try(config, edit, &error) : NULL;
    if (trial)
        config_free(trial);
    edits_free(&edit->edits);
}

static void edit_last_item(const struct config *config, enum item_kind kind, const char *typed)
{
    struct outline_edit edit = {0};
    struct error error;
    try_edit(config, outline_add(config, kind, typed, &edit, &error), &edit);
    if (!outline_count(config, kind))
        return;
    struct item item = outline_item(config, kind, outline_count(config, kind) - 1);
    item_words(config, &item);
    try_edit(config, outline_change(config, &item, typed, false, &edit, &error), &edit);
    try_edit(config, outline_change_sl(config, &item, 3, &edit, &error), &edit);
    try_edit(config, outline_move(config, &item, 0, &edit, &error), &edit);
    try_edit(config, outline_delete(config, &item, &edit, &error), &edit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct fabric *fabric;
    if (!fabric)
        fabric = two_hosts();
    char *text = xstrndup((const char *)data, size), *typed = text;
    const char *texts[CONFIG_FILES];
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        texts[file] = strsep(&typed, "\f");
    struct config *config = config_from_texts(texts);
    struct findings mended = {0};
    if (typed)
        edit_last_item(config, (unsigned char)*typed % ITEM_KINDS, typed + (*typed != '\0'));
    else
        check_fix_files(config, ~0U, size % 2 ? fabric : NULL, LOW_TURN_PACKET, &mended);
    findings_free(&mended);
    config_free(config);
    free(text);
    return 0;
}
