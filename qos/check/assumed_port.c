/* The one port that commands assume when there is no fabric to ask. */
#include "qos/check.h"

#include <sys/param.h>

enum {
    COMMON_VLS = 8,
    COMMON_ENTRIES = 8,
};

struct assumed_port check_bare_port(unsigned most_vls, uint16_t weighted_vls)
{
    unsigned vls = MIN(weighted_vls >> COMMON_VLS ? DATA_VLS : COMMON_VLS, most_vls);
    return (struct assumed_port){vls, {MAX(vls, COMMON_ENTRIES), MAX(vls, COMMON_ENTRIES)}};
}

struct assumed_port check_assumed_port(const struct settings *settings, enum port_type type,
                                       const struct type_tables *written)
{
    const struct arbitration *tables = &written->arbitration;
    uint16_t weighted = 0;
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++)
        if (written->origin[kind].file != CONFIG_FILES)
            weighted |= vlarb_weighted_vls(arbitration_table(tables, kind));
    struct assumed_port port = check_bare_port(settings_type_vls(settings, type), weighted);
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++)
        if (written->origin[kind].file != CONFIG_FILES)
            port.room[kind] = MAX(port.room[kind], arbitration_table(tables, kind)->count);
    port.arbitration = (struct arbitration){
        vlarb_fit(&tables->high, port.vls, port.room[TABLE_HIGH]),
        vlarb_fit(&tables->low, port.vls, port.room[TABLE_LOW]), tables->limit};
    port.row = sl2vl_fit(&written->row, port.vls);
    return port;
}
