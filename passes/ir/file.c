#include "passes/ir/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

const char *file_read(struct arena *arena, const char *path, size_t most_bytes,
                      struct file_text *file)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return arena_format(arena, "cannot read '%s': %s", path, strerror(errno));
    /* A pipe does not tell its size. */
    struct stat status;
    bool is_sized = !fstat(fileno(stream), &status) && S_ISREG(status.st_mode) && status.st_size;
    size_t room = is_sized ? (size_t)status.st_size : most_bytes;
    char *text = arena_alloc(arena, room > most_bytes ? 1 : room + 2);
    size_t bytes = room > most_bytes ? room : fread(text, 1, room + 1, stream);
    int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    if (cause)
        return arena_format(arena, "cannot read '%s': %s", path, strerror(cause));
    if (bytes > most_bytes)
        return arena_format(arena, "'%s' is larger than the limit of %zu KiB", path,
                            most_bytes >> 10);
    if (memchr(text, 0, bytes))
        return arena_format(arena, "'%s' is not text in UTF-8", path);
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    *file = (struct file_text){text + mark, bytes - mark};
    return NULL;
}
