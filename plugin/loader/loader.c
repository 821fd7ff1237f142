/* GCC hands `-fplugin=tensoropt.so` straight to dlopen, which knows nothing of GCC's versions.
   So this is what stands on the library path, and it opens the plugin for the GCC that asks. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int plugin_is_GPL_compatible;

/* How GCC's plugin_gcc_version begins. */
struct gcc_version {
    const char *number;
};

typedef int initializer(void *plugin, const struct gcc_version *version);

EXPORTED initializer plugin_init;

int plugin_init(void *plugin, const struct gcc_version *version)
{
    Dl_info loader;
    dladdr(&plugin_is_GPL_compatible, &loader);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*stensoropt/%s/tensoropt.so",
             (int)(basename(loader.dli_fname) - loader.dli_fname), loader.dli_fname,
             version->number);
    void *library = dlopen(path, RTLD_NOW);
    initializer *initialize = library ? (initializer *)dlsym(library, "plugin_init") : NULL;
    if (initialize)
        return initialize(plugin, version);
    fprintf(stderr,
            "tensoropt: %s\ntensoropt: to install it for GCC %s, run `make install` with CC and "
            "CXX set to that compiler\n",
            dlerror(), version->number);
    return 1;
}
