/* Asks Linux for huge pages under the program's zero-filled static data, before main starts. */
#include <stdint.h>
#include <sys/mman.h>

extern char __bss_start[], _end[];

__attribute__((constructor(101))) static void advise_huge_pages(void) {
    uintptr_t page = (uintptr_t)1 << 21;
    uintptr_t first = ((uintptr_t)__bss_start + page - 1) & -page, last = (uintptr_t)_end & -page;
    if (first < last)
        madvise((void *)first, last - first, MADV_HUGEPAGE);
}
