# Rows in and out: the only code that knows dtypes, strides, borders, masks and NaN.
from libc.stdint cimport int64_t

from capi cimport (
    EQV_FLOAT32, EQV_FLOAT64, EQV_INT32, EQV_UINT8, EQV_UINT16, eqv_dtype, eqv_image,
)
from runtime cimport Arena, take, take_zeros
from runtime.simd cimport LANES, SINGLE, lane, real, store, vreal
from kernels.tiles cimport round_up


cdef enum Missing:
    DROP_PIXEL   # a missing value zeroes its pixel, in every channel and image
    DROP_VALUE   # it zeroes its own channel only, and weights count the channels left
    KEEP_VALUES  # NaN and infinity pass through


cdef struct Loader:
    const eqv_image* images[2]
    int image_count
    int64_t channels      # of each image
    int64_t span          # pixels in a row, and the distance between rows of `values`
    double origin, scale  # a value is (pixel - origin) * scale
    Missing missing
    bint wants_weights    # otherwise they are filled only in rows with a missing pixel
    real* values          # a row for each channel of each image; 0 outside the image
    real* weights         # 1 for a measured pixel, else 0
    real* interleaved


# Loads up to `span` pixels from (x, y) on. True if none inside the image is missing.
cdef extern bint load_rows "VARIANT(load_rows)"(
    const Loader* loader, int64_t y, int64_t x, int64_t count) noexcept nogil

# Writes `count` pixels from (x, y) on, from rows of channels that lie `span` apart.
cdef extern void store_rows "VARIANT(store_rows)"(
    const eqv_image* image, int64_t y, int64_t x, int64_t count, const real* values,
    int64_t span) noexcept nogil


cdef inline Loader open_loader(
    const eqv_image* first, const eqv_image* second, int64_t pixels, Arena* arena
) noexcept nogil:
    cdef Loader loader
    loader.images[0] = first
    loader.images[1] = second
    loader.image_count = 1 if second == NULL else 2
    loader.channels = first.channels
    loader.span = round_up(pixels, LANES)
    loader.origin = 0
    loader.scale = 1
    loader.missing = DROP_PIXEL
    loader.wants_weights = False
    loader.values = take_rows(arena, loader.image_count * loader.channels, loader.span)
    loader.weights = take_rows(arena, 1, loader.span)
    loader.interleaved = take_rows(arena, max(loader.channels, 4), loader.span)
    return loader


cdef inline real* take_rows(Arena* arena, int64_t rows, int64_t span) noexcept nogil:
    return <real*>take(arena, rows * span, sizeof(real))


cdef inline real* take_zero_rows(Arena* arena, int64_t rows, int64_t span) noexcept nogil:
    return <real*>take_zeros(arena, rows * span, sizeof(real))


cdef inline int64_t item_size(eqv_dtype dtype) noexcept nogil:
    if dtype == EQV_UINT8:
        return 1
    if dtype == EQV_UINT16:
        return 2
    return 4 if dtype == EQV_FLOAT32 or dtype == EQV_INT32 else 8


cdef inline bint is_float(eqv_dtype dtype) noexcept nogil:
    return dtype == EQV_FLOAT32 or dtype == EQV_FLOAT64


cdef inline bint fits_float32(eqv_dtype dtype) noexcept nogil:
    return dtype == EQV_UINT8 or dtype == EQV_UINT16 or dtype == EQV_FLOAT32


cdef inline char* pixel_at(const eqv_image* image, int64_t y, int64_t x) noexcept nogil:
    return <char*>image.data + y * image.row_stride + x * image.pixel_stride


cdef inline real* begin_row(
    const eqv_image* image, int64_t y, int64_t x, real* spare
) noexcept nogil:
    """Where to put a row of results: in the image itself, if its layout allows."""
    if (image.dtype == (EQV_FLOAT32 if SINGLE else EQV_FLOAT64) and image.channels == 1
            and image.pixel_stride == sizeof(real)):
        return <real*>pixel_at(image, y, x)
    return spare


cdef inline void put(real* row, int64_t i, int64_t count, vreal values) noexcept nogil:
    cdef int k
    if i + LANES <= count:
        store(row + i, values)
    else:
        for k in range(count - i):
            row[i + k] = lane(values, k)


cdef inline void end_row(
    const eqv_image* image, int64_t y, int64_t x, int64_t count, const real* row
) noexcept nogil:
    if <char*>row != pixel_at(image, y, x):
        store_rows(image, y, x, count, row, 0)
