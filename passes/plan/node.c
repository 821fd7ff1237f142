/* Walks and prints the tree of a plan. */
#include "passes/plan/node.h"

#include "passes/plan/tile.h"

#include <string.h>

void collect_tiles(struct arena *arena, const struct node *node, struct tiles *tiles)
{
    if (node->tile)
        PUSH(arena, *tiles, node->tile);
    for (int c = node->kind == NODE_CHOICE; c < node->children.count; c++)
        collect_tiles(arena, node->children.at[c], tiles);
}

struct page {
    struct arena *arena;
    struct strings lines;
    int depth;
};

static void write_lines(struct page *page, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        PUSH(page->arena, page->lines,
             arena_format(page->arena, "%*s%.*s\n", 4 * page->depth, "", length, text));
        text += length + (text[length] == '\n');
    }
}

static void open_block(struct page *page, const char *header, const char *remark)
{
    write_lines(page, remark ? arena_format(page->arena, "%s { /* %s */", header, remark)
                             : arena_format(page->arena, "%s {", header));
    page->depth++;
}

static void open_loop(struct page *page, struct axis axis, const char *step, const char *remark)
{
    const char *counter = symbol_text(page->arena, axis.counter);
    open_block(page,
               arena_format(page->arena, "for (%s = %s; %s < %s; %s%s%s)", counter,
                            poly_text(axis.range.lower), counter, poly_text(axis.range.upper),
                            counter, step ? " += " : "++", step ? step : ""),
               remark);
}

static void close_to(struct page *page, int depth)
{
    while (page->depth > depth) {
        page->depth--;
        write_lines(page, "}");
    }
}

static void write_tile(struct page *page, const struct tile *tile)
{
    struct arena *arena = page->arena;
    FOR_EACH (axis, tile->outer)
        open_loop(page, *axis, NULL, NULL);
    if (tile->blocked)
        write_lines(page, arena_format(arena, "/* in cache blocks of %s and %s */",
                                       symbol_text(arena, tile->lane.counter),
                                       symbol_text(arena, tile->blocked->counter)));
    FOR_EACH (axis, tile->shared)
        open_loop(page, *axis, NULL, NULL);
    if (tile->row.counter)
        open_loop(page, tile->row, arena_format(arena, "%d", tile->rows), "rows at once");
    if (tile->lane.counter)
        open_loop(page, tile->lane, arena_format(arena, "%d", tile->lanes * tile->vectors),
                  arena_format(arena, "%d vectors at once", tile->vectors));
    FOR_EACH (loop, tile->reordered)
        write_lines(page,
                    arena_format(arena, "/* the sum over %s runs across %d lanes */",
                                 symbol_text(arena, (*loop)->counter), tile->reordered_lanes));
    write_lines(page, statements_text(arena, tile->statements));
}

static void write_buffer(struct page *page, const struct buffer *buffer)
{
    const char *text = arena_format(page->arena, "%s %s", scalar_c_name(buffer->tensor->type),
                                    buffer->tensor->name);
    for (int d = 0; d < buffer->tensor->rank; d++)
        if (!poly_is(buffer->extent[d], 1))
            text = arena_format(page->arena, "%s[%s]", text, poly_text(buffer->extent[d]));
    write_lines(page, arena_format(page->arena, "%s; /* in scratch memory */", text));
}

static void open_strip(struct page *page, const struct strip *strip)
{
    if (strip->time.counter)
        open_loop(page, strip->time, "steps", NULL);
    if (strip->slab)
        open_loop(page, (struct axis){strip->slab->first, strip->slab->range},
                  poly_text(strip->slab->height), NULL);
    open_loop(page, (struct axis){strip->first, strip->range}, poly_text(strip->height), NULL);
    if (strip->time.counter)
        open_block(
            page, "for (each of the steps)",
            arena_format(page->arena, "the strip moves back by %lld", (long long)strip->slope));
}

static void write_node(struct page *page, const struct node *node)
{
    int depth = page->depth;
    FOR_EACH (buffer, node->buffers)
        write_buffer(page, *buffer);
    if (node->kind == NODE_LOOP)
        open_loop(page, node->loop, NULL, NULL);
    if (node->kind == NODE_STRIP)
        open_strip(page, node->strip);
    if (node->kind == NODE_TILE)
        write_tile(page, node->tile);
    if (node->kind == NODE_CHOICE) {
        struct strings tests = {0};
        FOR_EACH (condition, node->conditions)
            PUSH(page->arena, tests, arena_format(page->arena, "%s >= 0", poly_text(*condition)));
        open_block(page,
                   arena_format(page->arena, "if (%s)", strings_join(page->arena, tests, " && ")),
                   NULL);
    }
    FOR_EACH (child, node->children) {
        if (node->kind == NODE_CHOICE && child != node->children.at) {
            page->depth--;
            open_block(page, "} else", NULL);
        }
        write_node(page, *child);
    }
    close_to(page, depth);
}

char *node_text(struct arena *arena, const struct node *node)
{
    struct page page = {.arena = arena};
    write_node(&page, node);
    return strings_join(arena, page.lines, "");
}
