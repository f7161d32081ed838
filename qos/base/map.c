#include "qos/base/map.h"

#include "qos/base/alloc.h"
#include "qos/base/rng.h"

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = rng_next(&(struct rng){key}) & mask;
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *find_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->value : NULL;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_clear(struct map *map, void (*free_value)(void *))
{
    for (size_t i = 0; free_value && i < map->capacity; i++)
        if (map->slots[i].value)
            free_value(map->slots[i].value);
    free(map->slots);
    *map = (struct map){0};
}

/* FNV-1a. */
uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}
