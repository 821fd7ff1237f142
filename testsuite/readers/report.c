/* Reports and profiles, and all that is printed from them.  A null byte parts the two. */
#include <string.h>

#include "passes/report/print.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct arena arena = {0};
    struct collection collection = collection_new(&arena);
    const char *text = memcpy(arena_alloc(&arena, bytes + 2), data, bytes);
    const char *profile = text + strlen(text) + 1;
    collection_add_reports(&collection, "report", (struct file_text){text, strlen(text)});
    collection_add_profile(&collection, "profile", (struct file_text){profile, strlen(profile)});
    collection_attach_profiles(&collection);
    struct entries entries = collection_merged(&collection), first = entries, rest = entries;
    first.count /= 2;
    rest.count -= first.count;
    rest.at = first.count ? rest.at + first.count : rest.at;
    struct output out = {fopen("/dev/null", "w"), true};
    print_summary(out, entries, INT32_MAX);
    print_json(out.stream, entries);
    print_diff(out, first, rest, 0.05, (enum diff_style)(bytes % 3));
    fclose(out.stream);
    collection_free(&collection);
    arena_free(&arena);
    return 0;
}
