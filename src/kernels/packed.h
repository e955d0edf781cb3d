/* A flag for each row of a huge node, packed so that look-ups in any order stay in cache.
 *
 * A word has the flags of 32 rows in its low half, and in its high half the number that are set
 * before them. Rows count from the node's first.
 */
#ifndef CART_PACKED_H
#define CART_PACKED_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

#if defined(__GNUC__)
#define CART_PACKED static inline __attribute__((always_inline))
#else
#define CART_PACKED static inline
#endif

/* Compilers turn this into one instruction, where the processor has it. */
CART_PACKED uint32_t cart_count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555u;
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
    return ((bits + (bits >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24;
}

/* Each flag is 0 or 1. */
static inline void cart_pack_flags(const uint8_t *flags, ptrdiff_t n, uint64_t *words) {
    uint64_t n_before = 0;
    for (ptrdiff_t first = 0; first < n; first += 32) {
        uint32_t bits = 0;
        for (int i = 0; i < (n - first < 32 ? n - first : 32); i++)
            bits |= (uint32_t)flags[first + i] << i;
        words[first >> 5] = n_before << 32 | bits;
        n_before += cart_count_bits(bits);
    }
}

CART_PACKED uint32_t cart_flag_at(const uint64_t *words, uint32_t row) {
    return (uint32_t)words[row >> 5] >> (row & 31) & 1;
}

CART_PACKED uint32_t cart_flags_before(const uint64_t *words, uint32_t row) {
    uint64_t word = words[row >> 5];
    return (uint32_t)(word >> 32) + cart_count_bits((uint32_t)word & ~(~0u << (row & 31)));
}

#endif
