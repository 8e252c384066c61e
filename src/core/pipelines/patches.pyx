from libc.math cimport INFINITY, fabs, frexp, isfinite, ldexp, sqrt
from libc.stdint cimport int64_t

cimport capi
from capi cimport (
    EQV_FLOAT32, EQV_FLOAT64, EQV_INVALID, EQV_MOMENTS, EQV_OK, EQV_TEMPLATE_FIRST,
    EQV_TEMPLATE_MEAN, EQV_UINT8, PATCH_DEFAULTS, PATCH_NOISE_DEFAULTS, eqv_context, eqv_image,
    eqv_patch_noise, eqv_patch_noise_options, eqv_patch_options, eqv_status,
)
from runtime cimport EMPTY_ARENA, Arena, fail, parallel_for, release, take
from kernels.patch_statistic cimport (
    IMPRECISE, PatchJob, patch_lists_f32, patch_lists_f64, patch_windows_f32, patch_windows_f64,
)
from kernels.rows cimport fits_float32
from kernels.tiles cimport pixel_tiling, window_tiling
from kernels.window cimport sums_are_exact
from pipelines.checks cimport (
    BYTES, COUNTS, FLOATS, bad_context, bad_options, bad_output, bad_pair, bad_pointer, bad_window,
    no_memory, values_in,
)
cimport pipelines.patches


cdef bint bad_sigma(eqv_context* context, const char* name, double sigma) noexcept nogil:
    if 0 <= sigma < INFINITY:
        return False
    return fail(context, EQV_INVALID, "%s must be finite and not negative, not %g", name, sigma)


cdef public bint bad_model "eqv_bad_patch_model"(
    eqv_context* context, const eqv_patch_options* model
) noexcept nogil:
    if not 1e-300 < model.sigma < 1e300:
        return fail(context, EQV_INVALID, "sigma must be positive and finite, not %g", model.sigma)
    if model.template_kind != EQV_TEMPLATE_MEAN and model.template_kind != EQV_TEMPLATE_FIRST:
        return fail(context, EQV_INVALID, "the template must be the mean or the first frame")
    return (bad_sigma(context, "light_sigma", model.light_sigma)
            or bad_sigma(context, "offset_sigma", model.offset_sigma)
            or bad_sigma(context, "shift_sigma", model.shift_sigma))


cdef public void plan_test "eqv_plan_patch_test"(
    const eqv_image* a, const eqv_image* b, const eqv_patch_options* model, bint may_slide,
    const eqv_image* statistic, const eqv_image* measured, PatchJob* job
) noexcept nogil:
    cdef int exponent
    job.a, job.b, job.statistic, job.measured = a, b, statistic, measured
    job.window, job.wants_parts = model.window, False
    job.rank = (4 if model.shift_sigma else 2 if model.offset_sigma
                else 1 if model.light_sigma else 0)
    job.exact = (may_slide and job.rank <= 1 and a.dtype == b.dtype == EQV_UINT8
                 and 1e-9 < model.sigma < 1e9
                 and sums_are_exact(510.0 ** 2 * a.channels, model.window))
    frexp(model.sigma, &exponent)
    # A power of two rounds nothing. Most values need none, and huge ones then cannot overflow.
    job.scale = 1 if job.exact or -20 < exponent < 20 else ldexp(1, -exponent)
    job.second_share = model.template_kind == EQV_TEMPLATE_MEAN

    cdef double variance = 2 * (model.sigma * job.scale) ** 2
    cdef double template_variance = variance * (1 + job.second_share) ** 2
    job.precision = 1 / variance
    job.ridges[0] = template_variance / model.light_sigma ** 2
    job.ridges[1] = variance / (model.offset_sigma * job.scale) ** 2
    job.ridges[2] = job.ridges[3] = template_variance / model.shift_sigma ** 2


cdef inline bint may_use_float32(const PatchJob* job) noexcept nogil:
    return (fits_float32(job.a.dtype) and fits_float32(job.b.dtype) and job.rank <= 1
            and job.statistic.dtype == EQV_FLOAT32 and 1e-30 < job.scale < 1e30)


