/* A failed check prints its place and ends the test. */
#ifndef TENSOROPT_TEST_CHECK_H
#define TENSOROPT_TEST_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* That the text, which may be null, holds the part. */
#define CHECK_SAYS(text, part)                                                                     \
    do {                                                                                           \
        const char *said = (text);                                                                 \
        if (!said || !strstr(said, part)) {                                                        \
            fprintf(stderr, "%s:%d: '%s' lacks '%s'\n", __FILE__, __LINE__, said ? said : "",      \
                    part);                                                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#endif
