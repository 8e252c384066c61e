# A frame as one channel, and its halvings.
from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

cimport capi
from capi cimport (
    EQV_FLOAT32, EQV_FLOAT64, EQV_MAX_CHANNELS, EQV_OK, eqv_context, eqv_image, eqv_noise,
    eqv_status,
)
from runtime cimport Arena, parallel_for, reserve, take
from kernels.grey cimport Grey, open_grey
from kernels.planes cimport plane_in, plane_size
from kernels.pyramids cimport HalveJob, Roughness, halve
from kernels.rows cimport Loader, fits_float32, item_size, load_rows
from kernels.tiles cimport make_tiling
from pipelines.checks cimport no_memory, values_in
from pipelines.levels cimport Levels, Spread, next_spread, survey_levels
from pipelines.pyramid cimport Pyramid, halved

cdef enum:
    RUN = 8
    RUNS = 128


cdef void sum_colour_steps(const Grey* grey, Arena* arena, double* products) noexcept nogil:
    """Σ s s' / |s| of differences s between nearby pixels: texture outweighs noise, and no one
    pixel decides."""
    cdef Loader upper = open_grey(grey, RUN, arena), lower = open_grey(grey, RUN, arena)
    cdef int64_t channels = grey.image.channels, pixels = min(<int64_t>RUN, grey.image.width), x, y
    cdef double step[EQV_MAX_CHANNELS]
    cdef double size
    cdef Spread spread = Spread(0.5, 0.5)
    cdef int _, i, j, k
    upper.wants_weights = lower.wants_weights = True
    for _ in range(0 if arena.failed else RUNS):
        next_spread(&spread)
        x = <int64_t>(spread.across * (grey.image.width - pixels + 1))
        y = <int64_t>(spread.down * grey.image.height)
        load_rows(&upper, y, x, pixels)
        load_rows(&lower, min(y + 3, grey.image.height - 1), x, pixels)
        for i in range(pixels):
            size = 0
            for k in range(channels):
                step[k] = (upper.values[k * upper.span + i]
                           - lower.values[k * lower.span + pixels - 1 - i])
                size += fabs(step[k])
            if size > 0 and upper.weights[i] and lower.weights[pixels - 1 - i]:
                for j in range(channels):
                    for k in range(channels):
                        products[j * channels + k] += (step[j] / size) * (step[k] / size) * min(
                            size, <double>channels)


cdef void choose_weights(Grey* grey, Arena* arena) noexcept nogil:
    """The channels' mean, unless their texture cancels in it: then its principal direction."""
    cdef int channels = grey.image.channels, _, j, k, strongest = 0
    cdef double products[EQV_MAX_CHANNELS * EQV_MAX_CHANNELS]
    cdef double turned[EQV_MAX_CHANNELS]
    cdef double whole = 0, in_mean = 0, size
    for k in range(channels):
        grey.weights[k] = 1.0 / channels
    if channels == 1:
        return
    memset(products, 0, sizeof(products))
    sum_colour_steps(grey, arena, products)
    for j in range(channels):
        whole += products[j * channels + j]
        if products[j * channels + j] > products[strongest * channels + strongest]:
            strongest = j
        for k in range(channels):
            in_mean += products[j * channels + k] / channels
    if not in_mean < 0.5 * whole / channels:  # half of what noise alone would leave there
        return
    for k in range(channels):
        grey.weights[k] = k == strongest
    for _ in range(8):
        size = 0
        for j in range(channels):
            turned[j] = 0
            for k in range(channels):
                turned[j] += products[j * channels + k] * grey.weights[k]
            size += fabs(turned[j])
        for k in range(channels):
            grey.weights[k] = turned[k] / size


cdef public eqv_status start_pyramid "eqv_start_pyramid"(
    eqv_context* context, const eqv_image* frame, const eqv_noise* noise, const float* weights,
    Arena* arena, Pyramid* pyramid
) noexcept nogil:
    cdef Grey* grey = &pyramid.levels[0]
    cdef capi.eqv_dtype dtype = EQV_FLOAT32 if fits_float32(frame.dtype) else EQV_FLOAT64
    cdef Levels levels
    cdef eqv_status status
    cdef int k
    grey.image, pyramid.sigma, pyramid.has_holes = frame[0], 0, False
    if noise != NULL:
        grey.image = capi.eqv_packed(take(arena, <int64_t>values_in(frame), item_size(dtype)),
                                     dtype, frame.height, frame.width, frame.channels)
        status = no_memory(context) if arena.failed else capi.eqv_stabilize(
            context, noise, frame, NULL, &grey.image)
        if status:
            return status
    survey_levels(&grey.image, NULL, arena, &levels)
    grey.origin, grey.scale = levels.origin, levels.scale
    if weights == NULL:
        choose_weights(grey, arena)
    else:
        memcpy(grey.weights, weights, sizeof(grey.weights))
    for k in range(frame.channels if noise != NULL else 0):
        pyramid.sigma += grey.weights[k] ** 2
    pyramid.sigma = sqrt(pyramid.sigma) * grey.scale
    return no_memory(context) if arena.failed else EQV_OK


cdef public eqv_status grow_pyramid "eqv_grow_pyramid"(
    eqv_context* context, int halvings, Arena* arena, Pyramid* pyramid
) noexcept nogil:
    cdef HalveJob job
    cdef Grey* half
    cdef eqv_status status
    cdef double roots, count
    cdef int64_t height, width, task
    cdef int level
    reserve(arena, 3 * sizeof(float) // 2 * plane_size(halved(pyramid.levels[0].image.height, 1),
                                                       halved(pyramid.levels[0].image.width, 1)))
    for level in range(halvings):
        job.grey, half = &pyramid.levels[level], &pyramid.levels[level + 1]
        height, width = halved(job.grey.image.height, 1), halved(job.grey.image.width, 1)
        job.tiling = make_tiling(height, width, 48, 1024)
        job.half = plane_in(<float*>take(arena, plane_size(height, width), sizeof(float)),
                            height, width)
        job.roughness = <Roughness*>take(arena, job.tiling.count, sizeof(Roughness))
        status = no_memory(context) if arena.failed else parallel_for(
            context, halve, &job, job.tiling.count, 0.2 * values_in(&job.grey.image))
        if status:
            return status
        half.image = capi.eqv_packed(job.half.data, EQV_FLOAT32, height, width, 1)
        half.image.row_stride = job.half.stride * sizeof(float)
        half.origin, half.scale = 0, 1
        roots = count = 0
        for task in range(job.tiling.count):
            roots += job.roughness[task].roots
            count += job.roughness[task].count
            pyramid.has_holes |= job.roughness[task].has_holes
        pyramid.roughness[level] = (roots / max(count, 1)) ** 2
    return EQV_OK
