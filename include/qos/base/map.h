/* A hash table from 64-bit keys, such as GUIDs, to pointers. All zeros is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot {
        uint64_t key;
        void *value; /* NULL in a free slot */
    } * slots;
    size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t key);
/* `value` is not NULL. */
void map_put(struct map *map, uint64_t key, void *value);
/* Calls `free_value`, unless it is NULL, on each value, and leaves the map empty. */
void map_clear(struct map *map, void (*free_value)(void *));

uint64_t hash_bytes(const void *bytes, size_t length);
