/* Chooses between the portable kernels and their vector versions, when a module loads. */
#ifndef CART_DISPATCH_H
#define CART_DISPATCH_H

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#define CART_X86 1
#include <cpuid.h>
#include <immintrin.h>
#define CART_FOUR __attribute__((target("sse4.1")))
#define CART_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define CART_AVX512 __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,bmi,bmi2,popcnt")))
#else
#define CART_X86 0
#endif

#if defined(__AARCH64EL__) && defined(__GNUC__)
#define CART_NEON 1
#include <arm_neon.h>
#define CART_FOUR /* every ARM64 processor has NEON */
#else
#define CART_NEON 0
#endif

#define CART_VECTORS (CART_X86 || CART_NEON)

/* Look-ups fill the queue of cache misses, and the processor's own prefetch falls behind. */
#define cart_fetch_ahead(entry) __builtin_prefetch((const void *)((size_t)(entry) + 2048))

/* A processor that has one of these has those before it. Four lanes are NEON or SSE4.1. */
enum { CART_PORTABLE, CART_WITH_FOUR, CART_WITH_AVX2, CART_WITH_AVX512 };

static int cart_kernels = CART_PORTABLE;

/* The widest version of a kernel that has none for AVX-512. */
#if CART_X86
#define CART_UP_TO_8(name) \
    (cart_kernels >= CART_WITH_AVX2 ? cart_##name##_avx2 : cart_##name##_four)
#else
#define CART_UP_TO_8(name) cart_##name##_four
#endif

#if CART_X86
/* Asks the processor itself, because with Zig's runtime __builtin_cpu_supports always says no. */
static int cart_best_kernels(void) {
    const unsigned avx2 = bit_AVX2 | bit_BMI | bit_BMI2;
    const unsigned avx512 = bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
    const unsigned avx_registers = 0x06, avx512_registers = 0xE6;
    unsigned basic = 0, extended = 0, saved = 0, a, b, c, d;
    __get_cpuid(1, &a, &b, &basic, &d);
    __get_cpuid_count(7, 0, &a, &extended, &c, &d);
    /* The registers that the operating system saves for each thread. */
    if (basic & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!(basic & bit_SSE4_1)) return CART_PORTABLE;
    if (~extended & avx2 || ~saved & avx_registers) return CART_WITH_FOUR;
    return ~extended & avx512 || ~saved & avx512_registers ? CART_WITH_AVX2 : CART_WITH_AVX512;
}
#else
static int cart_best_kernels(void) { return CART_NEON ? CART_WITH_FOUR : CART_PORTABLE; }
#endif

/* Takes the best that the processor has, up to CART_CORE_KERNELS, and returns its name. */
static const char *cart_choose_kernels(void) {
    static const char *const names[] = {"portable", CART_NEON ? "neon" : "sse4", "avx2", "avx512"};
    const char *limit = getenv("CART_CORE_KERNELS");
    cart_kernels = cart_best_kernels();
    for (int level = 0; limit && level < cart_kernels; level++) {
        if (!strcmp(limit, names[level])) cart_kernels = level;
    }
    return names[cart_kernels];
}

#endif
