from libc.math cimport NAN, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from capi cimport EQV_INVALID, EQV_MAX_CHANNELS, EQV_OK, eqv_noise, eqv_noise_line, eqv_status
from kernels.curves cimport KNOTS
from kernels.pair_cells cimport Cell
from kernels.residuals cimport ChannelModel
from pipelines.lighting cimport Lighting
from pipelines.linalg cimport whitening_triangle
from pipelines.noise cimport measure_noise
from pipelines.noise_spectrum cimport mean_excess
from pipelines.pair_fit cimport Work
from pipelines.pair_noise cimport variance_at
from pipelines.splines cimport extend_variances, fit_variances
from pipelines.stabilize cimport noise_variance

cdef enum:
    SQUARE = EQV_MAX_CHANNELS * EQV_MAX_CHANNELS


cdef void set_variances(Work* work, int c, const double* values) noexcept nogil:
    cdef ChannelModel* channel = &work.model.channel[c]
    cdef double least = values[0]
    cdef int k
    for k in range(KNOTS):
        least = min(least, values[k])
    channel.least_variance = max(0.4 * least, 1.5 * work.model.rounding_variance)
    extend_variances(&channel.knots, values, &channel.variance)


cdef void adopt_noise(Work* work, const eqv_noise* first, const eqv_noise* second) noexcept nogil:
    cdef double values[KNOTS]
    cdef double level, scale = work.model.scale
    cdef int c, k
    for c in range(work.model.channels):
        for k in range(KNOTS):
            level = work.model.channel[c].knots.starts[k + 1] / scale + work.model.origin
            values[k] = max((noise_variance(first + c, level) + noise_variance(second + c, level)) * scale * scale,
                            work.model.rounding_variance)
        set_variances(work, c, values)
    work.trusts_noise = True
    work.fit.mean_excess = mean_excess(first.correlation, work.model.window)


cdef eqv_status adopt_single_frame_noise(Work* work) noexcept nogil:
    cdef eqv_noise noise[2 * EQV_MAX_CHANNELS]
    cdef eqv_status status
    cdef int frame, c
    for frame in range(2):
        status = measure_noise(work.context, work.job.pair.b if frame else work.job.pair.a, 1, False,
                               noise + frame * EQV_MAX_CHANNELS)
        if status == EQV_INVALID:  # a blank frame
            for c in range(work.model.channels):
                noise[frame * EQV_MAX_CHANNELS + c] = eqv_noise_line(0, 0)
        elif status:
            return status
    adopt_noise(work, noise, noise + EQV_MAX_CHANNELS)
    return EQV_OK


cdef void fit_curve(Work* work, int c) noexcept nogil:
    cdef const Lighting* light = work.lights + c
    cdef const Cell* cells = work.job.cells + c * work.count
    cdef double values[KNOTS]
    cdef int64_t i
    for i in range(work.count):
        light.spare[0][i] = cells[i].variance if light.weights[i] > 0 else NAN
    fit_variances(&light.channel.knots, light.places, light.spare[0], work.count,
                  min(work.model.window ** 2 / 2.0, 30), work.model.rounding_variance, values)
    set_variances(work, c, values)


cdef public eqv_status fit_noise "eqv_fit_pair_noise"(Work* work, bint related) noexcept nogil:
    cdef int c
    if work.fit.noise != NULL:
        adopt_noise(work, work.fit.noise, work.fit.noise)
    elif work.fit.keeps_noise:
        pass
    elif related or work.fit.a_is_model:
        for c in range(work.model.channels):
            fit_curve(work, c)
    else:
        return adopt_single_frame_noise(work)
    return EQV_OK


cdef inline bint is_typical(const Work* work, int c, int64_t i) noexcept nogil:
    cdef const Lighting* light = work.lights + c
    return light.weights[i] > 0 and (work.job.cells[c * work.count + i].variance
                                     < 4 * variance_at(light.channel, light.levels[i]))


cdef public double typical_share "eqv_typical_share"(const Work* work) noexcept nogil:
    cdef double typical = 1, measured = 1
    cdef int64_t i
    cdef int c
    for c in range(work.model.channels):
        for i in range(work.count):
            typical += is_typical(work, c, i)
            measured += work.lights[c].precisions[i] > 0
    return typical / measured


cdef void add_mean_products(const Work* work, double* products) noexcept nogil:
    """The covariance of the cells' standardised means."""
    cdef int channels = work.model.channels, j, k
    cdef double z[EQV_MAX_CHANNELS]
    cdef double count = 0
    cdef const Lighting* light
    cdef bint agrees
    cdef int64_t i
    for i in range(work.count):
        agrees = True
        for j in range(channels):
            agrees &= is_typical(work, j, i)
        for j in range(channels if agrees else 0):
            light = work.lights + j
            z[j] = light.residuals[i] * sqrt(
                work.job.cells[j * work.count + i].count / variance_at(light.channel, light.levels[i]))
            for k in range(j + 1):
                products[j * channels + k] += z[j] * z[k]
        count += agrees
    for j in range(channels * channels):
        products[j] /= max(count, 1)


cdef public void fit_mixing "eqv_fit_mixing"(Work* work, bint related) noexcept nogil:
    cdef int channels = work.model.channels, j, k
    cdef double pixels[SQUARE]
    cdef double means[SQUARE]
    cdef double correlation = 0, excess = 0, scale
    memset(means, 0, sizeof(means))
    if related:
        add_mean_products(work, means)
    for j in range(channels):
        for k in range(j):
            scale = work.products[j * (channels + 1)] * work.products[k * (channels + 1)] if related else 0
            pixels[j * channels + k] = work.products[j * channels + k] / sqrt(scale) if scale > 0 else 0
            correlation += 2 * pixels[j * channels + k] / (channels * (channels - 1))
        pixels[j * (channels + 1)] = 1
        excess += means[j * (channels + 1)] / channels
    if not work.trusts_noise:
        work.fit.mean_excess = max(excess, 1)
    # Means vary at least as much as those of white noise, or of the noise that was given.
    scale = max((work.fit.mean_excess if work.trusts_noise else 1) - excess, 0.1 if channels > 1 else 0)
    for j in range(channels):
        for k in range(j + 1):
            means[j * channels + k] += scale * pixels[j * channels + k]
    work.model.channel_correlation = max(correlation, 0)
    # Single pixels are whitened only in part, so that brightness keeps its weight against colour.
    whitening_triangle(pixels, channels, 0.5, work.model.mixing.pixels)
    whitening_triangle(means, channels, 0.02, work.model.mixing.means)
