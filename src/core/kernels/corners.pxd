from libc.stdint cimport int32_t, int64_t

from runtime cimport Kernel
from kernels.grey cimport Grey
from kernels.planes cimport Plane
from kernels.tiles cimport Tiling


cdef struct CornerJob:
    const Grey* grey
    int64_t window
    float least  # smaller scores become 0
    Plane scores
    Tiling tiling


cdef struct Peak:
    float score
    int32_t x, y


# The positive scores that beat their eight neighbours; of equal ones, the first.
cdef struct PeakJob:
    Plane scores  # with zeros around it
    Peak* peaks   # `room` for each task
    int64_t* counts
    int64_t room
    Tiling tiling


cdef extern from "runtime.h":
    Kernel corner_scores "DISPATCH(corner_scores_f32)"
    Kernel find_peaks "DISPATCH(find_peaks_f32)"
