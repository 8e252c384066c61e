# Estimates that outliers do not move.
from libc.stdint cimport int64_t, uint8_t

from kernels.cells cimport Grid

# The quantile of the values that are not NaN, from an even sample of up to 1,024; NaN if none.
cdef extern double sample_quantile "eqv_sample_quantile"(
    const double* values, int64_t count, double share) noexcept nogil

# The median of the densest cluster of the values that are not NaN, which it overwrites.
cdef extern double cluster_centre "eqv_cluster_centre"(double* values, int64_t count) noexcept nogil

cdef extern void sort_values "eqv_sort_values"(double* values, int64_t count) noexcept nogil

# Spreads each cell's flag to the cells that may share an object with it.
cdef extern void dilate "eqv_dilate"(
    uint8_t* flags, const Grid* grid, uint8_t* spare) noexcept nogil


cdef inline double biweight(double square) noexcept nogil:
    """Tukey's weight, for the square of a residual in deviations. 0 for NaN."""
    cdef double left = 1 - square * (1 / 22.0)
    return left * left if left > 0 else 0
