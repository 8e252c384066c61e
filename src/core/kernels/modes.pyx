# Tests each pixel against its background modes, and updates them. Most vectors match their main
# mode, and never touch the memory of the spare ones.
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t

from capi cimport EQV_MAX_CHANNELS, EQV_NO_MEMORY, EQV_OK
from runtime cimport Arena
from runtime.simd cimport (
    LANES, any_lane, at_most, equal, less, load, prefetch, real, select, splat, store, store_uint8,
    vmask, vmax, vmin, vreal, vsqrt,
)
from kernels.curves cimport PIECES
from kernels.elementary cimport vexp, vlog
from kernels.modes cimport (
    BRIGHTNESS_VARIANCE, CLOCK, COLOUR_VARIANCE, COUNT, LAST_SEEN, MAIN_PLANES,
    SPARE_MODES, SPARE_PLANES, VISITS, Z_STEPS, ModeJob, encode_z, plane_size,
)
from kernels.parts cimport evidence_code
from kernels.residuals cimport FieldRow, Residual, bounded, clipping_explains, field_row, unlit_residual
from kernels.rows cimport Loader, Lookahead, fetch, load_rows, look_ahead, open_loader, store_rows, take_rows
from kernels.tiles cimport Tile, ceil_divide, tile_at


cdef struct Pixel:
    vreal means[EQV_MAX_CHANNELS]
    vreal residuals[EQV_MAX_CHANNELS]  # with the lighting taken out
    vreal tints[EQV_MAX_CHANNELS]      # the mean's colour over its brightness
    vreal brightness, noise
    vmask measured, seen  # `seen`: and not wholly clipped


# A mode's view of a pixel.
cdef struct Fit:
    vreal count
    vreal variances[2]  # as learnt
    vreal errors[EQV_MAX_CHANNELS]
    vreal z[EQV_MAX_CHANNELS]
    vreal squares, spread


cdef inline void to_opponent(vreal* values, int channels) noexcept nogil:
    """Helmert's rotation: the sum, then each channel against those before it."""
    cdef vreal before = values[0], value
    cdef int c
    for c in range(1, channels):
        value = values[c]
        values[c] = (before - value * <real>c) * <real>(1 / sqrt(c * (c + 1.0)))
        before += value
    values[0] = before * <real>(1 / sqrt(channels))


cdef inline void read_pixel(
    const ModeJob* job, const Loader* frame, const FieldRow* field, const real* main, int64_t size,
    int channels, int64_t i, Pixel* pixel
) noexcept nogil:
    cdef Residual r
    cdef vreal value
    cdef vmask clipped
    cdef vmask known = less(splat(0), load(main + COUNT * size))
    cdef int c
    pixel.measured = less(splat(0), load(frame.weights + i))
    pixel.seen, pixel.noise = less(splat(0), splat(0)), splat(0)
    for c in range(channels):
        value = bounded(load(frame.values + c * frame.span + i), 1e9)
        pixel.means[c] = select(known, load(main + (MAIN_PLANES + c) * size), value)
        r = unlit_residual(job.light, field, c, i, pixel.means[c], value)
        clipped = clipping_explains(job.light, &r)
        pixel.residuals[c] = select(pixel.measured & known & ~clipped, r.value, splat(0))
        pixel.seen = pixel.seen | ~clipped
        pixel.tints[c] = (pixel.means[c] - <real>job.zero) * <real>job.units[c]
        pixel.noise += r.variance * <real>(job.units[c] * job.units[c] / channels)
    pixel.seen = pixel.seen & pixel.measured & known
    to_opponent(pixel.tints, channels)
    pixel.brightness = vmax(pixel.tints[0], splat(0.05))
    value = 1 / pixel.brightness
    for c in range(1, channels):
        pixel.tints[c] *= value


cdef inline void fit_mode(
    const ModeJob* job, const Pixel* pixel, const vreal* residuals, int channels, Fit* fit
) noexcept nogil:
    """Given the mode's count and variances."""
    cdef vreal units[2]
    cdef vreal variance
    cdef int c, k
    for c in range(channels):
        fit.errors[c] = residuals[c] * <real>job.units[c]
    to_opponent(fit.errors, channels)
    for c in range(1, channels):
        fit.errors[c] -= fit.errors[0] * pixel.tints[c]
    for k in range(min(channels, 2)):
        # Brighter light may have brought more noise than was learnt; a changed frame has not.
        variance = vmax(fit.variances[k], vmin(pixel.noise * <real>job.tune[0], fit.variances[k] * 4))
        variance += pixel.noise * <real>0.01 + pixel.brightness * pixel.brightness * <real>(job.misfit * (job.tune[1] if k else 1))
        units[k] = 1 / vsqrt(variance)
        if k == 0:
            fit.spread = variance
    fit.squares = splat(0)
    for c in range(channels):
        fit.z[c] = fit.errors[c] * units[c > 0]
        fit.squares += fit.z[c] * fit.z[c]


