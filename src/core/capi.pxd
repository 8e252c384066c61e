# equivar.h, declared to Cython. The header holds the documentation.
from libc.stdint cimport int64_t, uint8_t


cdef extern from "equivar.h" nogil:
    enum:
        EQV_MAX_WINDOW
        EQV_MAX_CHANGE_WINDOW
        EQV_MAX_CHANNELS
        EQV_NOISE_KNOTS
        EQV_MAX_MOTION_SIDE
        EQV_MAX_MOTION_PIXELS
        EQV_MAX_TRACK_WINDOW
        EQV_MAX_FUSED_DIMENSION
        EQV_MAX_BINS
        EQV_MAX_AXES
        EQV_MAX_WORKERS
        EQV_MAX_DIMENSION

    ctypedef enum eqv_status:
        EQV_OK
        EQV_INVALID
        EQV_NO_MEMORY
        EQV_CANCELLED

    ctypedef void (*eqv_executor)(
        void* host, void (*work)(void*) noexcept nogil, void* argument, int count) noexcept

    ctypedef struct eqv_context:
        size_t size
        int workers
        int cancel
        eqv_executor executor
        void* host
        char error[256]
        void (*poll)(eqv_context* context) noexcept nogil
    const eqv_context DEFAULT_CONTEXT "((eqv_context)EQV_CONTEXT_INIT)"

    const char* eqv_version()
    const char* eqv_cpu_path()
    int eqv_default_workers()
    void eqv_limit_workers(int workers)

    ctypedef enum eqv_dtype:
        EQV_UINT8
        EQV_UINT16
        EQV_FLOAT32
        EQV_FLOAT64
        EQV_INT32
        EQV_INT64

    ctypedef struct eqv_image:
        void* data
        eqv_dtype dtype
        int64_t height, width, channels
        int64_t row_stride, pixel_stride, channel_stride
        const uint8_t* mask
        int64_t mask_row_stride, mask_pixel_stride

    eqv_image eqv_packed(
        const void* data, eqv_dtype dtype, int64_t height, int64_t width, int64_t channels)

    ctypedef struct eqv_window_options:
        size_t size
        int64_t window
    const eqv_window_options WINDOW_DEFAULTS "((eqv_window_options)EQV_WINDOW_OPTIONS_INIT)"

    eqv_status eqv_window_sum(
        eqv_context* context, const eqv_image* image, const eqv_window_options* options,
        const eqv_image* sums)

    ctypedef struct eqv_tail_options:
        size_t size
        double denominator_dof
        int logarithm
    const eqv_tail_options TAIL_DEFAULTS "((eqv_tail_options)EQV_TAIL_OPTIONS_INIT)"

    eqv_status eqv_p_value(
        eqv_context* context, const eqv_image* statistic, const eqv_image* dof,
        const eqv_tail_options* options, const eqv_image* p_value)

    ctypedef enum eqv_template:
        EQV_TEMPLATE_MEAN
        EQV_TEMPLATE_FIRST

    ctypedef struct eqv_patch_options:
        size_t size
        double sigma, light_sigma, offset_sigma, shift_sigma
        int64_t window
        eqv_template template_kind
    const eqv_patch_options PATCH_DEFAULTS "((eqv_patch_options)EQV_PATCH_OPTIONS_INIT)"

    eqv_status eqv_patch_test(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_patch_options* options, const eqv_image* statistic, const eqv_image* measured)
    eqv_status eqv_compare_patches(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_patch_options* options, const eqv_image* statistic, const eqv_image* dof)

    ctypedef enum eqv_estimator:
        EQV_LIKELIHOOD
        EQV_MOMENTS

    ctypedef struct eqv_patch_noise_options:
        size_t size
        eqv_estimator method
        eqv_template template_kind
    const eqv_patch_noise_options PATCH_NOISE_DEFAULTS \
        "((eqv_patch_noise_options)EQV_PATCH_NOISE_OPTIONS_INIT)"

    ctypedef struct eqv_patch_noise:
        double sigma, light_sigma, sigma_error, light_sigma_error

    eqv_status eqv_estimate_patch_noise(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_patch_noise_options* options, eqv_patch_noise* noise)

    ctypedef struct eqv_gaussian:
        pass

    eqv_status eqv_gaussian_create(
        eqv_context* context, int64_t dimension, const double* mean, const double* covariance,
        int64_t samples, eqv_gaussian** gaussian)
    eqv_status eqv_gaussian_low_rank(
        eqv_context* context, int64_t dimension, const double* mean, const double* variances,
        int64_t rank, const double* factors, eqv_gaussian** gaussian)
    eqv_status eqv_gaussian_fit(
        eqv_context* context, const eqv_image* points, double* mean, double* covariance,
        int64_t* samples)
    void eqv_gaussian_free(eqv_gaussian* gaussian)
    double eqv_gaussian_log_determinant(const eqv_gaussian* gaussian)

    eqv_status eqv_squared_mahalanobis(
        eqv_context* context, const eqv_gaussian* gaussian, const eqv_image* points,
        const eqv_image* out)
    eqv_status eqv_logpdf(
        eqv_context* context, const eqv_gaussian* gaussian, const eqv_image* points,
        const eqv_image* out)
    eqv_status eqv_whiten(
        eqv_context* context, const eqv_gaussian* gaussian, const eqv_image* points,
        const eqv_image* out)
    eqv_status eqv_gaussian_p_value(
        eqv_context* context, const eqv_gaussian* gaussian, const eqv_image* points,
        const eqv_image* out)
    eqv_status eqv_gaussian_log_p_value(
        eqv_context* context, const eqv_gaussian* gaussian, const eqv_image* points,
        const eqv_image* out)

    ctypedef struct eqv_noise:
        double gain, offset
        double covariance[3]
        double correlation, step, low, high
        int is_curve
        double levels[15]
        double variances[15]
        double measured_levels[15]
        double measured_variances[15]
        double measured_errors[15]

    eqv_noise eqv_noise_line(double gain, double offset)
    eqv_status eqv_estimate_noise(
        eqv_context* context, const eqv_image* frames, int64_t count, eqv_noise* noise)

    ctypedef enum eqv_transform:
        EQV_STABILIZE
        EQV_ANSCOMBE
        EQV_SQUARE_ROOT
        EQV_ARCSINE
        EQV_VARIANCE

    ctypedef struct eqv_transform_options:
        size_t size
        eqv_transform transform
        int inverse, unbiased
        double trials
    const eqv_transform_options TRANSFORM_DEFAULTS \
        "((eqv_transform_options)EQV_TRANSFORM_OPTIONS_INIT)"

    eqv_status eqv_stabilize(
        eqv_context* context, const eqv_noise* noise, const eqv_image* image,
        const eqv_transform_options* options, const eqv_image* out)

    ctypedef struct eqv_calibration:
        pass

    ctypedef struct eqv_change_options:
        size_t size
        double false_alarm_rate
        int per_frame
        int64_t window
        const eqv_noise* noise
        const eqv_calibration* calibration
        int is_tile
        int64_t tile_x, tile_y
    const eqv_change_options CHANGE_DEFAULTS "((eqv_change_options)EQV_CHANGE_OPTIONS_INIT)"

    ctypedef struct eqv_change:
        eqv_image statistic, changed, evidence
        int64_t window
        int light_is_unsettled

    eqv_status eqv_detect_change(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_change_options* options, eqv_change* change, eqv_calibration** calibration)

    ctypedef struct eqv_calibration_summary:
        int64_t height, width, channels, window
        double gain[16]
        double sigma[16]
        double shift_x, shift_y
        int has_light_field, shares_structure

    eqv_calibration_summary eqv_calibration_describe(const eqv_calibration* calibration)
    size_t eqv_calibration_save(const eqv_calibration* calibration, void* bytes, size_t capacity)
    eqv_status eqv_calibration_load(
        eqv_context* context, const void* bytes, size_t size, eqv_calibration** calibration)
    eqv_status eqv_calibration_stretch(
        eqv_context* context, eqv_calibration* calibration, int64_t height, int64_t width)
    void eqv_calibration_free(eqv_calibration* calibration)

    ctypedef struct eqv_background:
        pass

    ctypedef struct eqv_background_options:
        size_t size
        double false_alarm_rate
        int per_frame
        int64_t window
        double history
        int drop_shadows
    const eqv_background_options BACKGROUND_DEFAULTS \
        "((eqv_background_options)EQV_BACKGROUND_OPTIONS_INIT)"

    ctypedef struct eqv_background_summary:
        eqv_background_options options
        int64_t height, width, channels, frames

    eqv_status eqv_background_create(
        eqv_context* context, const eqv_background_options* options, eqv_background** model)
    eqv_status eqv_background_update(
        eqv_context* context, eqv_background* model, const eqv_image* frame, eqv_change* change)
    eqv_status eqv_background_detect(
        eqv_context* context, const eqv_background* model, const eqv_image* frame,
        eqv_change* change)
    eqv_status eqv_background_image(
        eqv_context* context, const eqv_background* model, const eqv_image* image)
    eqv_background_summary eqv_background_describe(const eqv_background* model)
    size_t eqv_background_save(const eqv_background* model, void* bytes, size_t capacity)
    eqv_status eqv_background_load(
        eqv_context* context, const void* bytes, size_t size, eqv_background** model)
    void eqv_background_free(eqv_background* model)

    ctypedef struct eqv_region:
        int64_t x, y, width, height, area
        double centre_x, centre_y, log_p_value

    eqv_status eqv_foreground(
        eqv_context* context, const eqv_change* change, const eqv_image* foreground,
        eqv_region** regions, int64_t* count)
    void eqv_regions_free(eqv_region* regions)

    ctypedef struct eqv_flow:
        eqv_image dx, dy, var_x, var_y, cov_xy, valid

    ctypedef enum eqv_preset:
        EQV_FAST
        EQV_BALANCED
        EQV_ACCURATE

    ctypedef struct eqv_flow_options:
        size_t size
        eqv_preset preset
        const eqv_noise* noise
        const eqv_image* initial
    const eqv_flow_options FLOW_DEFAULTS "((eqv_flow_options)EQV_FLOW_OPTIONS_INIT)"

    eqv_status eqv_optical_flow(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_flow_options* options, const eqv_flow* flow)

    ctypedef struct eqv_flow_stream:
        pass

    eqv_status eqv_flow_stream_create(
        eqv_context* context, const eqv_flow_options* options, int64_t channels,
        eqv_flow_stream** stream)
    eqv_status eqv_flow_stream_update(
        eqv_context* context, eqv_flow_stream* stream, const eqv_image* frame,
        const eqv_image* initial, const eqv_flow* flow)
    void eqv_flow_stream_free(eqv_flow_stream* stream)

    ctypedef struct eqv_gradient_sums:
        eqv_image xx, xy, yy, xt, yt, tt

    eqv_status eqv_flow_sums(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_window_options* options, const eqv_gradient_sums* sums)

    ctypedef struct eqv_lucas_kanade_options:
        size_t size
        int64_t window
        double sigma
        int is_signal
    const eqv_lucas_kanade_options LUCAS_KANADE_DEFAULTS \
        "((eqv_lucas_kanade_options)EQV_LUCAS_KANADE_OPTIONS_INIT)"

    ctypedef struct eqv_local_flow:
        eqv_flow flow
        eqv_image chi2, dof
        double sigma

    eqv_status eqv_lucas_kanade(
        eqv_context* context, const eqv_image* a, const eqv_image* b,
        const eqv_lucas_kanade_options* options, eqv_local_flow* result)

    ctypedef enum eqv_interpolation:
        EQV_LINEAR
        EQV_CUBIC

    ctypedef struct eqv_warp_options:
        size_t size
        eqv_interpolation interpolation
        int has_fill
        double fill
    const eqv_warp_options WARP_DEFAULTS "((eqv_warp_options)EQV_WARP_OPTIONS_INIT)"

    eqv_status eqv_warp(
        eqv_context* context, const eqv_image* image, const eqv_image* dx, const eqv_image* dy,
        const eqv_warp_options* options, const eqv_image* out)

    ctypedef struct eqv_select_options:
        size_t size
        int64_t window
        double min_distance
        const eqv_noise* noise
    const eqv_select_options SELECT_DEFAULTS "((eqv_select_options)EQV_SELECT_OPTIONS_INIT)"

    eqv_status eqv_select_points(
        eqv_context* context, const eqv_image* image, int64_t count,
        const eqv_select_options* options, double* points, int64_t* found)

    ctypedef struct eqv_track_options:
        size_t size
        int64_t window
        const eqv_noise* noise
        const double* initial
    const eqv_track_options TRACK_DEFAULTS "((eqv_track_options)EQV_TRACK_OPTIONS_INIT)"

    ctypedef struct eqv_track:
        double point[2]
        double covariance[4]
        double correlation
        int64_t valid

    eqv_status eqv_track_points(
        eqv_context* context, const eqv_image* a, const eqv_image* b, const double* points,
        int64_t count, const eqv_track_options* options, eqv_track* tracks)

    ctypedef struct eqv_match_options:
        size_t size
        double sigma, light_sigma, offset_sigma, prior, scene_sigma
    const eqv_match_options MATCH_DEFAULTS "((eqv_match_options)EQV_MATCH_OPTIONS_INIT)"

    ctypedef struct eqv_match:
        double x, y, statistic, dof, log_p_value, posterior

    eqv_status eqv_match_patch(
        eqv_context* context, const eqv_image* image, const eqv_image* patch, int64_t count,
        const eqv_match_options* options, eqv_match* matches, int64_t* found)

    ctypedef struct eqv_camera_motion:
        double camera_a[6]
        double camera_b[6]
        double rotation[9]
        double translation[3]

    enum:
        EQV_UNMEASURED
        EQV_NO_PARALLAX
        EQV_AT_EPIPOLE
        EQV_BEHIND_A
        EQV_BEHIND_B

    ctypedef struct eqv_depth:
        eqv_image value, variance, chi2, flags

    eqv_status eqv_inverse_depth(
        eqv_context* context, const eqv_flow* flow, const eqv_image* points,
        const eqv_camera_motion* motion, const eqv_depth* depth)

    ctypedef struct eqv_fused:
        eqv_image mean, covariance, chi2, dof

    eqv_status eqv_fuse(
        eqv_context* context, const eqv_image* means, const eqv_image* covariances, int64_t count,
        const eqv_fused* fused)

    ctypedef struct eqv_bins:
        int64_t count
        double low, high
        const double* edges

    eqv_status eqv_value_range(
        eqv_context* context, const eqv_image* image, int robust, double* low, double* high)

    ctypedef struct eqv_histogram_options:
        size_t size
        const eqv_image* weights
        int per_row
    const eqv_histogram_options HISTOGRAM_DEFAULTS \
        "((eqv_histogram_options)EQV_HISTOGRAM_OPTIONS_INIT)"

    eqv_status eqv_histogram(
        eqv_context* context, const eqv_image* image, const eqv_bins* bins,
        const eqv_histogram_options* options, void* counts)
    eqv_status eqv_joint_histogram(
        eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_bins* bins,
        const eqv_histogram_options* options, void* counts)

    eqv_status eqv_entropy(
        eqv_context* context, const eqv_image* counts, int corrected, const eqv_image* entropy)
    eqv_status eqv_image_entropy(
        eqv_context* context, const eqv_image* image, const eqv_noise* noise, double* entropy)

    ctypedef struct eqv_information:
        double mutual, normalized, entropy_a, entropy_b

    eqv_status eqv_mutual_information(
        eqv_context* context, const eqv_image* a, const eqv_image* b, const eqv_bins* bins,
        int corrected, eqv_information* information)
    eqv_status eqv_local_entropy(
        eqv_context* context, const eqv_image* image, const eqv_bins* bins,
        const eqv_window_options* options, const eqv_image* out)
    eqv_status eqv_bhattacharyya_map(
        eqv_context* context, const eqv_image* image, const eqv_bins* bins,
        const double* reference, const eqv_window_options* options, const eqv_image* out)

    ctypedef enum eqv_measure:
        EQV_BHATTACHARYYA
        EQV_COEFFICIENT
        EQV_MATUSITA
        EQV_HELLINGER
        EQV_CHERNOFF
        EQV_BEST_CHERNOFF
        EQV_KL
        EQV_SYMMETRIC_KL
        EQV_JENSEN_SHANNON
        EQV_BAYES_ARCSINE
        EQV_CHI_SQUARE
        EQV_ROOT_DISTANCE

    ctypedef struct eqv_distance_options:
        size_t size
        eqv_measure measure
        double s
        const eqv_image* posteriors
    const eqv_distance_options DISTANCE_DEFAULTS "((eqv_distance_options)EQV_DISTANCE_OPTIONS_INIT)"

    eqv_status eqv_distance(
        eqv_context* context, const eqv_image* p, const eqv_image* q,
        const eqv_distance_options* options, const eqv_image* out)
    eqv_status eqv_histogram_test(
        eqv_context* context, const eqv_image* h, const eqv_image* k, double exposure,
        double* statistic, double* log_p_value)

    ctypedef enum eqv_scatter:
        EQV_RADIAL
        EQV_ISOTROPIC
        EQV_EDGE_STRING

    ctypedef struct eqv_curve_options:
        size_t size
        double sigma
        eqv_scatter scatter
        int long_tailed
    const eqv_curve_options CURVE_DEFAULTS "((eqv_curve_options)EQV_CURVE_OPTIONS_INIT)"

    ctypedef enum eqv_outcome:
        EQV_CONVERGED
        EQV_UNSETTLED
        EQV_DEGENERATE

    ctypedef struct eqv_curve:
        double parameters[5]
        double covariance[5][5]
        double sigma, chi2, dof
        int64_t outcome

    eqv_status eqv_fit_circle(
        eqv_context* context, const eqv_image* points, const eqv_curve_options* options,
        eqv_curve* curves)
    eqv_status eqv_fit_ellipse(
        eqv_context* context, const eqv_image* points, const eqv_curve_options* options,
        eqv_curve* curves)
