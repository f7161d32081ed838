/* Making one change to a text in another that has been edited elsewhere. */
#include "qos/config/document.h"

#include <stdio.h>

enum {
    UNMATCHED = -1,
    MOST_DIFFERENCES = 2000, /* past this many lines, all between the first and the last differs */
};

/* Each with its line end. */
struct lines {
    struct slice *at;
    size_t count, capacity;
};

static struct lines split(struct slice text)
{
    struct lines lines = {xcalloc(1, sizeof *lines.at), .capacity = 1};
    for (size_t at = 0, length; at < text.length; at += length) {
        const char *end = memchr(text.at + at, '\n', text.length - at);
        length = end ? (size_t)(end + 1 - text.at) - at : text.length - at;
        *vec_add(&lines) = (struct slice){text.at + at, length};
    }
    return lines;
}

/* Myers's search for the fewest differences: `reach` has, for each count d of them and each
 * diagonal k, the furthest line of the first text that can be got to. */
static int reached(const int *reach, int d, int k)
{
    return reach[d * (d + 1) / 2 + (k + d) / 2];
}

static int diagonal_before(const int *reach, int d, int k)
{
    bool inserts =
        k == -d || (k != d && reached(reach, d - 1, k - 1) < reached(reach, d - 1, k + 1));
    return inserts ? k + 1 : k - 1;
}

static int run_start(const int *reach, int d, int k)
{
    int before = d ? diagonal_before(reach, d, k) : k;
    return d ? reached(reach, d - 1, before) + (before < k) : 0;
}

static void trace_back(const int *reach, int d, int k, int *partner)
{
    for (; d >= 0; k = d ? diagonal_before(reach, d, k) : 0, d--)
        for (int x = run_start(reach, d, k); x < reached(reach, d, k); x++)
            partner[x] = x - k;
}

static void match_start(const struct lines *a, int n, const struct lines *b, int m, int *partner)
{
    VEC(int) reach = {0};
    bool done = false;
    for (int d = 0; d <= MOST_DIFFERENCES && !done; d++) {
        for (int k = -d; k <= d && !done; k += 2) {
            int x = run_start(reach.at, d, k);
            while (x < n && x - k < m && slice_equal(a->at[x], b->at[x - k]))
                x++;
            *vec_add(&reach) = x;
            if ((done = x >= n && x - k >= m))
                trace_back(reach.at, d, k, partner);
        }
    }
    vec_free(&reach);
}

/* For each line of `a`, and for its end, the same one of `b`; to be freed. */
static int *match_lines(const struct lines *a, const struct lines *b)
{
    int n = (int)a->count, m = (int)b->count, head = 0;
    int *partner = xcalloc(n + 1, sizeof *partner);
    while (head < n && head < m && slice_equal(a->at[head], b->at[head]))
        head++;
    for (int line = 0; line < n; line++)
        partner[line] = line < head ? line : UNMATCHED;
    for (partner[n] = m; n > head && m > head && slice_equal(a->at[n - 1], b->at[m - 1]);)
        partner[--n] = --m;
    match_start(a, n, b, m, partner);
    return partner;
}

/* Lines from `first` up to, and without, `end`. */
struct run {
    int first, end;
};

struct merger {
    struct lines text, from, to;
    int *in_text, *in_to; /* the partners of `from`'s lines */
    int copied;           /* lines of `text` */
    FILE *out;
    bool mid_line;
};

static void put(struct merger *merger, const struct lines *lines, struct run run)
{
    for (int line = run.first; line < run.end; line++) {
        struct slice text = lines->at[line];
        if (merger->mid_line)
            fputc('\n', merger->out);
        fwrite(text.at, 1, text.length, merger->out);
        merger->mid_line = text.at[text.length - 1] != '\n';
    }
}

static bool stands_at(const struct merger *merger, int at, const struct lines *lines,
                      struct run run)
{
    if (at < 0 || at + run.end - run.first > (int)merger->text.count)
        return false;
    for (int line = run.first; line < run.end; line++)
        if (!slice_equal(merger->text.at[at++], lines->at[line]))
            return false;
    return true;
}

