# The sliding-window engine: sums of several planes of terms over a square window.
#
#     for y in range(window.top, window.bottom):
#         load the row at (window.left, y); start_row(&window, y)
#         add_term(&window, plane, i, terms) for each plane and each vector of the span
#         if finish_row(&window, y):
#             window_sum(&window, plane, i) is centred on (tile.left + i, y - window.radius)
#
# Small integers slide down the image and are scanned across it, which is exact. Anything else
# is never subtracted: down the image a sum is the suffix of one block of rows plus the prefix
# of the next, and across it a sum of sums. The order of the additions depends only on image
# coordinates, and a huge value reaches only the windows that hold it.
from libc.stdint cimport int64_t

from capi cimport eqv_image
from runtime cimport Arena
from runtime.simd cimport LANES, SINGLE, bits, load, real, store, to_real, vbits, vreal
from kernels.rows cimport take_zero_rows
from kernels.tiles cimport Tile, round_up


cdef struct Window:
    int64_t planes
    int64_t radius, rows, columns  # the window, cut to what the image can fill
    int64_t top, bottom, left      # the rows and the first column that a tile reads
    int64_t width, span            # of a row of sums, and of a row of terms
    bint exact
    real* ring          # a block of rows of terms, then a row of zeros
    real* prefix        # the block's sum so far
    real* column_sums
    real* sums          # running totals, as integers, where the sums are exact
    real* partial       # room for sums of sums
    real* slot          # this row's place in the ring
    const real* suffix  # the rows of the block before that are still in the window
    const real* earlier # the prefix before this row


cdef extern void sum_across "VARIANT(sum_across)"(const Window* window) noexcept nogil
cdef extern void sum_suffixes "VARIANT(sum_suffixes)"(const Window* window) noexcept nogil


cdef inline bint sums_are_exact(double largest_term, int64_t size) noexcept nogil:
    """Whether whole terms up to this size can slide in float32 and be scanned in int32."""
    return largest_term * (size + 1) < 2.0 ** 24 and largest_term * size * size < 2.0 ** 31


cdef inline Window open_window(
    const eqv_image* image, Tile tile, int64_t size, int64_t planes, bint exact, Arena* arena
) noexcept nogil:
    cdef Window window
    window.planes = planes
    window.exact = SINGLE and exact
    window.radius = min(size // 2, image.height - 1)
    window.rows = 2 * window.radius + 1
    window.columns = min(size, 2 * image.width - 1)
    window.top = tile.top - window.radius
    window.bottom = tile.bottom + window.radius
    window.left = tile.left - window.columns // 2
    window.width = tile.width
    window.span = round_up(tile.width + window.columns, LANES)
    window.ring = take_zero_rows(arena, (window.rows + 1) * planes, window.span)
    window.prefix = take_zero_rows(arena, planes, window.span)
    # Sums across read a few vectors past the end of a row.
    window.column_sums = take_zero_rows(arena, planes, window.span + 4 * LANES)
    window.sums = take_zero_rows(arena, planes, window.span + 4 * LANES)
    window.partial = take_zero_rows(arena, 0 if window.exact else 4, window.span + 8 * LANES)
    return window


cdef inline void start_row(Window* window, int64_t y) noexcept nogil:
    cdef int64_t row = window.planes * window.span, place = (y + window.rows) % window.rows
    window.slot = window.ring + place * row
    window.suffix = window.slot + row
    window.earlier = window.prefix if place else window.ring + window.rows * row


cdef inline void add_term(const Window* window, int plane, int64_t i, vreal term) noexcept nogil:
    cdef int64_t at = plane * window.span + i
    cdef vreal prefix
    if SINGLE and window.exact:
        store(window.column_sums + at,
              load(window.column_sums + at) + (term - load(window.slot + at)))
    else:
        prefix = load(window.earlier + at) + term
        store(window.prefix + at, prefix)
        store(window.column_sums + at, prefix + load(window.suffix + at))
    store(window.slot + at, term)


cdef inline bint finish_row(const Window* window, int64_t y) noexcept nogil:
    """True once the rows fill a window."""
    cdef Window copy = window[0]  # the original stays in registers if its address does not escape
    if not window.exact and (y + 1) % window.rows == 0:
        sum_suffixes(&copy)
    if y - window.top < window.rows - 1:
        return False
    sum_across(&copy)
    return True


cdef inline vbits exact_sum(const Window* window, int plane, int64_t i) noexcept nogil:
    cdef const real* totals = window.sums + plane * window.span + i
    return bits(load(totals + window.columns)) - bits(load(totals))


cdef inline vreal window_sum(const Window* window, int plane, int64_t i) noexcept nogil:
    if SINGLE and window.exact:
        return to_real(exact_sum(window, plane, i))
    return load(window.sums + plane * window.span + i)
