from libc.stdint cimport int64_t

from runtime.simd cimport (
    LANES, bits, from_bits, load, real, repeat_last, running_total, splat, store, truncate, vbits,
    vreal,
)
from kernels.window cimport Window

cdef enum:
    GROUP = 4       # vectors in flight
    MOST_TAPS = 40  # the last pass of the widest window, with every remainder


cdef public void sum_suffixes "VARIANT(sum_suffixes)"(const Window* window) noexcept nogil:
    """Turns each row of a full block into the sum of itself and the rows below."""
    cdef int64_t row = window.planes * window.span, i, j
    cdef real* upper
    for j in range(window.rows - 2, 0, -1):
        upper = window.ring + j * row
        for i in range(row // LANES):
            store(upper + i * LANES, load(upper + i * LANES) + load(upper + row + i * LANES))


cdef inline void scan(const real* terms, int64_t count, real* totals) noexcept nogil:
    """The total of all the terms before each. It may wrap round: differences stay right."""
    cdef vbits carry = bits(splat(0)), term, through
    cdef int64_t i
    for i in range(count // LANES):
        term = truncate(load(terms + i * LANES))
        through = running_total(term)
        store(totals + i * LANES, from_bits(through - term + carry))
        carry += repeat_last(through)


cdef inline void add_taps(const real** taps, int count, int64_t width, real* sums) noexcept nogil:
    cdef vreal group[GROUP]
    cdef int64_t i = 0
    cdef int tap, k
    while i < width:
        for k in range(GROUP):
            group[k] = load(taps[0] + i + k * LANES)
        for tap in range(1, count):
            for k in range(GROUP):
                group[k] += load(taps[tap] + i + k * LANES)
        for k in range(GROUP):
            store(sums + i + k * LANES, group[k])
        i += GROUP * LANES


cdef inline int best_radix(int64_t terms) noexcept nogil:
    cdef int radix, best = 6
    for radix in range(5, 2, -1):
        if radix + terms // radix + terms % radix < best + terms // best + terms % best:
            best = radix
    return best


cdef inline void sum_of_sums(const Window* window, const real* row, real* sums) noexcept nogil:
    """31 terms, say, are 6 sums of 5 and one term over."""
    cdef const real* taps[MOST_TAPS]
    cdef const real* inner[6]
    cdef real* partial = window.partial
    cdef int64_t terms = window.columns, stride = 1
    cdef int count = 0, radix, k
    while terms > 9:
        radix = best_radix(terms)
        for k in range(terms - terms % radix, terms):
            taps[count] = row + k * stride
            count += 1
        for k in range(radix):
            inner[k] = row + k * stride
        terms //= radix
        stride *= radix
        add_taps(inner, radix, window.width + (terms - 1) * stride, partial)
        row = partial
        partial += window.span + 8 * LANES
    for k in range(terms):
        taps[count + k] = row + k * stride
    add_taps(taps, count + terms, window.width, sums)


cdef public void sum_across "VARIANT(sum_across)"(const Window* window) noexcept nogil:
    cdef int64_t plane
    if window.exact:
        scan(window.column_sums, window.planes * window.span, window.sums)
    else:
        for plane in range(window.planes):
            sum_of_sums(window, window.column_sums + plane * window.span,
                        window.sums + plane * window.span)
