from libc.math cimport sqrt
from libc.stdint cimport int64_t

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
