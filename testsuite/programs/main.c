/* Prints a hash of the product at each size on the command line.  At a negative size the result
   overlaps an operand, and at "fork" a child process ends at once. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void product(int n, const float *a, const float *b, float *c);

static void run(int n, int overlaps)
{
    float *a = malloc(sizeof *a * 3 * n * n), *c = overlaps ? a + 1 : a + 2 * n * n;
    for (int i = 0; i < 3 * n * n; i++)
        a[i] = (float)(drand48() - 0.5) / 4;
    product(n, a, a + n * n, c);
    unsigned hash = 0;
    for (size_t i = 0; i < sizeof *c * n * n; i++)
        hash = 31 * hash + ((unsigned char *)c)[i];
    printf("%d: %x\n", n, hash);
    fflush(stdout);
    free(a);
}

int main(int argc, char **argv)
{
    for (int a = 1; a < argc; a++) {
        if (strcmp(argv[a], "fork") != 0)
            run(abs(atoi(argv[a])), argv[a][0] == '-');
        else if (fork() == 0)
            exit(0);
        else
            wait(NULL);
    }
    return 0;
}
