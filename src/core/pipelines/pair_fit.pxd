from capi cimport eqv_calibration_summary, eqv_context, eqv_image, eqv_noise, eqv_status
from kernels.residuals cimport PairModel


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


# Fits the lighting, the shake and the noise of a pair.
cdef extern eqv_status fit_pair "eqv_fit_pair"(
    eqv_context* context, const eqv_image* a, const eqv_image* b, PairFit* fit) noexcept nogil