cdef inline void learn_variances(
    const ModeJob* job, Fit* fit, const Pixel* pixel, vmask matched, vmask strays, int channels, real* mode, int64_t size
) noexcept nogil:
    """A value that no mode matches counts as two deviations, so that a variance can grow."""
    cdef vreal rate = select((matched | strays) & pixel.seen, 1 / (fit.count + <real>job.tune[2]), splat(0))
    cdef vreal square
    cdef int k, c
    for k in range(min(channels, 2)):
        square = fit.errors[0] * fit.errors[0] if k == 0 else splat(0)
        for c in range(1, channels if k else 0):
            square += fit.errors[c] * fit.errors[c] * <real>(1.0 / (channels - 1))
        square = select(matched, square, vmin(square, <real>job.tune[3] * vmax(fit.variances[k], pixel.noise)))
        store(mode + (BRIGHTNESS_VARIANCE + k) * size, fit.variances[k] + rate * (square - fit.variances[k]))


cdef inline vreal gate(const ModeJob* job, int channels) noexcept nogil:
    """About the 99.97% point of χ²."""
    return splat((10.5 + 2.8 * channels) * job.tune[4])


cdef struct Verdict:
    vreal z[EQV_MAX_CHANNELS]
    vreal squares, spread
    vmask strays


cdef inline vreal age_of(const ModeJob* job, const real* mode, int64_t size) noexcept nogil:
    cdef vreal age = <real>job.clock - load(mode + LAST_SEEN * size)
    return select(less(age, splat(0)), age + <real>CLOCK, age)


cdef void exchange(real* one, real* other, vmask where) noexcept nogil:
    cdef vreal first = load(one), second = load(other)
    store(one, select(where, second, first))
    store(other, select(where, first, second))


cdef void promote(const ModeJob* job, real* main, int64_t size, int channels, int chosen, vmask where) noexcept nogil:
    """Makes a spare mode the main one, and measures the others from it."""
    cdef real* spares = main + (MAIN_PLANES + channels) * size
    cdef real* mode = spares + chosen * (SPARE_PLANES + channels) * size
    cdef real* at
    cdef vreal offset
    cdef int k, c
    for k in range(COLOUR_VARIANCE + 1):
        exchange(main + k * size, mode + k * size, where)
    store(mode + VISITS * size, select(where, splat(job.total), load(mode + VISITS * size)))
    for c in range(channels):
        offset = select(where, load(mode + (SPARE_PLANES + c) * size), splat(0))
        store(main + (MAIN_PLANES + c) * size, load(main + (MAIN_PLANES + c) * size) + offset)
        for k in range(SPARE_MODES):
            at = spares + (k * (SPARE_PLANES + channels) + SPARE_PLANES + c) * size
            store(at, load(at) - offset * <real>(2 if k == chosen else 1))


