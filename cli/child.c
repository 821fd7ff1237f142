#include "cli/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

enum { POLL_MILLISECONDS = 20 };

struct child child_start(void)
{
    int ends[2];
    pid_t id = pipe(ends) ? -1 : fork();
    if (id < 0)
        fail("cannot start a process");
    setpgid(id, 0);
    if (!id)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(ends[id != 0]);
    return (struct child){id, ends[0]};
}

struct child child_execute(const char *const *words, const char *log, const char *folder)
{
    struct child child = child_start();
    if (child.id)
        return child;
    dup2(open(log, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
    setenv("TMPDIR", folder, 1);
    execvp(words[0], (char *const *)words);
    dprintf(STDERR_FILENO, "cannot run '%s'; name the compiler with --cc", words[0]);
    _Exit(1);
}

bool child_succeeds(struct child child, const struct limits *limits)
{
    int status = 1;
    struct pollfd end = {.fd = child.lifeline, .events = POLLIN};
    while (waitpid(child.id, &status, poll(&end, 1, POLL_MILLISECONDS) > 0 ? 0 : WNOHANG) == 0)
        if (*limits->interrupted || seconds_now() > limits->deadline)
            kill(-child.id, SIGKILL);
    close(child.lifeline);
    return status == 0;
}

int usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}
