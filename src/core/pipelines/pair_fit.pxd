from libc.stdint cimport int64_t

from capi cimport eqv_calibration_summary, eqv_context, eqv_image, eqv_noise, eqv_status
from kernels.pair_cells cimport CellJob
from kernels.residuals cimport PairModel
from pipelines.lighting cimport Lighting


cdef struct PairFit:
    PairModel* model      # arrives with its window, and with its noise if `keeps_noise`
    bint keeps_noise
    bint a_is_model       # the model then arrives with its scaling, and gets no shake or mixing
    const eqv_noise* noise  # or NULL
    # Results:
    double misfit         # of the lighting: a typical mean's variance over its own window's
    double gain_misfit    # the same beyond what noise could do, as the variance of a gain
    double mean_excess    # how much correlation adds to the variance of a window's mean
    eqv_calibration_summary* summary


cdef struct Work:
    eqv_context* context
    PairFit* fit
    PairModel* model
    CellJob job
    int64_t count    # of cells in a channel
    Lighting* lights
    float* weights
    double* products  # of the taps, or of the channels
    double zero
    bint out_of_range  # the frame dwarfs the values that a background was scaled for
    bint trusts_noise  # it was given, or is all there is to go by


# Fits the lighting, the shake and the noise of a pair.
cdef extern eqv_status fit_pair "eqv_fit_pair"(
    eqv_context* context, const eqv_image* a, const eqv_image* b, PairFit* fit) noexcept nogil
