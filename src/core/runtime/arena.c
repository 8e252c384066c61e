#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime.h"

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

#ifdef __SANITIZE_ADDRESS__
enum { LEAST_BLOCK = 0 }; /* one block a request, so that overruns show */
#else
enum { LEAST_BLOCK = 1 << 20 }; /* malloc keeps a few large blocks warm, but trims many small */
#endif

struct eqv_block {
    struct eqv_block *previous;
};

static int grow(eqv_arena *arena, size_t bytes)
{
    size_t size = bytes > LEAST_BLOCK ? bytes : LEAST_BLOCK;
    struct eqv_block *block = malloc(size + ALIGNMENT);
    if (!block)
        return 0;
#ifdef MADV_HUGEPAGE
    if (size >= 4 * HUGE_PAGE) { /* fewer page faults and TLB misses; a refusal costs nothing */
        char *start = (char *)block + HUGE_PAGE - (uintptr_t)block % HUGE_PAGE;
        madvise(start, (size - HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#endif
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->next = (char *)block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
    arena->left = size;
    return 1;
}

void eqv_reserve(eqv_arena *arena, size_t bytes)
{
    if (bytes > arena->left)
        grow(arena, bytes);
}

void *eqv_take(eqv_arena *arena, int64_t count, size_t item_size)
{
    if (count >= 0 && (uint64_t)count <= SIZE_MAX / 2 / item_size) {
        size_t bytes = (count * item_size + 2 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (bytes <= arena->left || grow(arena, bytes)) {
            arena->next += bytes;
            arena->left -= bytes;
            return arena->next - bytes;
        }
    }
    arena->failed = 1;
    return NULL;
}

void *eqv_take_zeros(eqv_arena *arena, int64_t count, size_t item_size)
{
    void *memory = eqv_take(arena, count, item_size);
    return memory ? memset(memory, 0, count * item_size + ALIGNMENT) : NULL;
}

void eqv_release(eqv_arena *arena)
{
    while (arena->blocks) {
        struct eqv_block *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    *arena = (eqv_arena){.loop = arena->loop};
}
