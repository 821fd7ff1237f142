/* Child processes that end at a deadline or on an interrupt, with all that they have started. */
#ifndef TENSOROPT_CHILD_H
#define TENSOROPT_CHILD_H

#include <signal.h>
#include <stdbool.h>

struct limits {
    double deadline; /* of `seconds_now` */
    volatile sig_atomic_t *interrupted;
};

struct child {
    pid_t id;
    int lifeline; /* a pipe that closes when it ends */
};

/* As `fork`: in the child, `id` is 0. */
struct child child_start(void);
/* Runs a command, with its errors going to `log` and its temporary files to `folder`. */
struct child child_execute(const char *const *words, const char *log, const char *folder);
/* Waits for its end. */
bool child_succeeds(struct child child, const struct limits *limits);

int usable_cores(void);

#endif
