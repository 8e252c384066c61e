/* Chooses the instruction set once, when the library is loaded. */
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

static const char *const names[] = {"baseline", "avx2", "avx512"};

int eqv_path;

static int best_path(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        int avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                     __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
        return avx512 ? EQV_AVX512 : EQV_AVX2;
    }
#endif
    return EQV_BASELINE;
}

__attribute__((constructor)) static void choose_path(void)
{
    const char *wanted = getenv("EQUIVAR_CPU");
    eqv_path = best_path();
    for (int path = 0; wanted && path < eqv_path; path++)
        if (strcmp(wanted, names[path]) == 0)
            eqv_path = path;
}

const char *eqv_cpu_path(void)
{
    return names[eqv_path];
}