/* The lines of the text between the nearest neighbours of `old` that it still has. */
static struct run surroundings(const struct merger *merger, struct run old)
{
    while (old.first && merger->in_text[old.first - 1] == UNMATCHED)
        old.first--;
    while (merger->in_text[old.end] == UNMATCHED)
        old.end++;
    return (struct run){old.first ? merger->in_text[old.first - 1] + 1 : 0,
                        merger->in_text[old.end]};
}

static bool is_made_already(const struct merger *merger, struct run old, struct run new)
{
    struct run gap = surroundings(merger, old);
    if (new.first == new.end)
        return gap.first == gap.end;
    for (int at = gap.first; at + new.end - new.first <= gap.end; at++)
        if (stands_at(merger, at, &merger->to, new))
            return true;
    return false;
}

static bool is_matched(const struct merger *merger, int text_line)
{
    for (size_t line = 0; line < merger->from.count; line++)
        if (merger->in_text[line] == text_line)
            return true;
    return false;
}

/* Where the old lines stand together in the text, or where new ones belong; else UNMATCHED. */
static int find_place(const struct merger *merger, struct run old)
{
    if (old.first == old.end) {
        bool follows = !old.first || merger->in_text[old.first - 1] != UNMATCHED;
        return follows ? surroundings(merger, old).first : merger->in_text[old.end];
    }
    for (int line = old.first; line < old.end; line++) {
        int at = merger->in_text[line] - (line - old.first);
        if (merger->in_text[line] != UNMATCHED && stands_at(merger, at, &merger->from, old))
            return at;
    }
    /* They may have been moved. */
    for (int at = 0; at < (int)merger->text.count; at++)
        if (stands_at(merger, at, &merger->from, old) && !is_matched(merger, at))
            return at;
    return UNMATCHED;
}

static bool replace(struct merger *merger, struct run old, struct run new)
{
    int at = find_place(merger, old);
    if ((at == UNMATCHED || old.first == old.end) && is_made_already(merger, old, new))
        return true;
    if (at < merger->copied)
        return false;
    put(merger, &merger->text, (struct run){merger->copied, at});
    put(merger, &merger->to, new);
    merger->copied = at + old.end - old.first;
    return true;
}

static bool replace_all(struct merger *merger)
{
    struct run old = {0}, new = {0};
    for (; old.end <= (int)merger->from.count; old.end++) {
        if ((new.end = merger->in_to[old.end]) == UNMATCHED)
            continue;
        if ((old.first < old.end || new.first < new.end) && !replace(merger, old, new))
            return false;
        old.first = old.end + 1;
        new.first = new.end + 1;
    }
    put(merger, &merger->text, (struct run){merger->copied, (int)merger->text.count});
    return true;
}

static bool merge_lines(struct slice text, struct slice from, struct slice to, struct slice *merged)
{
    struct merger merger = {split(text), split(from), split(to)};
    char *bytes = NULL;
    merger.in_text = match_lines(&merger.from, &merger.text);
    merger.in_to = match_lines(&merger.from, &merger.to);
    merger.out = open_memstream(&bytes, &merged->length);
    bool clean = replace_all(&merger);
    fclose(merger.out);
    if (!clean)
        free(bytes);
    merged->at = clean ? bytes : NULL;
    free(merger.in_text);
    free(merger.in_to);
    vec_free(&merger.text);
    vec_free(&merger.from);
    vec_free(&merger.to);
    return clean;
}

bool slice_merge(struct slice text, struct slice from, struct slice to, struct slice *merged)
{
    if (slice_equal(text, from) || slice_equal(text, to) || slice_equal(from, to)) {
        *merged = slice_copy(slice_equal(text, from) ? to : text);
        return true;
    }
    /* Each of two has made the file, or one has removed what the other has edited. */
    return text.at && from.at && to.at && merge_lines(text, from, to, merged);
}
