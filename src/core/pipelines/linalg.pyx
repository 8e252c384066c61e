from libc.math cimport sqrt
from libc.stdint cimport int64_t

from capi cimport EQV_MAX_CHANNELS
from pipelines.linalg cimport dot


cdef public int64_t cholesky "eqv_cholesky"(
    double* matrix, int64_t n, int64_t band, double tolerance
) noexcept nogil:
    cdef int64_t i, j, first
    cdef double* row
    cdef double pivot
    for i in range(n):
        row, first = matrix + i * n, max(i - band, 0)
        for j in range(first, i):
            row[j] = ((row[j] - dot(row + first, matrix + j * n + first, j - first))
                      * (1 / matrix[j * n + j]))
        pivot = row[i] - dot(row + first, row + first, i - first)
        if not (pivot > tolerance * row[i] and pivot > 0):
            row[i] = pivot
            return i
        row[i] = sqrt(pivot)
    return n


cdef public void solve_cholesky "eqv_solve_cholesky"(
    const double* factor, int64_t n, int64_t band, double* vector
) noexcept nogil:
    cdef int64_t i, j, first
    for i in range(n):
        first = max(i - band, 0)
        vector[i] = ((vector[i] - dot(factor + i * n + first, vector + first, i - first))
                     / factor[i * n + i])
    for i in range(n - 1, -1, -1):
        vector[i] /= factor[i * n + i]
        for j in range(max(i - band, 0), i):
            vector[j] -= factor[i * n + j] * vector[i]


cdef public void invert_lower "eqv_invert_lower"(
    const double* factor, int64_t n, double* inverse
) noexcept nogil:
    cdef int64_t i, j, k
    cdef double* row
    cdef double weight
    for i in range(n):
        row = inverse + i * n
        for j in range(n):
            row[j] = 0
        for k in range(i):
            weight = factor[i * n + k] / factor[i * n + i]
            for j in range(k + 1):
                row[j] -= weight * inverse[k * n + j]
        row[i] = 1 / factor[i * n + i]


cdef public void whitening_triangle "eqv_whitening_triangle"(
    double* covariance, int channels, double share, float* triangle
) noexcept nogil:
    cdef double inverse[EQV_MAX_CHANNELS * EQV_MAX_CHANNELS]
    cdef double ridge = 1e-12, whitened = channels
    cdef int j, k
    for j in range(channels):
        ridge += share * covariance[j * (channels + 1)] / channels
    for j in range(channels):
        covariance[j * (channels + 1)] += ridge
    if cholesky(covariance, channels, channels, 0) < channels:
        for j in range(channels * channels):
            covariance[j] = j % (channels + 1) == 0
        ridge = 0
    invert_lower(covariance, channels, inverse)
    whitened -= ridge * dot(inverse, inverse, channels * channels)
    for j in range(channels):
        for k in range(j + 1):
            triangle[j * (j + 1) // 2 + k] = inverse[j * channels + k] / sqrt(max(whitened, 0.5))
