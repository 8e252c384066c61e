from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy

from capi cimport (
    CHANGE_DEFAULTS, EQV_FLOAT32, EQV_INVALID, EQV_MAX_CHANGE_WINDOW, EQV_MAX_CHANNELS, EQV_OK,
    EQV_UINT8, eqv_calibration, eqv_calibration_summary, eqv_change, eqv_change_options,
    eqv_context, eqv_image, eqv_status,
)
from runtime cimport fail, parallel_for
from kernels.pair_parts cimport PairPartsJob, pair_parts_f32
from kernels.residuals cimport MOST_SPANS, ChannelModel, Pair, PairModel
from kernels.scores cimport Laws
from kernels.tiles cimport window_tiling
from pipelines.change cimport part_images, pixel_rate, show_nothing
from pipelines.checks cimport (
    bad_channels, bad_context, bad_map, bad_noise, bad_options, bad_pair, bad_pointer,
    bad_window_within, no_memory, values_in,
)
from pipelines.pair_fit cimport PairFit, fit_pair
from pipelines.scoring cimport LawSource, apply_laws, fit_laws

cdef enum:
    FORMAT = 1


# Stored as it lies in memory, up to the last channel in use. Any change to it is a new FORMAT.
cdef struct Calibration:
    char tag[8]
    int64_t format
    int64_t is_blind  # too few pixels were measured to tell the noise
    eqv_calibration_summary summary
    Laws laws
    PairModel model


cdef public bint bad_rate "eqv_bad_rate"(eqv_context* context, double rate) noexcept nogil:
    return not 0 < rate < 1 and fail(
        context, EQV_INVALID, "a false-alarm rate must lie between 0 and 1, not %g", rate)


cdef public bint bad_change_window "eqv_bad_change_window"(
    eqv_context* context, int64_t window
) noexcept nogil:
    return bad_window_within(context, window, 3, EQV_MAX_CHANGE_WINDOW)


cdef public bint bad_change "eqv_bad_change"(
    eqv_context* context, const eqv_change* change, const eqv_image* a, const eqv_image* b
) noexcept nogil:
    return (bad_pointer(context, "change", change)
            or bad_map(context, "statistic", &change.statistic, EQV_FLOAT32, a, b)
            or bad_map(context, "changed", &change.changed, EQV_UINT8, a, b)
            or (change.evidence.data != NULL
                and bad_map(context, "evidence", &change.evidence, EQV_UINT8, a, b)))


cdef bint bad_reuse(
    eqv_context* context, const eqv_change_options* options, const eqv_image* a
) noexcept nogil:
    cdef const Calibration* known = <const Calibration*>options.calibration
    if known == NULL:
        return (options.is_tile
                and fail(context, EQV_INVALID, "a tile needs the whole pair's calibration"))
    if options.noise != NULL:
        return fail(context, EQV_INVALID,
                    "give noise or a calibration, which holds its own, not both")
    if known.model.channels != a.channels:
        return fail(context, EQV_INVALID, "the calibration is for %lld channels, not %lld",
                    <long long>known.model.channels, <long long>a.channels)
    if options.is_tile and not (0 <= options.tile_x <= known.model.width - a.width
                                and 0 <= options.tile_y <= known.model.height - a.height):
        return fail(context, EQV_INVALID,
                    "the tile lies outside the calibrated frame of %lld x %lld",
                    <long long>known.model.height, <long long>known.model.width)
    return False


cdef eqv_status detect(
    eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_change_options* options,
    eqv_change* change, Calibration* calibration
) noexcept nogil:
    cdef PairModel* model = &calibration.model
    cdef bint reused = options.calibration != NULL
    cdef PairFit fit
    cdef LawSource source
    cdef eqv_status status
    fit.model, fit.summary, fit.noise = model, &calibration.summary, options.noise
    fit.keeps_noise, fit.a_is_model = reused, False
    if not options.is_tile:
        status = fit_pair(context, a, b, &fit)
        if status:
            return status
        if fit.in_other_units:
            return fail(context, EQV_INVALID, "the values of a and b span over 100 times more or "
                        "less than those of the calibration; are they in other units?")
        calibration.is_blind = not (fit.has_cells or reused or options.noise)
    if calibration.is_blind:
        show_nothing(change)
        return EQV_OK

    cdef PairPartsJob job = PairPartsJob(
        Pair(a, b, model, False, options.tile_y if options.is_tile else 0,
             options.tile_x if options.is_tile else 0),
        part_images(change), window_tiling(a.height, a.width, model.window, 400))
    status = parallel_for(context, pair_parts_f32, &job, job.tiling.count, 1.5 * values_in(a))
    if not (status or reused):
        source = LawSource(model.window, a.channels, fit.mean_excess, fit.box, fit.misfit, 2)
        status = fit_laws(context, change, &source, &calibration.laws)
    if status:
        return status
    return apply_laws(
        context, &calibration.laws,
        pixel_rate(options.false_alarm_rate, options.per_frame, <double>model.height * model.width),
        change)


