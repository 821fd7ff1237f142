/* Arrays that end at a page that may not be touched, and a digest of their bits. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noipa))
#define HELPER __attribute__((noipa, optimize("O0"), tensoropt("off"), unused)) static

HELPER void *fenced(size_t bytes)
{
    size_t room = (bytes + 4095) / 4096 * 4096;
    char *pages = (char *)mmap(0, room + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 4096, room, PROT_READ | PROT_WRITE);
    return pages + 4096 + room - bytes;
}

HELPER float *floats(size_t count)
{
    static uint32_t state = 1;
    float *array = (float *)fenced(count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        array[i] = (float)((int32_t)(state = state * 1664525 + 1013904223) >> 16) / 30011;
    return array;
}

HELPER void digest(const void *data, size_t bytes)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes; i++)
        hash = hash * 1000003 + ((const unsigned char *)data)[i];
    printf("%016llx\n", (unsigned long long)hash);
}

#define SHOW(array, count) digest(array, (count) * sizeof *(array))