cdef int window_tile(const void* job, int64_t task, Arena* arena) noexcept nogil:
    cdef int status = IMPRECISE
    if may_use_float32(<const PatchJob*>job):
        status = patch_windows_f32(job, task, arena)
    if status == IMPRECISE:
        release(arena)
        status = patch_windows_f64(job, task, arena)
    return status


cdef int list_tile(const void* job, int64_t task, Arena* arena) noexcept nogil:
    cdef int status = IMPRECISE
    if may_use_float32(<const PatchJob*>job):
        status = patch_lists_f32(job, task, arena)
    return patch_lists_f64(job, task, arena) if status == IMPRECISE else status


cdef bint bad_test(
    eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_patch_options* options,
    eqv_patch_options* model, const eqv_image* statistic
) noexcept nogil:
    return (bad_context(context) or bad_options(context, options, model)
            or bad_model(context, model) or bad_pair(context, a, b)
            or bad_output(context, "statistic", statistic, FLOATS, 1, a, b))


cdef public eqv_status eqv_patch_test(
    eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_patch_options* options,
    const eqv_image* statistic, const eqv_image* measured
) noexcept nogil:
    cdef eqv_patch_options model = PATCH_DEFAULTS
    if (bad_test(context, a, b, options, &model, statistic) or bad_window(context, model.window)
            or (measured != NULL and bad_output(context, "measured", measured, BYTES, 1, a, b))):
        return EQV_INVALID
    cdef PatchJob job
    plan_test(a, b, &model, True, statistic, measured, &job)
    job.tiling = window_tiling(
        a.height, a.width, model.window, 1024 if job.exact else 384 if job.rank <= 1 else 128)
    return parallel_for(context, window_tile, &job, job.tiling.count,
                        0.4 * max(job.rank, 1) ** 2 * values_in(a))


cdef public eqv_status eqv_compare_patches(
    eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_patch_options* options,
    const eqv_image* statistic, const eqv_image* dof
) noexcept nogil:
    cdef eqv_patch_options model = PATCH_DEFAULTS
    if (bad_test(context, a, b, options, &model, statistic)
            or (dof != NULL and bad_output(context, "dof", dof, FLOATS | COUNTS, 1, a, b))):
        return EQV_INVALID
    if model.shift_sigma:
        return fail(context, EQV_INVALID, "shift_sigma needs images: lists have no gradients")
    cdef PatchJob job
    plan_test(a, b, &model, False, statistic, dof, &job)
    job.tiling = pixel_tiling(a.height, a.width, a.channels)
    return parallel_for(context, list_tile, &job, job.tiling.count, 0.3 * values_in(a))


# One patch, in the notation of the likelihood: E = |I|², along = (I·d)²/E, rest = |d|² - along.
cdef struct Patch:
    double rest, along, energy, values


cdef struct Profile:
    double variance  # s² at this τ = l²/s²
    double slope     # of -2 ln L with s² at its best
    double first, second  # Σ E/(1 + τE), and the sum of its squares


cdef Profile profile_at(
    const Patch* patches, int64_t count, const Patch* totals, double ratio
) noexcept nogil:
    cdef Profile profile
    cdef double along = 0, falling = 0, shrink
    cdef int64_t i
    profile.first = profile.second = 0
    for i in range(count):
        shrink = 1 / (1 + ratio * patches[i].energy)
        along += patches[i].along * shrink
        falling += patches[i].along * patches[i].energy * shrink * shrink
        profile.first += patches[i].energy * shrink
        profile.second += (patches[i].energy * shrink) ** 2
    profile.variance = (totals.rest + along) / totals.values
    profile.slope = profile.first - falling / profile.variance
    return profile


cdef double likeliest_ratio(
    const Patch* patches, int64_t count, const Patch* totals, double ratio
) noexcept nogil:
    """The τ where the profile's slope turns positive: scoring steps, kept inside a bracket."""
    cdef double low = 0, high = INFINITY, step
    cdef Profile profile
    cdef int _
    if profile_at(patches, count, totals, 0).slope >= 0:
        return 0
    for _ in range(100):
        profile = profile_at(patches, count, totals, ratio)
        if profile.slope < 0:
            low = ratio
        else:
            high = ratio
        step = -profile.slope / (profile.second - profile.first ** 2 / totals.values)
        if fabs(step) <= 1e-10 * ratio:
            break
        ratio = ratio + step if low < ratio + step < high else (low + high) / 2
    return ratio


