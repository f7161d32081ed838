/* Coordinates, and the SLs and VLs that follow from them. */
#include "qos/torus.h"

size_t torus_place_count(const struct torus_shape *shape)
{
    return (size_t)shape->radix[0] * shape->radix[1] * shape->radix[2];
}

size_t torus_index(const struct torus_shape *shape, struct torus_place place)
{
    return place.at[0] + shape->radix[0] * (place.at[1] + (size_t)shape->radix[1] * place.at[2]);
}

struct torus_place torus_place_at(const struct torus_shape *shape, size_t index)
{
    size_t row = index / shape->radix[0];
    return (struct torus_place){
        {index % shape->radix[0], row % shape->radix[1], row / shape->radix[1]}};
}

bool torus_step(const struct torus_shape *shape, struct torus_place *place, int dimension,
                enum torus_way way)
{
    unsigned last = shape->radix[dimension] - 1, *at = &place->at[dimension];
    if (*at != (way == TORUS_PLUS ? last : 0))
        *at = way == TORUS_PLUS ? *at + 1 : *at - 1;
    else if (shape->ring[dimension])
        *at = last - *at;
    else
        return false;
    return true;
}

struct label torus_place_text(struct torus_place place)
{
    return label_printf("%u,%u,%u", place.at[0], place.at[1], place.at[2]);
}

struct label torus_shape_text(const struct torus_shape *shape)
{
    struct label size = {""}, open = {""};
    bool has_ring = false;
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        if (shape->radix[d] < 2)
            continue;
        size = label_printf("%s%s%u", size.text, *size.text ? " x " : "", shape->radix[d]);
        if (!shape->ring[d])
            open = label_printf("%s%s%c", open.text, *open.text ? " and " : ", open in ", 'x' + d);
        has_ring |= shape->ring[d];
    }
    return label_printf("%s %s%s", *size.text ? size.text : "1", has_ring ? "torus" : "mesh",
                        has_ring ? open.text : "");
}

bool torus_wraps(unsigned radix, unsigned from, unsigned to)
{
    return 2 * (from > to ? from - to : to - from) > radix;
}

unsigned torus_path_sl(const struct torus_shape *shape, struct torus_place from,
                       struct torus_place to, unsigned policy_sl)
{
    unsigned sl = policy_sl & TORUS_LEVEL_BIT;
    for (int d = 0; d < TORUS_DIMENSIONS; d++)
        sl |= (unsigned)torus_wraps(shape->radix[d], from.at[d], to.at[d]) << d;
    return sl;
}

struct sl2vl torus_sl2vl(int in, int out, unsigned vls)
{
    struct sl2vl row;
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        bool level = sl & TORUS_LEVEL_BIT;
        if (out == TORUS_NO_DIMENSION)
            row.vl[sl] = vls >= 2 && level;
        else
            row.vl[sl] = (vls >= 2 && sl >> out & 1) | (vls >= 4 && in > out) << 1 |
                         (vls >= 8 && level) << 2;
    }
    return row;
}