cdef inline void try_spare_modes(
    const ModeJob* job, const Pixel* pixel, real* main, int64_t size, int channels, vmask open_lanes,
    Verdict* verdict
) noexcept nogil:
    """A spare mode is background if it is common, or if it keeps coming back, as leaves do.
    So an object that stops stays an object for a while."""
    cdef vreal residuals[EQV_MAX_CHANNELS]
    cdef vreal worth[SPARE_MODES]
    cdef vreal age, fading, visits
    cdef vmask matched, better
    cdef real* mode
    cdef Fit fit
    cdef int k, c
    verdict.strays = open_lanes
    for k in range(SPARE_MODES):
        mode = main + (MAIN_PLANES + channels + k * (SPARE_PLANES + channels)) * size
        age = age_of(job, mode, size)
        fading = vexp(age * <real>(-1 / job.history))
        fit.count, visits = load(mode + COUNT * size) * fading, load(mode + VISITS * size) * fading
        fit.variances[0] = load(mode + BRIGHTNESS_VARIANCE * size)
        fit.variances[1] = load(mode + COLOUR_VARIANCE * size)
        for c in range(channels):
            residuals[c] = pixel.residuals[c] - load(mode + (SPARE_PLANES + c) * size)
        fit_mode(job, pixel, residuals, channels, &fit)
        matched = open_lanes & less(splat(0), fit.count) & less(fit.squares, gate(job, channels))
        better = matched & less(fit.squares, verdict.squares) & (
            less(splat(max(job.tune[5] * job.total, 2.5)), fit.count)
            | (less(splat(job.tune[6]), visits) & less(splat(job.tune[7] * job.total), fit.count)))
        verdict.squares = select(better, fit.squares, verdict.squares)
        for c in range(channels):
            verdict.z[c] = select(better, fit.z[c], verdict.z[c])
        verdict.spread = select(better, vmax(fit.spread, verdict.spread), verdict.spread)

        matched = matched & verdict.strays
        verdict.strays = verdict.strays & ~matched
        worth[k] = fit.count + select(less(age, splat(1.5)), splat(1), splat(0))
        if job.learns and any_lane(matched):
            learn_variances(job, &fit, pixel, matched, matched, channels, mode, size)
            fit.count += 1
            for c in range(channels):
                store(mode + (SPARE_PLANES + c) * size, load(mode + (SPARE_PLANES + c) * size)
                      + select(matched, residuals[c] / fit.count, splat(0)))
            store(mode + COUNT * size, select(matched, fit.count, load(mode + COUNT * size)))
            store(mode + VISITS * size, select(
                matched, visits + select(less(splat(1.5), age), splat(1), splat(0)), load(mode + VISITS * size)))
            store(mode + LAST_SEEN * size, select(matched, splat(job.clock), load(mode + LAST_SEEN * size)))

    for k in range(SPARE_MODES if job.learns and any_lane(verdict.strays) else 0):
        mode = main + (MAIN_PLANES + channels + k * (SPARE_PLANES + channels)) * size
        matched = verdict.strays & (less(worth[0], worth[1]) if k == 0 else at_most(worth[1], worth[0]))
        replace(mode + COUNT * size, splat(1), matched)
        replace(mode + VISITS * size, splat(1), matched)
        replace(mode + LAST_SEEN * size, splat(job.clock), matched)
        for c in range(2):
            replace(mode + (BRIGHTNESS_VARIANCE + c) * size, <real>job.tune[8] * vmax(
                load(main + (BRIGHTNESS_VARIANCE + c) * size), pixel.noise), matched)
        for c in range(channels):
            replace(mode + (SPARE_PLANES + c) * size, pixel.residuals[c], matched)


cdef inline void replace(real* at, vreal value, vmask where) noexcept nogil:
    store(at, select(where, value, load(at)))


cdef inline void promote_commoner(const ModeJob* job, real* main, int64_t size, int channels) noexcept nogil:
    cdef const real* mode
    cdef vmask commoner
    cdef int k
    for k in range(SPARE_MODES):
        mode = main + (MAIN_PLANES + channels + k * (SPARE_PLANES + channels)) * size
        commoner = (equal(load(mode + LAST_SEEN * size), splat(job.clock))
                    & less(load(main + COUNT * size) + 0.5, load(mode + COUNT * size)))
        if any_lane(commoner):
            promote(job, main, size, channels, k, commoner)


cdef inline void learn_main(
    const ModeJob* job, const Pixel* pixel, Fit* fit, vmask matched, vmask strays,
    int channels, real* main, int64_t size
) noexcept nogil:
    cdef vmask counted = matched & pixel.measured
    cdef vreal count = select(pixel.measured, fit.count * <real>job.decay, fit.count) + select(counted, splat(1), splat(0))
    cdef vreal rate = select(counted, 1 / count, splat(0))
    cdef int c
    learn_variances(job, fit, pixel, matched, strays, channels, main, size)
    store(main + COUNT * size, select(less(splat(0), count), vmax(count, splat(1e-3)), count))
    for c in range(channels):
        replace(main + (MAIN_PLANES + c) * size, pixel.means[c] + rate * pixel.residuals[c], pixel.measured)


