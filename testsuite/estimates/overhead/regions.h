#ifndef REGIONS_H
#define REGIONS_H

typedef void region(int n, int k, const float *a, const float *b, float *c);

struct regions {
    region *rewritten, *left_as_written;
};

extern const struct regions plain, profiled;

#endif