cdef eqv_status fit_patches(
    eqv_context* context, Patch* patches, int64_t count, double template_share, bint by_moments,
    eqv_patch_noise* noise
) noexcept nogil:
    """`patches` arrive as |d|², I·d and |I|², for a template that is `template_share` too large."""
    cdef Patch totals = Patch(0, 0, 0, 0)
    cdef Patch* patch
    cdef double lit = 0, square_energy = 0, variance, ratio
    cdef int64_t i
    for i in range(count):
        patch = patches + i
        patch.along = patch.along * (patch.along / patch.energy) if patch.energy else 0
        patch.rest = max(patch.rest - patch.along, 0)
        patch.energy /= template_share ** 2
        lit += patch.energy > 0
        totals.rest += patch.rest
        totals.along += patch.along
        totals.energy += patch.energy
        totals.values += patch.values
    if totals.values <= lit or lit == 0:
        return fail(context, EQV_INVALID,
                    "the patches need at least two values each, and not all zeros")
    if not (totals.rest > 0 and isfinite(totals.rest + totals.along + totals.energy)):
        return fail(context, EQV_INVALID,
                    "the patches differ by no noise, or their squares overflow")

    # In units of the mean energy, so that its squares stay in range.
    cdef double unit = totals.energy / lit
    for i in range(count):
        patches[i].energy /= unit
    variance = totals.rest / (totals.values - lit)
    ratio = max((totals.along / variance - lit) / lit, 0)
    if not by_moments:
        ratio = likeliest_ratio(patches, count, &totals, ratio)
    cdef Profile profile = profile_at(patches, count, &totals, ratio)
    cdef double ratio_variance  # of the estimate of l², in units of s²
    if by_moments:
        for i in range(count):
            square_energy += (1 + ratio * patches[i].energy) ** 2 if patches[i].energy else 0
        ratio_variance = 2 * square_energy / lit ** 2 + 2 / (totals.values - lit)
    else:
        variance = profile.variance
        ratio_variance = 2 / profile.second + 2 / (totals.values - lit)

    noise.sigma = sqrt(variance / 2)
    noise.sigma_error = noise.sigma / sqrt(2 * (totals.values - lit))
    noise.light_sigma = sqrt(ratio * variance / unit)
    # One standard error of l², carried to l: finite at l = 0 too.
    noise.light_sigma_error = (sqrt((ratio + sqrt(ratio_variance)) * variance / unit)
                               - noise.light_sigma)
    return EQV_OK


cdef public eqv_status eqv_estimate_patch_noise(
    eqv_context* context, const eqv_image* a, const eqv_image* b,
    const eqv_patch_noise_options* options, eqv_patch_noise* noise
) noexcept nogil:
    cdef eqv_patch_noise_options chosen = PATCH_NOISE_DEFAULTS
    cdef eqv_patch_options model = PATCH_DEFAULTS
    if (bad_context(context) or bad_options(context, options, &chosen) or bad_pair(context, a, b)
            or bad_pointer(context, "noise", noise)):
        return EQV_INVALID
    model.sigma, model.light_sigma, model.template_kind = 0.5, 1, chosen.template_kind
    if bad_model(context, &model):
        return EQV_INVALID

    cdef Arena arena = EMPTY_ARENA
    cdef int64_t count = a.height * a.width
    cdef Patch* patches = <Patch*>take(&arena, count, sizeof(Patch))
    if arena.failed:
        return no_memory(context)
    cdef eqv_image parts = capi.eqv_packed(patches, EQV_FLOAT64, a.height, a.width, 4)
    cdef eqv_image counts = parts
    parts.channels, counts.channels, counts.data = 3, 1, &patches.values
    cdef PatchJob job
    plan_test(a, b, &model, False, &parts, &counts, &job)
    job.wants_parts = True
    job.tiling = pixel_tiling(a.height, a.width, a.channels)
    cdef eqv_status status = parallel_for(
        context, patch_lists_f64, &job, job.tiling.count, 0.5 * values_in(a))
    if status == EQV_OK:
        status = fit_patches(context, patches, count, 1 + job.second_share,
                             chosen.method == EQV_MOMENTS, noise)
    release(&arena)
    return status
