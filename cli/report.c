/* `tensoropt report` and `tensoropt diff`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/gather.h"
#include "passes/report/print.h"

static struct output standard_output(void)
{
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    return (struct output){stdout, isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
                                       terminal && strcmp(terminal, "dumb") != 0};
}

static void write_page(const char *path, struct entries entries)
{
    FILE *page = fopen(path, "we");
    if (page)
        print_html(page, entries);
    if (!page || ferror(page) || fclose(page))
        fail("cannot write '%s': %s", path, strerror(errno));
}

static int run_report(struct arena *arena, int argc, char **argv)
{
    static const struct option options[] = {{"html", required_argument, NULL, 'H'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"top", required_argument, NULL, 't'},
                                            {"all", no_argument, NULL, 'a'},
                                            {0}};
    const char *page = NULL;
    bool as_json = false;
    int top = 10;
    for (int option; (option = next_option(argc, argv, "", options)) != -1;)
        switch (option) {
        case 'H': page = optarg; break;
        case 'j': as_json = true; break;
        case 't': top = (int)option_number("--top", optarg, 0, 1e9); break;
        default: top = INT32_MAX;
        }
    struct collection collection = optind < argc ? gather(arena, argv + optind, argc - optind)
                                                 : gather(arena, (char *[]){"."}, 1);
    struct entries entries = collection_merged(&collection);
    if (page)
        write_page(page, entries);
    if (as_json)
        print_json(stdout, entries);
    else
        print_summary(standard_output(), entries, top);
    collection_free(&collection);
    return 0;
}

const struct command report_command = {
    "report", "summarise a project's reports, as text or as a page",
    "Usage: tensoropt report [--html FILE] [--json] [--top N | --all] [PATH]...\n"
    "\n"
    "Ranks the loop nests of a build by the time at stake. A PATH is a folder, a JSON\n"
    "report, an object, an archive, a linked program or a profile; by default it is\n"
    "the current folder. Compile with -fplugin-arg-tensoropt-report first.\n"
    "\n"
    "  --html FILE  also write one self-contained page\n"
    "  --json       print the merged report in place of the text\n"
    "  --top N      list N regions in each section (default 10)\n"
    "  --all        list them all, and the trivial loops too\n"
    "\n"
    "Examples:\n"
    "  tensoropt report build\n"
    "  tensoropt report --html report.html ./program tensoropt-profile.jsonl\n",
    run_report};

static int run_diff(struct arena *arena, int argc, char **argv)
{
    static const struct option options[] = {{"markdown", no_argument, NULL, 'm'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"tolerance", required_argument, NULL, 't'},
                                            {0}};
    enum diff_style style = DIFF_TEXT;
    double percent = 5;
    for (int option; (option = next_option(argc, argv, "", options)) != -1;)
        if (option == 't')
            percent = option_number("--tolerance", optarg, 0, 1e6);
        else
            style = option == 'm' ? DIFF_MARKDOWN : DIFF_JSON;
    if (argc - optind != 2)
        fail("diff takes two paths, OLD and NEW; see 'tensoropt diff --help'");
    struct collection old = gather(arena, argv + optind, 1);
    struct collection now = gather(arena, argv + optind + 1, 1);
    int lost = print_diff(standard_output(), collection_merged(&old), collection_merged(&now),
                          percent / 100, style);
    collection_free(&old);
    collection_free(&now);
    return lost ? EXIT_REGRESSION : 0;
}

const struct command diff_command = {
    "diff", "show what a change gained and lost",
    "Usage: tensoropt diff [--markdown | --json] [--tolerance PERCENT] OLD NEW\n"
    "\n"
    "Compares two builds, each a folder, a JSON report, an object, an archive or a\n"
    "program. Regions are matched by function and structure, so moved lines do not\n"
    "count. Exits with 1 if a nest stopped being rewritten or its estimate worsened,\n"
    "and with 2 on trouble.\n"
    "\n"
    "  --markdown           print tables, for a review\n"
    "  --json               print the changes as JSON\n"
    "  --tolerance PERCENT  how much an estimate may change unremarked (default 5)\n"
    "\n"
    "Example:\n"
    "  tensoropt report --json build > before.json\n"
    "  make && tensoropt diff before.json build\n",
    run_diff};
