# The levels of a pyramid, and their local contrast, which a change of light leaves as it is.
from libc.stdint cimport int64_t

from capi cimport EQV_NO_MEMORY, EQV_OK
from runtime cimport Arena
from runtime.simd cimport (
    LANES, any_lane, equal, every_nth, less, load, real, rough_inverse, rough_root, select, splat,
    store, total, vabs, vmask, vreal,
)
from kernels.grey cimport open_grey, read_grey
from kernels.planes cimport MARGIN, repeat_ends, row_of
from kernels.pyramids cimport ContrastJob, HalveJob, MeasuredJob, Roughness
from kernels.rows cimport (
    Loader, Lookahead, fetch, load_rows, look_ahead, open_loader, store_measured, take_rows,
    take_zero_rows,
)
from kernels.sampling cimport columns_from
from kernels.tiles cimport Tile, ceil_divide, round_up, tile_at


cdef inline vreal mean_of_known(const vreal* values, real inner) noexcept nogil:
    """Of four values, weighted 1, `inner`, `inner`, 1. NaN if all are."""
    cdef vreal sum = splat(0), weight = splat(0)
    cdef vmask known
    cdef int k
    for k in range(4):
        known = equal(values[k], values[k])
        sum += select(known, values[k], splat(0)) * <real>(inner if 0 < k < 3 else 1)
        weight += select(known, splat(inner if 0 < k < 3 else 1), splat(0))
    return sum / weight


cdef inline vreal binomial_mean(const vreal* values) noexcept nogil:
    cdef vreal mean = (values[0] + values[3]) * 0.125 + (values[1] + values[2]) * 0.375
    cdef vmask known = equal(mean, mean)
    return select(known, mean, mean_of_known(values, 3)) if any_lane(~known) else mean


