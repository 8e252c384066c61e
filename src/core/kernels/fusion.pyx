# Independent estimates add their information: C = (Σ Cᵢ⁻¹)⁻¹ and m = C Σ Cᵢ⁻¹ mᵢ. Their
# disagreement is χ² = Σ mᵢ'Cᵢ⁻¹mᵢ - m'C⁻¹m. Means are taken from the first, to keep its digits.
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t
from libc.string cimport memset

from capi cimport EQV_INVALID, EQV_NO_MEMORY, EQV_OK
from runtime cimport Arena
from runtime.simd cimport (
    EPSILON, LANES, any_lane, at_most, less, load, real, select, splat, store, vabs, vmask, vmax,
    vreal,
)
from kernels.fusion cimport FuseJob
from kernels.rows cimport Loader, load_rows, open_loader, store_rows, take_rows
from kernels.tiles cimport Batch, Tile, before_batches, ceil_divide, next_batch, tile_at


# Rows that lie `span` apart, each for one entry of a vector or matrix.
cdef struct Sums:
    int64_t span
    real* information
    real* pull      # Σ Cᵢ⁻¹ (mᵢ - origin)
    real* origin
    real* chi2
    real* dof       # until the end, the number of estimates
    real* diagonal  # scratch


cdef inline vmask invert(
    real* matrix, int64_t d, int64_t span, vmask known, real* diagonal
) noexcept nogil:
    """In place, by Gauss-Jordan. Returns where it is not a covariance."""
    cdef vmask sound = known
    cdef vreal inverse, factor
    cdef int64_t step, j, k
    for j in range(d):
        store(diagonal + j * LANES, load(matrix + j * (d + 1) * span))
        for k in range(j):
            factor = load(matrix + (j * d + k) * span) - load(matrix + (k * d + j) * span)
            sound &= at_most(factor * factor,
                             load(diagonal + j * LANES) * load(diagonal + k * LANES) * <real>1e-10)
    for step in range(d):
        inverse = load(matrix + step * (d + 1) * span)
        sound &= less(vabs(load(diagonal + step * LANES)) * <real>(d * EPSILON), inverse)
        inverse = select(known, 1 / inverse, splat(0))
        store(matrix + step * (d + 1) * span, splat(1))
        for k in range(d):
            store(matrix + (step * d + k) * span, load(matrix + (step * d + k) * span) * inverse)
        for j in range(d):
            if j != step:
                factor = load(matrix + (j * d + step) * span)
                store(matrix + (j * d + step) * span, splat(0))
                for k in range(d):
                    store(matrix + (j * d + k) * span, load(matrix + (j * d + k) * span)
                          - factor * load(matrix + (step * d + k) * span))
    return known & ~sound


cdef inline void add_to(real* row, vreal value) noexcept nogil:
    store(row, load(row) + value)


cdef inline vmask add_estimate(
    const Sums* sums, real* mean, real* matrix, int64_t d, int64_t at, vmask known
) noexcept nogil:
    cdef int64_t span = sums.span, j, k
    cdef vmask unsound = invert(matrix + at, d, span, known, sums.diagonal)
    cdef vmask first = less(load(sums.dof + at), splat(1))
    cdef vreal pull, entry
    for j in range(d):
        entry = select(first, load(mean + j * span + at), load(sums.origin + j * span + at))
        store(sums.origin + j * span + at, entry)
        store(mean + j * span + at, load(mean + j * span + at) - entry)
    for j in range(d):
        pull = splat(0)
        for k in range(d):
            entry = load(matrix + (j * d + k) * span + at)
            add_to(sums.information + (j * d + k) * span + at, entry)
            pull += entry * load(mean + k * span + at)
        add_to(sums.pull + j * span + at, pull)
        add_to(sums.chi2 + at, pull * load(mean + j * span + at))
    add_to(sums.dof + at, select(known, splat(1), splat(0)))
    return unsound


cdef inline void conclude(const Sums* sums, int64_t d, int64_t at) noexcept nogil:
    """`origin` becomes the mean, and `information` the covariance."""
    cdef int64_t span = sums.span, j, k
    cdef vmask known = less(splat(0), load(sums.dof + at))
    cdef real* matrix = sums.information + at
    cdef vreal step, chi2 = load(sums.chi2 + at)
    invert(matrix, d, span, known, sums.diagonal)
    for j in range(d):
        for k in range(j):
            store(matrix + (k * d + j) * span, load(matrix + (j * d + k) * span))
    for j in range(d):
        step = splat(0)
        for k in range(d):
            step += load(matrix + (j * d + k) * span) * load(sums.pull + k * span + at)
        chi2 -= step * load(sums.pull + j * span + at)
        store(sums.origin + j * span + at,
              select(known, load(sums.origin + j * span + at) + step, splat(NAN)))
        store(matrix + j * (d + 1) * span,
              select(known, load(matrix + j * (d + 1) * span), splat(INFINITY)))
    store(sums.chi2 + at, vmax(chi2, splat(0)))
    store(sums.dof + at, vmax(load(sums.dof + at) - 1, splat(0)) * <real>d)


cdef inline int fuse_pixels(const FuseJob* job, Tile tile, int64_t d, Arena* arena) noexcept nogil:
    cdef int64_t span = LANES * max(256 // (LANES * d * d), 1), rows = d * d + 2 * d + 2, k, i
    cdef Loader means = open_loader(job.means, NULL, span, arena)
    cdef Loader covariances = open_loader(job.covariances, NULL, span, arena)
    cdef real* all_sums = take_rows(arena, rows + d, span)
    cdef Sums sums = Sums(span, all_sums, all_sums + d * d * span, all_sums + (d + 1) * d * span,
                          all_sums + (rows - 2) * span, all_sums + (rows - 1) * span,
                          all_sums + rows * span)
    cdef Batch batch = before_batches(tile)
    if arena.failed:
        return EQV_NO_MEMORY
    means.wants_weights = covariances.wants_weights = True
    while next_batch(&batch, tile, span):
        memset(all_sums, 0, rows * span * sizeof(real))
        for k in range(job.count):
            means.images[0], covariances.images[0] = job.means + k, job.covariances + k
            load_rows(&means, batch.y, batch.x, batch.count)
            load_rows(&covariances, batch.y, batch.x, batch.count)
            for i in range(ceil_divide(batch.count, LANES)):
                if any_lane(add_estimate(
                        &sums, means.values, covariances.values, d, i * LANES,
                        less(splat(0), load(means.weights + i * LANES)
                             * load(covariances.weights + i * LANES)))):
                    return EQV_INVALID
        for i in range(ceil_divide(batch.count, LANES)):
            conclude(&sums, d, i * LANES)
        store_rows(&job.fused.mean, batch.y, batch.x, batch.count, sums.origin, span)
        store_rows(&job.fused.covariance, batch.y, batch.x, batch.count, sums.information, span)
        store_rows(&job.fused.chi2, batch.y, batch.x, batch.count, sums.chi2, span)
        store_rows(&job.fused.dof, batch.y, batch.x, batch.count, sums.dof, span)
    return EQV_OK


cdef public int fuse_tile "VARIANT(fuse_tile)"(
    const void* work, int64_t task, Arena* arena
) noexcept nogil:
    cdef const FuseJob* job = <const FuseJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    if job.means.channels == 1:
        return fuse_pixels(job, tile, 1, arena)
    if job.means.channels == 2:
        return fuse_pixels(job, tile, 2, arena)
    return fuse_pixels(job, tile, job.means.channels, arena)
