from libc.stdint cimport int64_t

from capi cimport eqv_image, eqv_match
from runtime cimport Kernel
from kernels.patch_statistic cimport PatchJob
from kernels.tiles cimport Tiling


# One measured value of the patch.
cdef struct Tap:
    double value
    int64_t y, x, channel


cdef struct SearchJob:
    PatchJob test      # `a` is the patch, and `b` the image
    const Tap* taps    # in an order that soon covers the whole patch
    int64_t count
    double limit       # of the statistic over its degrees of freedom, at a place that is kept
    eqv_image scores   # for each corner: higher is better, and 0 is dropped
    eqv_match* matches  # instead, if not null: a task fills in one of these
    Tiling tiling


cdef extern from "runtime.h":
    Kernel search_patch "DISPATCH(search_patch_f64)"