cdef public int halve_tile "VARIANT(halve)"(
    const void* work, int64_t task, Arena* arena
) noexcept nogil:
    cdef const HalveJob* job = <const HalveJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    cdef int64_t span = 2 * round_up(tile.width, MARGIN) + 2 * MARGIN, y, i
    cdef int64_t left = 2 * tile.left - MARGIN
    cdef Loader loader = open_grey(job.grey, span, arena)
    cdef real* ring = take_rows(arena, 4, span)
    cdef real* columns = take_zero_rows(arena, 1, span + MARGIN)
    cdef real* rows[4]
    cdef real* half
    cdef Roughness seen = Roughness(0, 0, False)
    cdef Lookahead next_upper, next_lower
    cdef vreal values[4]
    cdef vreal roots, count, step
    cdef int k
    if arena.failed:
        return EQV_NO_MEMORY

    for y in range(tile.top, tile.bottom):
        for k in range(4):
            rows[k] = ring + ((2 * y + k) & 3) * span
            if k > 1 or y == tile.top:
                seen.has_holes |= not read_grey(job.grey, &loader, 2 * y - 1 + k, left, span,
                                                rows[k])
        next_upper = look_ahead(&job.grey.image, 2 * y + 3, left)
        next_lower = look_ahead(&job.grey.image, 2 * y + 4, left)
        for i in range(span // LANES):
            fetch(next_upper, i * LANES)
            fetch(next_lower, i * LANES)
            for k in range(4):
                values[k] = load(rows[k] + i * LANES)
            store(columns + i * LANES, binomial_mean(values))
        half = row_of(&job.half, y) + tile.left
        for i in range(ceil_divide(tile.width, LANES)):
            for k in range(4):
                values[k] = every_nth(columns + MARGIN + 2 * i * LANES + (k + 1 & 6) - 2, 2,
                                      k + 1 & 1)
            store(half + i * LANES, binomial_mean(values))

        if y % 2 == 0:
            roots = count = splat(0)
            for i in range(ceil_divide(2 * tile.width, LANES)):
                step = load(rows[1] + MARGIN + i * LANES)
                step = (vabs(load(rows[1] + MARGIN + i * LANES + 1) - step)
                        + vabs(load(rows[2] + MARGIN + i * LANES) - step))
                roots += select(equal(step, step), rough_root(step), splat(0))
                count += select(equal(step, step), splat(1), splat(0))
            seen.roots += total(roots)
            seen.count += total(count)
    job.roughness[task] = seen
    return EQV_OK


cdef inline vreal mean_of_five(const vreal* values, vreal middle) noexcept nogil:
    """The middle value stands in for its missing neighbours."""
    cdef vreal sum = (values[0] + values[1]) + (values[2] + values[3])
    cdef int k
    if any_lane(~equal(sum, sum)):
        for k in range(2):
            sum = select(equal(values[2 * k], values[2 * k]), values[2 * k], middle) + select(
                equal(values[2 * k + 1], values[2 * k + 1]), values[2 * k + 1], middle
            ) + (sum if k else splat(0))
    return (sum + middle) * <real>0.2


cdef inline vreal mean_down(real** rows, int64_t at, vreal middle, bint sizes) noexcept nogil:
    cdef vreal values[4]
    cdef int k
    for k in range(4):
        values[k] = load(rows[k + (k > 1)] + at)
        if sizes:
            values[k] = vabs(values[k])
    return mean_of_five(values, vabs(middle) if sizes else middle)


cdef inline vreal mean_across(const real* row) noexcept nogil:
    cdef vreal values[4]
    cdef int k
    for k in range(4):
        values[k] = load(row + k + (k > 1) - 2)
    return mean_of_five(values, load(row))


cdef inline void roll(real** rows) noexcept nogil:
    rows[0], rows[1], rows[2], rows[3], rows[4] = rows[1], rows[2], rows[3], rows[4], rows[0]


cdef inline vreal mended(real** rows, int64_t at, vreal columns, int64_t width) noexcept nogil:
    """A missing pixel is its neighbours' mean, or scattered ones would leave nothing to sample."""
    cdef vreal value = load(rows[2] + at)
    cdef vreal around[4]
    cdef vmask missing = ~equal(value, value)
    if not any_lane(missing):
        return value
    around[0], around[1] = load(rows[2] + at - 1), load(rows[2] + at + 1)
    around[2], around[3] = load(rows[1] + at), load(rows[3] + at)
    return select(missing & less(splat(-1), columns) & less(columns, splat(width)),
                  mean_of_known(around, 1), value)


cdef public int contrast_tile "VARIANT(local_contrast)"(
    const void* work, int64_t task, Arena* arena
) noexcept nogil:
    """d / (mean |d| + floor), where d = value - mean value, and the means are over 5 x 5."""
    cdef const ContrastJob* job = <const ContrastJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    cdef int64_t span = round_up(tile.width, LANES) + 2 * LANES, left = tile.left - LANES, y, i
    cdef Loader loader = open_grey(job.grey, span, arena)
    cdef real* ring = take_zero_rows(arena, 12, span) + span
    cdef real* means = ring + 10 * span
    cdef real* values[5]
    cdef real* details[5]
    cdef real* row
    cdef real floor = job.floor
    cdef vreal value
    if arena.failed:
        return EQV_NO_MEMORY
    for i in range(5):
        values[i], details[i] = ring + i * span, ring + (5 + i) * span

    for y in range(tile.top - 4, tile.bottom + 4):
        roll(values)
        read_grey(job.grey, &loader, y, left, span, values[4])
        if y < tile.top:
            continue
        roll(details)
        for i in range(span // LANES):
            value = mended(values, i * LANES, columns_from(left + i * LANES),
                           job.contrast.width if 0 <= y - 2 < job.contrast.height else 0)
            store(details[4] + i * LANES, value)
            store(means + i * LANES, mean_down(values, i * LANES, value, False))
        for i in range(span // LANES):
            store(details[4] + i * LANES,
                  load(details[4] + i * LANES) - mean_across(means + i * LANES))
        if y < tile.top + 4:
            continue
        for i in range(span // LANES):
            store(means + i * LANES,
                  mean_down(details, i * LANES, load(details[2] + i * LANES), True))
        row = row_of(&job.contrast, y - 4) + left
        for i in range(1, span // LANES - 1):
            store(row + i * LANES, load(details[2] + i * LANES)
                  * rough_inverse(mean_across(means + i * LANES) + floor))
        repeat_ends(&job.contrast, y - 4, tile)
    return EQV_OK


cdef public int measured_tile "VARIANT(mark_measured)"(
    const void* work, int64_t task, Arena* arena
) noexcept nogil:
    cdef const MeasuredJob* job = <const MeasuredJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    cdef Loader loader = open_loader(job.image, NULL, tile.width, arena)
    cdef int64_t y
    if arena.failed:
        return EQV_NO_MEMORY
    for y in range(tile.top, tile.bottom):
        store_measured(job.measured, y, tile.left, tile.width,
                       load_rows(&loader, y, tile.left, tile.width), loader.weights)
    return EQV_OK
