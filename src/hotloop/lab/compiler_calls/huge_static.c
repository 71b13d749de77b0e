/* Asks Linux for huge pages under the program's zero-filled static data, before main starts. */
#include <stdint.h>
#include <sys/mman.h>

extern char __bss_start[], _end[];
/* Held as data: in a program with over 2 GiB of arrays, code cannot reach _end by a short offset. */
static char *volatile bounds[] = {__bss_start, _end};

__attribute__((constructor(101))) static void advise_huge_pages(void) {
    uintptr_t page = (uintptr_t)1 << 21;
    uintptr_t first = ((uintptr_t)bounds[0] + page - 1) & -page, last = (uintptr_t)bounds[1] & -page;
    if (first < last)
        madvise((void *)first, last - first, MADV_HUGEPAGE);
}