cdef inline vmask could_be_shadow(const ModeJob* job, const Pixel* pixel, const Fit* fit, int channels) noexcept nogil:
    """Darker, but not by much more than half, and of the same colour."""
    cdef vreal colour = splat(0), darkening = -fit.errors[0]
    cdef int c
    for c in range(1, channels):
        colour += fit.errors[c] * fit.errors[c]
    return (less(splat(0), darkening) & less(darkening, pixel.brightness * <real>job.tune[9])
            & less(colour, 4 * fit.variances[1] + darkening * darkening * <real>job.tune[10] if channels > 1 and job.finds_shadows else splat(0)))


cdef inline void test_vector(
    const ModeJob* job, const Loader* frame, const FieldRow* field, real* main, uint8_t* codes,
    int64_t size, int channels, int64_t i, real* evidence
) noexcept nogil:
    cdef Pixel pixel
    cdef Fit fit
    cdef Verdict verdict
    cdef int c
    read_pixel(job, frame, field, main, size, channels, i, &pixel)
    fit.count = load(main + COUNT * size)
    for c in range(min(channels, 2)):  # the frame's noise stands in until a pixel has its own
        fit.variances[c] = load(main + (BRIGHTNESS_VARIANCE + c) * size)
        fit.variances[c] = select(less(splat(0), fit.variances[c]), fit.variances[c], pixel.noise)
    fit_mode(job, &pixel, pixel.residuals, channels, &fit)

    cdef vmask matched = less(fit.squares, gate(job, channels)) | ~pixel.seen
    verdict.squares, verdict.spread, verdict.strays = fit.squares, fit.spread, ~matched
    for c in range(channels):
        verdict.z[c] = fit.z[c]
    if any_lane(~matched):
        try_spare_modes(job, &pixel, main, size, channels, ~matched, &verdict)
    if job.learns:
        learn_main(job, &pixel, &fit, matched, verdict.strays, channels, main, size)
        if any_lane(~matched):
            promote_commoner(job, main, size, channels)

    for c in range(channels):
        store_uint8(codes + c * size, select(
            pixel.seen, encode_z(verdict.z[c]), splat(128)))
    store_uint8(codes + channels * size, select(
        pixel.seen, vmin(vsqrt(verdict.spread / pixel.noise) * <real>Z_STEPS + 1, splat(255)), splat(0)))
    store(evidence + i, select(pixel.seen, evidence_code(
        verdict.squares * <real>(1.0 / channels), could_be_shadow(job, &pixel, &fit, channels)), splat(0)))


cdef inline int test_tile(const ModeJob* shared, Tile tile, int channels, Arena* arena) noexcept nogil:
    cdef ModeJob job = shared[0]
    cdef Loader loader = open_loader(job.frame, NULL, tile.width, arena)
    cdef real* cubics = take_rows(arena, channels, 4 * PIECES)
    cdef real* evidence = take_rows(arena, 1, loader.span)
    cdef int64_t size = plane_size(&job.planes), y, i, at
    cdef Lookahead next_row
    cdef FieldRow field
    cdef Loader frame
    cdef int plane
    if arena.failed:
        return EQV_NO_MEMORY
    loader.origin, loader.scale, loader.wants_weights = job.light.origin, job.light.scale, True
    frame = loader

    for y in range(tile.top, tile.bottom):
        load_rows(&loader, y, tile.left, tile.width)
        field = field_row(job.light, y, tile.left, cubics)
        next_row = look_ahead(job.frame, y + 1, tile.left)
        for i in range(ceil_divide(tile.width, LANES)):
            at = y * job.planes.stride + tile.left + i * LANES
            fetch(next_row, i * LANES)
            for plane in range(MAIN_PLANES + channels):
                prefetch(<const char*>(job.planes.values + plane * size + at + 128))
            test_vector(&job, &frame, &field, <real*>job.planes.values + at, job.codes + at, size,
                        channels, i * LANES, evidence)
        if job.evidence != NULL:
            store_rows(job.evidence, y, tile.left, tile.width, evidence, 0)
    return EQV_OK


cdef public int modes "VARIANT(modes)"(const void* work, int64_t task, Arena* arena) noexcept nogil:
    cdef const ModeJob* job = <const ModeJob*>work
    cdef Tile tile = tile_at(&job.tiling, task)
    if job.planes.channels == 1:
        return test_tile(job, tile, 1, arena)
    if job.planes.channels == 3:
        return test_tile(job, tile, 3, arena)
    return test_tile(job, tile, job.planes.channels, arena)