cdef inline size_t stored_size(int64_t channels) noexcept nogil:
    return sizeof(Calibration) - (EQV_MAX_CHANNELS - channels) * sizeof(ChannelModel)


cdef public eqv_status eqv_detect_change(
    eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_change_options* options,
    eqv_change* change, eqv_calibration** calibration
) noexcept nogil:
    cdef eqv_change_options chosen = CHANGE_DEFAULTS
    if (bad_context(context) or bad_options(context, options, &chosen)
            or bad_rate(context, chosen.false_alarm_rate)
            or bad_change_window(context, chosen.window)
            or bad_pair(context, a, b) or bad_channels(context, a)
            or bad_change(context, change, a, b)
            or (chosen.noise != NULL and bad_noise(context, chosen.noise, a.channels))
            or bad_reuse(context, &chosen, a)):
        return EQV_INVALID
    if values_in(a) == 0:
        return fail(context, EQV_INVALID, "a and b hold no pixels")

    cdef Calibration* fitted = <Calibration*>calloc(1, sizeof(Calibration))
    if fitted == NULL:
        return no_memory(context)
    if chosen.calibration != NULL:
        memcpy(fitted, chosen.calibration, stored_size(a.channels))
    else:
        memcpy(fitted.tag, b"eqvcalib", 8)
        fitted.format, fitted.model.window = FORMAT, chosen.window
    change.window, change.light_is_unsettled = fitted.model.window, False
    cdef eqv_status status = detect(context, a, b, &chosen, change, fitted)
    if status or calibration == NULL:
        free(fitted)
    else:
        calibration[0] = <eqv_calibration*>fitted
    return status


cdef public eqv_calibration_summary eqv_calibration_describe(
    const eqv_calibration* calibration
) noexcept nogil:
    cdef const Calibration* known = <const Calibration*>calibration
    cdef eqv_calibration_summary summary = known.summary
    summary.height, summary.width = known.model.height, known.model.width
    summary.channels, summary.window = known.model.channels, known.model.window
    return summary


cdef public eqv_status eqv_calibration_stretch(
    eqv_context* context, eqv_calibration* calibration, int64_t height, int64_t width
) noexcept nogil:
    cdef Calibration* known = <Calibration*>calibration
    if bad_context(context) or bad_pointer(context, "calibration", calibration):
        return EQV_INVALID
    if height < 1 or width < 1:
        return fail(context, EQV_INVALID, "the shape must be at least 1 x 1")
    known.model.height, known.model.width = height, width
    return EQV_OK


cdef public size_t eqv_calibration_save(
    const eqv_calibration* calibration, void* bytes, size_t capacity
) noexcept nogil:
    cdef size_t size = stored_size((<const Calibration*>calibration).model.channels)
    if size <= capacity:
        memcpy(bytes, calibration, size)
    return size


cdef bint is_sound(const PairModel* model, size_t size) noexcept nogil:
    """Whether its counts can be trusted as bounds."""
    return (1 <= model.channels <= EQV_MAX_CHANNELS and size == stored_size(model.channels)
            and not bad_change_window(NULL, model.window) and model.height > 0 and model.width > 0
            and 1 <= model.spans_down <= MOST_SPANS and 1 <= model.spans_across <= MOST_SPANS
            and 0 <= <int>model.shakes <= 1)


cdef public eqv_status eqv_calibration_load(
    eqv_context* context, const void* bytes, size_t size, eqv_calibration** calibration
) noexcept nogil:
    if bad_context(context) or bad_pointer(context, "calibration", calibration):
        return EQV_INVALID
    if bytes == NULL or size < 16 or memcmp(bytes, b"eqvcalib", 8):
        return fail(context, EQV_INVALID, "these bytes are not a calibration")
    cdef Calibration* loaded = <Calibration*>calloc(1, sizeof(Calibration))
    if loaded == NULL:
        return no_memory(context)
    memcpy(loaded, bytes, min(size, sizeof(Calibration)))
    if loaded.format == FORMAT and is_sound(&loaded.model, size):
        calibration[0] = <eqv_calibration*>loaded
        return EQV_OK
    fail(context, EQV_INVALID, "the calibration is %s",
         b"damaged" if loaded.format <= FORMAT else b"from a later release of equivar")
    free(loaded)
    return EQV_INVALID


cdef public void eqv_calibration_free(eqv_calibration* calibration) noexcept nogil:
    free(calibration)
