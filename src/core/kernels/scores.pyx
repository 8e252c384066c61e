# Turns each window's parts into -2 ln p and a decision, in place.
from libc.stdint cimport int64_t

from capi cimport EQV_NO_MEMORY, EQV_OK
from runtime cimport Arena
from runtime.simd cimport (
    LANES, bits, equal, less, load, real, select, splat, store, to_real, truncate, vbits, vmax, vmin,
    vreal,
)
from kernels.curves cimport find_piece, on_line
from kernels.parts cimport TEXTURE_STEPS, root_of
from kernels.rows cimport (
    KEEP_VALUES, Loader, get, load_rows, open_loader, pixel_at, put, store_rows,
)
from kernels.scores cimport MEAN, SCATTER, Laws, PartLaw, ScoreJob
from kernels.tiles cimport Batch, Tile, before_batches, ceil_divide, next_batch, tile_at

cdef enum:
    BATCH = 1024


cdef inline vreal score(const PartLaw* law, vbits code, vreal octaves) noexcept nogil:
    cdef vreal root = root_of(code) * on_line(&law.units, truncate(octaves), octaves)
    return on_line(&law.scores, find_piece(<const real*>law.knots.starts, root), root)


cdef public int scores "VARIANT(scores)"(const void* work, int64_t task, Arena* arena) noexcept nogil:
    cdef const ScoreJob* job = <const ScoreJob*>work
    cdef Laws laws = job.laws[0]
    cdef Tile tile = tile_at(&job.tiling, task)
    cdef Loader loader = open_loader(job.changed, NULL, BATCH, arena)
    cdef real* textures = loader.values
    cdef real* row
    cdef vreal threshold = splat(job.threshold), octaves, w
    cdef vbits codes
    cdef Batch batch = before_batches(tile)
    cdef int64_t i
    if arena.failed:
        return EQV_NO_MEMORY
    loader.missing = KEEP_VALUES

    while next_batch(&batch, tile, BATCH):
        load_rows(&loader, batch.y, batch.x, batch.count)
        row = <real*>pixel_at(job.statistic, batch.y, batch.x)
        for i in range(ceil_divide(batch.count, LANES)):
            codes = bits(get(row, i * LANES, batch.count))
            octaves = load(textures + i * LANES) * <real>(1.0 / TEXTURE_STEPS)
            w = vmax(score(&laws.part[<int>SCATTER], codes >> 16, octaves),
                     score(&laws.part[<int>MEAN], codes & 0xFFFF, octaves))
            # Exactly 0 is kept for windows that hold no measurement.
            w = select(equal(to_real(codes), splat(0)), splat(0), vmin(vmax(w, splat(1e-6)), splat(1e9)))
            put(row, i * LANES, batch.count, w * w)
            store(textures + i * LANES, select(less(threshold, w * w), splat(1), splat(0)))
        store_rows(job.changed, batch.y, batch.x, batch.count, textures, 0)
    return EQV_OK
