/* At exit each process writes $HOTLOOP_COUNTS/<pid>-<random>, in lines of hexadecimal words:
 *
 *   R rank                          M start end offset path      (a segment of code)
 *   T block                         (a thread's root)            N block name   (an MPI routine)
 *   B block first pc                (`first` is the block at which its context begins)
 *   E from to site count streaks lengths                         (`site` is the return address of a call, or 0)
 */
#include "../system/mpi_rank.h"

static int is_code(const ElfW(Phdr) *part) { return part->p_type == PT_LOAD && part->p_flags & PF_X; }

static int write_segments(struct dl_phdr_info *object, size_t size, void *file) {
    char path[4096] = "";
    (void)size;
    if (!realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", path)) return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        unsigned long start = object->dlpi_addr + part->p_vaddr;
        if (is_code(part))
            fprintf(file, "M %lx %lx %lx %s\n", start, start + part->p_memsz, (unsigned long)part->p_offset, path);
    }
    return 0;
}

static void write_block(FILE *file, struct block *block) {
    fprintf(file, "B %p %p %lx\n", (void *)block, (void *)block->first, (unsigned long)block->pc);
    if (block->name) fprintf(file, "N %p %s\n", (void *)block, block->name);
    if (block->latest) end_streak(block->latest);
    struct edge *lists[] = {block->jumps, block->calls};
    for (int list = 0; list < 2; list++)
        for (struct edge *edge = lists[list]; edge; edge = edge->next)
            fprintf(file, "E %p %p %lx %llx %llx %llx\n", (void *)block, (void *)edge->to, (unsigned long)edge->site,
                    (unsigned long long)edge->count, (unsigned long long)edge->streaks,
                    (unsigned long long)edge->lengths);
}

static __attribute__((destructor)) void write_counts(void) {
    const char *folder = getenv("HOTLOOP_COUNTS");
    char path[4096];
    if (!threads || !folder) return;
    snprintf(path, sizeof path, "%s/%d-XXXXXX", folder, (int)getpid());
    FILE *file = fdopen(mkstemp(path), "w");
    if (!file) return;
    fprintf(file, "R %x\n", rank_number());
    dl_iterate_phdr(write_segments, file);
    for (struct thread *thread = threads; thread; thread = thread->next) {
        fprintf(file, "T %p\n", (void *)thread->root);
        for (struct block *block = thread->newest; block; block = block->older) write_block(file, block);
    }
    fclose(file);
}
