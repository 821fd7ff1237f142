/* Finds the reports and profiles in folders, files, objects, archives and programs. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/gather.h"
#include "passes/report/record.h"
#include "passes/report/replace.h"

enum { SNIFF_BYTES = 256 };

struct gatherer {
    struct collection *collection;
    int found; /* reports and profiles */
};

static void gather_sections(struct gatherer *g, const char *path, Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || strcmp(name, REPORT_SECTION) != 0)
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (!data || !data->d_buf)
            fail("%s: its %s section is cut off", path, REPORT_SECTION);
        fail_on(collection_add_reports(g->collection, path,
                                       (struct file_text){data->d_buf, data->d_size}));
        g->found++;
    }
}

static bool is_cut_off(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_shoff && !elf_nextscn(elf, NULL);
}

/* Returns whether it is an object, an archive or a program. */
static bool gather_binary(struct gatherer *g, const char *path, int descriptor, bool was_named)
{
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL), *member;
    Elf_Kind kind = elf_kind(elf);
    if (was_named && is_cut_off(elf))
        fail("%s: it is cut off", path);
    if (kind == ELF_K_ELF)
        gather_sections(g, path, elf);
    for (Elf_Cmd next = ELF_C_READ; kind == ELF_K_AR && (member = elf_begin(descriptor, next, elf));
         elf_end(member)) {
        gather_sections(g, path, member);
        next = elf_next(member);
    }
    elf_end(elf);
    return kind != ELF_K_NONE;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcasecmp(text + strlen(text) - strlen(end), end);
}

static bool starts_with_member(const char *head, const char *name)
{
    return strstr(head, "\"format\"") && strstr(head, name);
}

static void gather_text(struct gatherer *g, const char *path)
{
    struct arena scratch = {0};
    struct file_text file;
    fail_on(file_read(&scratch, path, REPORT_MAX_BYTES, &file));
    const char *head = arena_format(&scratch, "%.*s", SNIFF_BYTES, file.text);
    bool is_profile = !strstr(head, "\"regions\"") &&
                      (ends_with(path, ".jsonl") || starts_with_member(head, "\"key\""));
    fail_on(
        (is_profile ? collection_add_profile : collection_add_reports)(g->collection, path, file));
    g->found++;
    arena_free(&scratch);
}

/* A folder holds other JSON too.  Ours is known by its usual names, or by how it starts. */
static bool looks_like_ours(const char *path, int descriptor)
{
    char head[SNIFF_BYTES + 1] = "";
    if (ends_with(path, ".tensoropt.json") || ends_with(path, "tensoropt-profile.jsonl"))
        return true;
    bool is_lines = ends_with(path, ".jsonl");
    return (is_lines || ends_with(path, ".json")) && pread(descriptor, head, SNIFF_BYTES, 0) > 0 &&
           starts_with_member(head, is_lines ? "\"key\"" : "\"regions\"");
}

static void gather_file(struct gatherer *g, const char *path, bool was_named)
{
    int descriptor = file_is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (!gather_binary(g, path, descriptor, was_named) &&
        (was_named || looks_like_ours(path, descriptor)))
        gather_text(g, path);
    if (descriptor >= 0)
        close(descriptor);
}

/* A hit in a compiler cache renews the object but not the JSON file beside it. */
static bool gather_object_instead(struct gatherer *g, const char *path)
{
    static const char suffix[] = ".tensoropt.json";
    int found = g->found;
    if (ends_with(path, suffix))
        gather_file(g,
                    arena_format(g->collection->arena, "%.*s.o",
                                 (int)(strlen(path) - strlen(suffix)), path),
                    false);
    return g->found > found;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void gather_path(struct gatherer *g, char *path)
{
    FTS *walk =
        fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk)
        fail("cannot read '%s': %s", path, strerror(errno));
    for (FTSENT *file; (file = fts_read(walk));) {
        bool was_named = file->fts_level == FTS_ROOTLEVEL;
        if (file->fts_info == FTS_D && !was_named && file->fts_name[0] == '.' &&
            strcmp(file->fts_name, ".libs") != 0)
            fts_set(walk, file, FTS_SKIP);
        else if (file->fts_info == FTS_D || file->fts_info == FTS_DP)
            continue;
        else if (was_named ||
                 (file->fts_info == FTS_F && !gather_object_instead(g, file->fts_path)))
            gather_file(g, file->fts_path, was_named);
    }
    fts_close(walk);
}

struct collection gather(struct arena *arena, char **paths, int count)
{
    struct collection collection = collection_new(arena);
    elf_version(EV_CURRENT);
    for (int p = 0; p < count; p++) {
        struct gatherer g = {&collection, 0};
        gather_path(&g, paths[p]);
        if (!g.found)
            fail("%s: it holds no report; compile with -fplugin-arg-tensoropt-report", paths[p]);
    }
    if (!collection.reports)
        fail("a profile needs its reports: name the program or the build folder too");
    collection_attach_profiles(&collection);
    FOR_EACH (warning, collection.warnings)
        fprintf(stderr, "tensoropt: %s\n", *warning);
    return collection;
}
