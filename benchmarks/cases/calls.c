/* The C side of interfaces.py. Like the Python calls, each allocates its outputs. */
#include <equivar.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

static eqv_context context = {sizeof context, 1};
static eqv_image a, b, colour, statistic;
static eqv_gaussian *gaussian;

static eqv_image new_map(eqv_dtype dtype)
{
    eqv_image map = eqv_packed(NULL, dtype, a.height, a.width, 1);
    map.data = malloc(map.height * map.row_stride);
    return map;
}

static void finish(eqv_status status, const eqv_image *map)
{
    if (status)
        abort();
    free(map->data);
}

void prepare(void *first, void *second, void *rgb, void *squares, int height, int width)
{
    double mean[3] = {0}, covariance[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    a = eqv_packed(first, EQV_UINT8, height, width, 1);
    b = eqv_packed(second, EQV_UINT8, height, width, 1);
    colour = eqv_packed(rgb, EQV_UINT8, height, width, 3);
    statistic = eqv_packed(squares, EQV_FLOAT32, height, width, 1);
    eqv_gaussian_free(gaussian);
    eqv_gaussian_create(&context, 3, mean, covariance, 0, &gaussian);
}

void patch_test(void)
{
    eqv_patch_options options = EQV_PATCH_OPTIONS_INIT;
    eqv_image out = new_map(EQV_FLOAT32);
    options.sigma = 3;
    options.light_sigma = 0.1;
    finish(eqv_patch_test(&context, &a, &b, &options, &out, NULL), &out);
}

void window_sum(void)
{
    eqv_image out = new_map(EQV_INT32);
    finish(eqv_window_sum(&context, &a, NULL, &out), &out);
}

void squared_mahalanobis(void)
{
    eqv_image out = new_map(EQV_FLOAT32);
    finish(eqv_squared_mahalanobis(&context, gaussian, &colour, &out), &out);
}

void p_value(void)
{
    float count = 49;
    eqv_image out = new_map(EQV_FLOAT32), dof = {&count, EQV_FLOAT32, a.height, a.width, 1};
    finish(eqv_p_value(&context, &statistic, &dof, NULL, &out), &out);
}

void detect_change(void)
{
    eqv_change change = {new_map(EQV_FLOAT32), new_map(EQV_UINT8), new_map(EQV_UINT8)};
    finish(eqv_detect_change(&context, &a, &b, NULL, &change, NULL), &change.statistic);
    free(change.changed.data);
    free(change.evidence.data);
}

void optical_flow(void)
{
    size_t size = a.height * a.width * sizeof(float);
    char *block = malloc(5 * size);
#ifdef MADV_HUGEPAGE /* as NumPy asks for its large arrays */
    if (5 * size >= 4 << 20)
        madvise(block + -(uintptr_t)block % 4096, 5 * size - 4096, MADV_HUGEPAGE);
#endif
    eqv_flow flow = {.valid = new_map(EQV_UINT8)};
    for (int k = 0; k < 5; k++)
        (&flow.dx)[k] = eqv_packed(block + k * size, EQV_FLOAT32, a.height, a.width, 1);
    finish(eqv_optical_flow(&context, &a, &b, NULL, &flow), &flow.valid);
    free(block);
}

void histogram(void)
{
    int64_t counts[256];
    if (eqv_histogram(&context, &a, &(eqv_bins){256, 0, 256}, NULL, counts))
        abort();
}

void local_entropy(void)
{
    eqv_image out = new_map(EQV_FLOAT32);
    finish(eqv_local_entropy(&context, &a, &(eqv_bins){256, 0, 256}, NULL, &out), &out);
}
