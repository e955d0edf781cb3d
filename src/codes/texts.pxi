# Numbers distinct texts as they appear, by a hash table on their bytes. Most labels fit two machine
# words, which are hashed and compared with no branch on their length.

from libc.stdint cimport INT32_MAX, UINT64_MAX, int32_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy, memset

cdef enum:
    TAIL = 16  # the bytes at the end of a text that its key holds
    FIRST_BITS = 11  # of a place
    PLACES_PER_TEXT = 8  # at least


cdef struct TextKey:
    uint64_t low, high  # the tail, with zeros before a shorter text
    const char* end
    uint64_t size  # in bytes, times 8, plus the bytes in a unit of the encoding


cdef struct Texts:
    # All zeros is an empty one. The texts' own memory must outlive it.
    TextKey* keys
    Py_ssize_t n_keys, capacity
    int32_t* places  # 1 + a code, or 0
    size_t shift  # from a hash to a place


# From position n, these bytes keep the last n of a tail.
cdef uint8_t[2 * TAIL] TAIL_MASKS
memset(&TAIL_MASKS[TAIL], 0xFF, TAIL)

# Python's own hash differs in each process, so no file can be made to collide.
cdef uint64_t TEXT_FACTOR = scramble(<Py_ssize_t>hash("text")) | 1


cdef inline uint64_t word_at(const void* bytes) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, bytes, 8)
    return word


cdef inline TextKey text_key(
    const char* end, const char* tail, size_t n_bytes, int unit
) noexcept nogil:
    """`tail` has the `TAIL` bytes before `end`, of which only the text's own matter."""
    cdef const uint8_t* mask = &TAIL_MASKS[min(n_bytes, <size_t>TAIL)]
    return TextKey(
        word_at(tail) & word_at(mask), word_at(tail + 8) & word_at(mask + 8), end,
        8 * n_bytes + unit,
    )


cdef inline const char* start_of(const TextKey* key) noexcept nogil:
    return key.end - key.size // 8


cdef inline uint64_t mix_in(uint64_t bits, uint64_t word) noexcept nogil:
    """A product's high bits are the good ones, so the halves trade places before the next."""
    return ((bits << 32 | bits >> 32) ^ word) * TEXT_FACTOR


cdef inline uint64_t hash_of_tail(const TextKey* key) noexcept nogil:
    return mix_in(mix_in(0, key.low), key.high)


cdef inline bint has_same_tail(const TextKey* one, const TextKey* other) noexcept nogil:
    return not (one.low ^ other.low) | (one.high ^ other.high) | (one.size ^ other.size)


cdef inline bint is_same_text(const TextKey* one, const TextKey* other) noexcept nogil:
    cdef Py_ssize_t n_head = <Py_ssize_t>(one.size // 8) - TAIL
    return has_same_tail(one, other) and (
        n_head <= 0 or not memcmp(start_of(one), start_of(other), n_head)
    )


cdef inline size_t place_of(const Texts* texts, const TextKey* key) noexcept nogil:
    """Where the text is, or else the free place where it belongs."""
    cdef uint64_t bits = hash_of_tail(key)
    cdef Py_ssize_t i = 0, n_head = <Py_ssize_t>(key.size // 8) - TAIL
    while i < n_head:
        bits = mix_in(bits, word_at(start_of(key) + i))
        i += 8
    cdef size_t place = bits >> texts.shift
    while texts.places[place] and not is_same_text(key, texts.keys + texts.places[place] - 1):
        place = (place + 1) & (UINT64_MAX >> texts.shift)
    return place


cdef int enlarge_texts(Texts* texts) except -1 nogil:
    cdef Py_ssize_t code
    texts.shift = texts.shift - 2 if texts.capacity else 64 - FIRST_BITS
    cdef size_t n_places = <size_t>1 << (64 - texts.shift)
    texts.capacity = n_places // PLACES_PER_TEXT
    cdef void* keys = realloc(texts.keys, texts.capacity * sizeof(TextKey))
    if keys:
        texts.keys = <TextKey*>keys
    free(texts.places)
    texts.places = <int32_t*>calloc(n_places, sizeof(int32_t))
    if not (keys and texts.places) or texts.capacity > INT32_MAX:
        with gil:
            raise MemoryError(f"Could not hold more than {texts.n_keys:,} distinct texts.")
    for code in range(texts.n_keys):
        texts.places[place_of(texts, texts.keys + code)] = code + 1
    return 0


cdef Py_ssize_t find_or_add(
    Texts* texts, const char* end, const char* tail, size_t n_bytes, int unit
) except -1 nogil:
    cdef TextKey key = text_key(end, tail, n_bytes, unit)
    if texts.n_keys == texts.capacity:
        enlarge_texts(texts)
    cdef size_t place = place_of(texts, &key)
    if not texts.places[place]:
        texts.keys[texts.n_keys] = key
        texts.n_keys += 1
        texts.places[place] = texts.n_keys
    return texts.places[place] - 1


cdef inline Py_ssize_t code_of_text(
    Texts* texts, const char* end, const char* tail, size_t n_bytes, int unit
) except -1 nogil:
    """`tail` is as for `text_key`. Most texts are short, and in the first place that is tried."""
    cdef TextKey key
    cdef Py_ssize_t code
    if n_bytes <= TAIL and texts.places:
        key = text_key(end, tail, n_bytes, unit)
        code = texts.places[hash_of_tail(&key) >> texts.shift] - 1
        if code >= 0 and has_same_tail(&key, texts.keys + code):
            return code
    return find_or_add(texts, end, tail, n_bytes, unit)


cdef void release_texts(Texts* texts) noexcept nogil:
    free(texts.keys)
    free(texts.places)
