/* Chooses between the portable kernels and their vector versions, when a module loads. */
#ifndef CART_DISPATCH_H
#define CART_DISPATCH_H

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#define CART_X86 1
#include <immintrin.h>
#define CART_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define CART_AVX512 __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,bmi,bmi2,popcnt")))
/* Look-ups fill the queue of cache misses, and the processor's own prefetch falls behind. */
#define cart_fetch_ahead(entry) __builtin_prefetch((const void *)((size_t)(entry) + 2048))
#else
#define CART_X86 0
#endif

/* A processor that has one of these has those before it. */
enum { CART_PORTABLE, CART_WITH_AVX2, CART_WITH_AVX512 };

static int cart_kernels = CART_PORTABLE;

/* Takes the best that the processor has, up to CART_CORE_KERNELS, and returns its name. */
static const char *cart_choose_kernels(void) {
    static const char *const names[] = {"portable", "avx2", "avx512"};
    const char *limit = getenv("CART_CORE_KERNELS");
#if CART_X86
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        int is_wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
        cart_kernels = is_wide ? CART_WITH_AVX512 : CART_WITH_AVX2;
    }
#endif
    for (int level = 0; limit && level < cart_kernels; level++) {
        if (!strcmp(limit, names[level])) cart_kernels = level;
    }
    return names[cart_kernels];
}

#endif
