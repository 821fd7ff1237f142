#include "passes/report/replace.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_is_regular(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

static bool write_text(const char *path, const char *text)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return false;
    bool written = fputs(text, out) >= 0;
    return !fclose(out) && written;
}

const char *file_replace(struct arena *arena, const char *path, const char *text)
{
    /* Renaming onto a device or a link, such as /dev/stdout, would destroy it. */
    struct stat status;
    bool in_place = !lstat(path, &status) && !S_ISREG(status.st_mode);
    const char *draft = in_place ? path : arena_format(arena, "%s.%d.tmp", path, (int)getpid());
    if (write_text(draft, text) && (in_place || !rename(draft, path)))
        return NULL;
    const char *error = arena_format(arena, "cannot write '%s': %s", path, strerror(errno));
    if (!in_place)
        unlink(draft);
    return error;
}
