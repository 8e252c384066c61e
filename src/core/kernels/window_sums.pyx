from libc.stdint cimport int64_t

from capi cimport EQV_NO_MEMORY, EQV_OK
from runtime cimport Arena
from runtime.simd cimport LANES, from_bits, load, real
from kernels.rows cimport Loader, load_rows, open_loader, pixel_at, put, store_rows
from kernels.tiles cimport Tile, ceil_divide, tile_at
from kernels.window cimport (
    Window, add_term, exact_sum, finish_row, open_window, start_row,
)
from kernels.window_sums cimport SumJob


cdef public int window_sums "VARIANT(window_sums)"(
    const void* work, int64_t task, Arena* arena
) noexcept nogil:
    cdef const SumJob* job = <const SumJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    cdef Window window = open_window(
        job.image, tile, job.window, job.image.channels, job.exact, arena)
    cdef Loader loader = open_loader(job.image, NULL, window.span, arena)
    cdef const real* values = loader.values
    cdef real* row
    cdef int64_t y, i
    if arena.failed:
        return EQV_NO_MEMORY

    for y in range(window.top, window.bottom):
        load_rows(&loader, y, window.left, window.span)
        start_row(&window, y)
        for i in range(window.planes * window.span // LANES):
            add_term(&window, 0, i * LANES, load(values + i * LANES))
        if not finish_row(&window, y):
            continue
        if window.exact:
            row = <real*>pixel_at(job.sums, y - window.radius, tile.left)
            for i in range(ceil_divide(tile.width, LANES)):
                put(row, i * LANES, tile.width, from_bits(exact_sum(&window, 0, i * LANES)))
        else:
            store_rows(job.sums, y - window.radius, tile.left, tile.width, window.sums, window.span)
    return EQV_OK
