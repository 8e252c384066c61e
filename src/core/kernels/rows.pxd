# Rows in and out: the only code that knows dtypes, strides, borders, masks and NaN.
from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memset

from capi cimport (
    EQV_FLOAT32, EQV_FLOAT64, EQV_INT32, EQV_UINT8, EQV_UINT16, eqv_dtype, eqv_image,
)
from runtime cimport Arena, take, take_zeros
from runtime.simd cimport (
    LANES, SINGLE, lane, less, load, prefetch, real, select, splat, store, vmax, vreal,
)
from kernels.tiles cimport ceil_divide, round_up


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
    bint first_is_scaled  # the first image holds such values already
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

# Rows of channels from pixels that lie `step` apart. Reads and writes whole vectors.
cdef extern void split_channels "VARIANT(split_channels)"(
    const real* flat, int64_t step, int64_t channels, int64_t count, real* rows,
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
    loader.wants_weights = loader.first_is_scaled = False
    loader.values = take_rows(arena, loader.image_count * loader.channels, loader.span)
    loader.weights = take_rows(arena, 1, loader.span)
    loader.interleaved = take_rows(arena, max(loader.channels, 4), loader.span)
    return loader


cdef enum:
    MOST_REACH = 2


# The rows within `reach` of one row, top to bottom, for kernels that look at neighbours.
cdef struct Neighbours:
    int reach
    Loader rows[2 * MOST_REACH + 1]
    bint complete[2 * MOST_REACH + 1]


cdef inline void open_neighbours(
    Neighbours* near, const eqv_image* first, const eqv_image* second, int64_t pixels, int reach,
    double origin, double scale, bint wants_weights, Arena* arena
) noexcept nogil:
    cdef int k
    near.reach = reach
    for k in range(2 * reach + 1):
        near.rows[k] = open_loader(first, second, pixels, arena)
        near.rows[k].origin, near.rows[k].scale = origin, scale
        near.rows[k].wants_weights = wants_weights
        near.complete[k] = False


cdef inline void step_down(Neighbours* near, int64_t y, int64_t x) noexcept nogil:
    """Makes y the middle row. The first 2 * reach steps only fill the rows above it."""
    cdef int last = 2 * near.reach, k
    cdef real* values = near.rows[0].values
    cdef real* weights = near.rows[0].weights
    for k in range(last):
        near.rows[k].values = near.rows[k + 1].values
        near.rows[k].weights = near.rows[k + 1].weights
        near.complete[k] = near.complete[k + 1]
    near.rows[last].values, near.rows[last].weights = values, weights
    near.complete[last] = load_rows(&near.rows[last], y + near.reach, x, near.rows[last].span)


cdef inline vreal slope(
    vreal before, vreal here, vreal after, vreal has_before, vreal has_here, vreal has_after
) noexcept nogil:
    """The central difference, or the one-sided one beside a missing pixel."""
    return (((here - before) * has_before + (after - here) * has_after) * has_here
            / vmax(has_before + has_after, splat(1)))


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


cdef inline bint holds_reals(const eqv_image* image) noexcept nogil:
    return image.dtype == (EQV_FLOAT32 if SINGLE else EQV_FLOAT64)


cdef inline char* pixel_at(const eqv_image* image, int64_t y, int64_t x) noexcept nogil:
    return <char*>image.data + y * image.row_stride + x * image.pixel_stride


cdef inline eqv_image channel_of(const eqv_image* image, int64_t channel) noexcept nogil:
    cdef eqv_image view = image[0]
    view.channels = 1
    if image.data != NULL:  # an empty image may have none
        view.data = <char*>image.data + channel * image.channel_stride
    return view


cdef inline const real* load_channels(
    const eqv_image* image, int64_t y, int64_t x, Loader* loader
) noexcept nogil:
    """One pixel's channels as a row, as they are. It may be the caller's, so read it with `get`."""
    cdef eqv_image row = image[0]
    row.data, row.height, row.width = pixel_at(image, y, x), 1, image.channels
    if holds_reals(image) and image.channel_stride == sizeof(real):
        return <const real*>row.data
    row.channels, row.pixel_stride = 1, image.channel_stride
    loader.images[0], loader.missing = &row, KEEP_VALUES
    load_rows(loader, 0, 0, row.width)
    return loader.values


cdef inline Loader open_channels(const eqv_image* image, Arena* arena) noexcept nogil:
    cdef eqv_image row = channel_of(image, 0)
    return open_loader(&row, NULL, image.channels, arena)


cdef struct Lookahead:
    const char* pixels
    int64_t step


cdef inline Lookahead look_ahead(const eqv_image* image, int64_t y, int64_t x) noexcept nogil:
    """A row to fetch while a loop computes: the CPU does not foresee the short rows of a tile."""
    return Lookahead(pixel_at(image, min(max(y, 0), image.height - 1), x), image.pixel_stride)


cdef inline void fetch(Lookahead row, int64_t i) noexcept nogil:
    prefetch(row.pixels + i * row.step)


cdef inline void store_measured(
    const eqv_image* image, int64_t y, int64_t x, int64_t count, bint complete, const real* weights
) noexcept nogil:
    """A row's weights, into a uint8 image."""
    cdef int64_t i
    if not complete:
        store_rows(image, y, x, count, weights, 0)
    elif image.pixel_stride == 1:
        memset(pixel_at(image, y, x), 1, count)
    else:
        for i in range(count):
            pixel_at(image, y, x + i)[0] = 1


cdef inline real* begin_row(
    const eqv_image* image, int64_t y, int64_t x, real* spare
) noexcept nogil:
    """Where to put a row of results: in the image itself, if its layout allows."""
    if holds_reals(image) and image.channels == 1 and image.pixel_stride == sizeof(real):
        return <real*>pixel_at(image, y, x)
    return spare


cdef inline vreal get(const real* row, int64_t i, int64_t count) noexcept nogil:
    """`load` from a row of the caller's, with no slack after it."""
    cdef real last[LANES]
    cdef int k
    if i + LANES <= count:
        return load(row + i)
    for k in range(LANES):
        last[k] = row[i + k] if i + k < count else 0
    return load(last)


cdef inline void put(real* row, int64_t i, int64_t count, vreal values) noexcept nogil:
    cdef int k
    if i + LANES <= count:
        store(row + i, values)
    else:
        for k in range(count - i):
            row[i + k] = lane(values, k)


cdef inline void put_each(
    real** rows, int number, int64_t i, int64_t count, const vreal* values
) noexcept nogil:
    cdef int k
    if i + LANES <= count:
        for k in range(number):
            store(rows[k] + i, values[k])
    else:
        for k in range(number):
            put(rows[k], i, count, values[k])


cdef inline void mark_missing(real* row, const real* weights, int64_t count) noexcept nogil:
    """NaN where the weight is 0, in a row of scratch memory."""
    cdef int64_t i
    for i in range(ceil_divide(count, LANES)):
        put(row, i * LANES, count, select(
            less(splat(0), load(weights + i * LANES)), load(row + i * LANES), splat(NAN)))


cdef inline void end_row(
    const eqv_image* image, int64_t y, int64_t x, int64_t count, const real* row
) noexcept nogil:
    if <char*>row != pixel_at(image, y, x):
        store_rows(image, y, x, count, row, 0)


# The pixels after a batch, fetched a few lines at a time while the batch is worked on.
cdef struct Upcoming:
    const char* next
    const char* end


cdef inline Upcoming upcoming(
    const eqv_image* image, int64_t y, int64_t x, int64_t count
) noexcept nogil:
    cdef const char* first = pixel_at(image, y, x + count)
    return Upcoming(first, first + count * image.pixel_stride)


cdef inline void fetch_lines(Upcoming* pixels, int lines) noexcept nogil:
    cdef int _
    for _ in range(lines if pixels.next < pixels.end else 0):
        prefetch(pixels.next)
        pixels.next += 64
