/* A project's records as one JSON document, and as a page around that. */
#include "passes/report/print.h"

#include <string.h>

#include "passes/ir/embed.h"
#include "passes/report/record.h"

EMBED(page_markup, "passes/report/page/page.html");
EMBED(page_style, "passes/report/page/page.css");
EMBED(page_formulas, "passes/report/page/formulas.js");
EMBED(page_charts, "passes/report/page/charts.js");
EMBED(page_detail, "passes/report/page/detail.js");
EMBED(page_table, "passes/report/page/table.js");

enum { SOURCE_MAX_BYTES = 16 << 20, LINES_BEFORE = 8, LINES_AFTER = 12, MAX_LINES = 200 };
enum { PART = 500 };

/* Over a record's counts and the members of one of its estimates, in this order.  The bandwidth
   is that of the first level whose capacity holds `held_bytes`. */
static const char roofline_formulas[] =
    "{\"held_bytes\":\"max(bytes_in, bytes_out)\","
    "\"intensity\":\"flops/bytes\","
    "\"ridge\":\"peak_gflops/gb_per_s\","
    "\"attainable_gflops\":\"min(peak_gflops, intensity*gb_per_s)\","
    "\"seconds\":\"max((1 - flops_saved)*flops/peak_gflops, bytes/gb_per_s)/1000000000\"}";

/* In JSON a `<` can only stand in a string, where its escape means the same; and without one no
   text can end the script element that holds it. */
static void print_embeddable(FILE *stream, const char *json, size_t bytes)
{
    for (const char *mark; (mark = memchr(json, '<', bytes)); json = mark + 1) {
        fwrite(json, 1, (size_t)(mark - json), stream);
        fputs("\\u003c", stream);
        bytes -= (size_t)(mark + 1 - json);
    }
    fwrite(json, 1, bytes, stream);
}

static void print_value(FILE *stream, const json_t *value)
{
    struct arena arena = {0};
    const char *text = json_dumped(&arena, value, 0);
    print_embeddable(stream, text, strlen(text));
    arena_free(&arena);
}

/* `listings` gives the position of each path's listing, or is null. */
static void print_records(FILE *stream, struct entries entries, const json_t *listings)
{
    FOR_EACH (each, entries) {
        const struct entry *entry = *each;
        json_auto_t *summary =
            json_pack("{si sf so? so? so? sO* sO*}", "copies", entry->copies, "at_stake",
                      entry->stake, "before", json_real(entry->before), "now",
                      json_real(entry->now), "best", json_real(entry->best), "runs", entry->runs,
                      "listing", entry->path ? json_object_get(listings, entry->path) : NULL);
        if (entry->runs)
            json_object_set_new(summary, "measured", json_real(entry->measured_seconds));
        fputs(each == entries.at ? "\n" : ",\n", stream);
        print_embeddable(stream, entry->record.text, entry->record.bytes - 1);
        fputs(",\"summary\":", stream);
        print_value(stream, summary);
        fputc('}', stream);
    }
}

void print_json(FILE *stream, struct entries entries)
{
    fprintf(stream, "{\"format\":%d,\"regions\":[", REPORT_FORMAT);
    print_records(stream, entries, NULL);
    fprintf(stream, "\n],\"formulas\":%s}\n", roofline_formulas);
}

/* The lines around the entries, by number.  An unreadable file has none. */
static json_t *listing_json(const char *path, struct entries entries)
{
    struct arena arena = {0};
    struct strings lines = {0};
    struct file_text file;
    if (!file_read(&arena, path, SOURCE_MAX_BYTES, &file))
        for (char *rest = (char *)file.text, *line;
             (line = strsep(&rest, "\n")) && (rest || *line);)
            PUSH(&arena, lines, arena_format(&arena, "%.*s", (int)strcspn(line, "\r"), line));
    json_t *listing = json_object();
    FOR_EACH (entry, entries) {
        int64_t line = (*entry)->line, last = (*entry)->last_line;
        last = (last > line && last < line + MAX_LINES ? last : line) + LINES_AFTER;
        for (int64_t n = line > LINES_BEFORE ? line - LINES_BEFORE : 1;
             n <= last && n <= lines.count; n++)
            json_object_set_new(listing, arena_format(&arena, "%d", (int)n),
                                json_text(lines.at[n - 1]));
    }
    arena_free(&arena);
    return listing;
}

/* Returns the position of each path's listing. */
static json_t *print_listings(FILE *stream, struct entries entries)
{
    struct arena arena = {0};
    struct entries *by_path = NEW_ARRAY(&arena, struct entries, entries.count);
    json_t *positions = json_object();
    FOR_EACH (entry, entries) {
        const char *path = (*entry)->path;
        if (path && !json_object_get(positions, path))
            json_object_set_new_nocheck(positions, path,
                                        json_integer((json_int_t)json_object_size(positions)));
        if (path)
            PUSH(&arena, by_path[json_integer_value(json_object_get(positions, path))], *entry);
    }
    fputc('[', stream);
    for (size_t p = 0; p < json_object_size(positions); p++) {
        json_auto_t *listing = listing_json(by_path[p].at[0]->path, by_path[p]);
        fputs(p ? ",\n" : "", stream);
        print_value(stream, listing);
    }
    fputc(']', stream);
    arena_free(&arena);
    return positions;
}

void print_html(FILE *stream, struct entries entries)
{
    const char *end_of_head = strstr(page_markup, "</head>");
    const char *end_of_body = strstr(page_markup, "</body>");
    fprintf(stream, "%.*s<style>\n%s</style>\n%.*s", (int)(end_of_head - page_markup), page_markup,
            page_style, (int)(end_of_body - end_of_head), end_of_head);
    fputs("<script type=\"application/json\" id=\"listings\">", stream);
    json_auto_t *listings = print_listings(stream, entries);
    fprintf(stream, "</script>\n<script>\n%s%s%s%s</script>\n", page_formulas, page_charts,
            page_detail, page_table);
    /* In parts, so that a large page can be used while the rest of it loads. */
    for (int first = 0; !first || first < entries.count; first += PART) {
        int count = entries.count - first < PART ? entries.count - first : PART;
        fprintf(stream, "<script type=\"application/json\">{\"formulas\":%s,\"regions\":[",
                roofline_formulas);
        print_records(stream, (struct entries){count ? entries.at + first : NULL, count, 0},
                      listings);
        fputs("]}</script><script>addPart()</script>\n", stream);
    }
    fputs(end_of_body, stream);
}
