/* Notes the blocks that the allocator hands out with their pages already in memory. A counting build is linked with
 * --wrap for these calls, so only the program's own come here. */
#include <sys/mman.h>

enum { LEAST_BLOCK = 8 << 10, HUGE_BLOCK = 64 << 20 };

static int is_resident(char *address) {
    unsigned char state = 0;
    int saved = errno;
    mincore((void *)((uintptr_t)address & -(uintptr_t)getpagesize()), 1, &state);
    errno = saved;
    return state & 1;
}

static void *noted(void *block, size_t bytes) {
    if (!block || bytes < LEAST_BLOCK || !self || !self->timed || !is_resident((char *)block + bytes / 2)) return block;
    struct node *node = self->stack[self->depth].node;
    node->reused += bytes;
    if (bytes > node->largest_reused) node->largest_reused = bytes;
    return block;
}

/* Another allocator than glibc's may, and so does that one with MALLOC_MMAP_MAX_=0. */
static int reuses_huge_blocks(void) {
    int is_reused = 0;
    for (int turn = 0; turn < 2; turn++) {
        char *block = malloc(HUGE_BLOCK);
        if (!block) return 0;
        is_reused = is_resident(block + HUGE_BLOCK / 2);
        *(volatile char *)(block + HUGE_BLOCK / 2) = 1;
        free(block);
    }
    return is_reused;
}

void *__wrap_malloc(size_t bytes) { return noted(malloc(bytes), bytes); }
void *__wrap_calloc(size_t count, size_t each) { return noted(calloc(count, each), count * each); }
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) { return noted(aligned_alloc(alignment, bytes), bytes); }

int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
    int failed = posix_memalign(block, alignment, bytes);
    if (!failed) noted(*block, bytes);
    return failed;
}

/* C++'s new and new[]. They are missing here if its library is linked statically. */
#define WRAPPED_NEW(name)                     \
    __attribute__((weak)) void *name(size_t); \
    void *__wrap_##name(size_t bytes) { return noted(name ? name(bytes) : malloc(bytes), bytes); }
WRAPPED_NEW(_Znwm)
WRAPPED_NEW(_Znam)
