from libc.stdint cimport int64_t

from capi cimport EQV_NO_MEMORY, EQV_OK
from runtime cimport Arena
from runtime.simd cimport LANES, SINGLE, any_lane, equal, load, real, splat, store, vreal
from kernels.rows cimport KEEP_VALUES, Loader, load_rows, open_loader, store_rows, take_rows
from kernels.tail_maps cimport TailJob
from kernels.tails cimport (
    f_tail, gamma_fraction, log_peak, shortfall, upper_tail, half_dof, half_statistic,
    uses_upper_tail, with_limits,
)
from kernels.tiles cimport Batch, Tile, before_batches, ceil_divide, next_batch, tile_at

cdef enum:
    BATCH = 512


cdef inline void chi2_tails(
    const real* statistics, const real* dofs, int64_t vectors, real scale, bint logarithm,
    real* fractions, real* tails
) noexcept nogil:
    """In three short loops, whose steps the CPU can overlap."""
    cdef vreal x, a, peak_of = splat(0), peak = splat(0)
    cdef int64_t i, at
    for i in range(vectors):
        at = i * LANES
        x, a = half_statistic(load(statistics + at) * scale), half_dof(load(dofs + at))
        if any_lane(~equal(a, peak_of)):
            peak_of, peak = a, log_peak(a)
        store(tails + at, peak - shortfall(x, a))
    for i in range(vectors):
        at = i * LANES
        x, a = half_statistic(load(statistics + at) * scale), half_dof(load(dofs + at))
        store(fractions + at, gamma_fraction(x, a, uses_upper_tail(x, a)))
    for i in range(vectors):
        at = i * LANES
        x, a = half_statistic(load(statistics + at) * scale), half_dof(load(dofs + at))
        store(tails + at, with_limits(
            upper_tail(load(tails + at), load(fractions + at), uses_upper_tail(x, a), logarithm),
            load(statistics + at), load(dofs + at), logarithm))


cdef public int tail_map "VARIANT(tail_map)"(
    const void* work, int64_t task, Arena* arena
) noexcept nogil:
    cdef const TailJob* job = <const TailJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    cdef Loader loader = open_loader(job.statistic, job.dof, BATCH, arena)
    cdef const real* statistics = loader.values
    cdef const real* dofs = loader.values + BATCH
    cdef real* tails = take_rows(arena, 2, BATCH)
    cdef Batch batch
    cdef int64_t i
    if arena.failed:
        return EQV_NO_MEMORY
    loader.missing = KEEP_VALUES

    batch = before_batches(tile)
    while next_batch(&batch, tile, BATCH):
        load_rows(&loader, batch.y, batch.x, batch.count)
        if not SINGLE and job.denominator_dof > 0:
            for i in range(ceil_divide(batch.count, LANES)):
                store(tails + i * LANES, f_tail(
                    load(statistics + i * LANES) * <real>job.scale, load(dofs + i * LANES),
                    splat(job.denominator_dof), job.logarithm))
        else:
            chi2_tails(statistics, dofs, ceil_divide(batch.count, LANES), job.scale, job.logarithm,
                       tails + BATCH, tails)
        store_rows(job.out, batch.y, batch.x, batch.count, tails, 0)
    return EQV_OK
