/* The labels of buffers, and the models that need no other rank. */
#include "arguments.h"
#include <dlfcn.h>
#include <stdlib.h>

#define WIDEST_SPAN (1 << 30) /* a datatype of absolute addresses can span all memory, and then carries no labels */

/* MPI is asked where each packed byte comes from, by packing bytes that spell their own offsets. */
static uint32_t *offsets_of(int count, MPI_Datatype type, MPI_Aint first, size_t span, size_t size) {
    uint32_t *offsets = calloc(size, sizeof *offsets);
    unsigned char *spread = malloc(span), *packed = malloc(size);
    for (int shift = 0; shift < 32 && (span - 1) >> shift; shift += 8) {
        int position = 0;
        for (size_t i = 0; i < span; i++)
            spread[i] = i >> shift;
        PMPI_Pack(spread - first, count, type, packed, size, &position, MPI_COMM_WORLD);
        for (size_t i = 0; i < size; i++)
            offsets[i] |= (uint32_t)packed[i] << shift;
    }
    free(spread);
    free(packed);
    return offsets;
}

struct Piece piece_of(char *buffer, int count, MPI_Datatype type) {
    MPI_Aint lower, extent, first, width;
    int size, unused, kind;
    if (count <= 0)
        return (struct Piece){0};
    PMPI_Type_size(type, &size);
    PMPI_Type_get_extent(type, &lower, &extent);
    PMPI_Type_get_true_extent(type, &first, &width);
    PMPI_Type_get_envelope(type, &unused, &unused, &unused, &kind);
    size_t span = (size_t)(count - 1) * extent + width;
    struct Piece piece = {buffer + first, (size_t)count * size, NULL};
    if (!size || (kind == MPI_COMBINER_NAMED && extent == size))
        return piece;
    if (extent < 0 || span > WIDEST_SPAN)
        piece.start = NULL;
    else
        piece.offsets = offsets_of(count, type, first, span, piece.size);
    return piece;
}

void gather_labels(struct Piece piece, Label *labels) {
    for (size_t i = 0; i < piece.size; i++)
        labels[i] = piece.start ? shadow(piece.start)[piece.offsets ? piece.offsets[i] : i] : 0;
}

/* Without `labels`, it clears them. */
void scatter_labels(struct Piece piece, const Label *labels, size_t count) {
    for (size_t i = 0; piece.start && i < piece.size && i < count; i++)
        shadow(piece.start)[piece.offsets ? piece.offsets[i] : i] = labels ? labels[i] : 0;
}

/* Fortran's MPI_IN_PLACE is a variable, which MPICH and Open MPI each name in their own way. */
int is_in_place(const struct Call *call, char role) {
    void *buffer = pointer(call, role);
    if (!call->is_fortran)
        return buffer == MPI_IN_PLACE;
    void **of_mpich = dlsym(RTLD_DEFAULT, "MPIR_F_MPI_IN_PLACE");
    return buffer == (of_mpich ? *of_mpich : dlsym(RTLD_DEFAULT, "mpi_fortran_in_place_"));
}

Label label_of_integer(const struct Call *call, char role) {
    return label_of(call, role) | (call->is_fortran && has(call, role) ? *shadow(pointer(call, role)) : 0);
}

/* A call that communicates costs by its counts and by the number of ranks. */
MPI_MODEL(communicated) {
    call->site->entries++;
    hotloop_note(call->site, reach(hotloop_settings.ranks) | label_of_integer(call, 'c') | label_of_integer(call, 'n'));
}

MPI_MODEL(size) {
    hotloop_set(pointer(call, 'o'), sizeof(int) * (has(call, 'n') ? integer(call, 'n') : 1),
                reach(hotloop_settings.ranks));
}
MPI_MODEL(rank) { hotloop_set(pointer(call, 'o'), sizeof(int), hotloop_own_rank = OWN_RANK); }
MPI_MODEL(packing) { call->kept = *(int *)pointer(call, 'p'); }

MPI_MODEL(packed) {
    struct Piece piece = piece_of(pointer(call, 's'), integer(call, 'c'), HANDLE(Type, call, 't'));
    gather_labels(piece, shadow(pointer(call, 'b') + call->kept));
    free(piece.offsets);
}

MPI_MODEL(unpacked) {
    struct Piece piece = piece_of(pointer(call, 'r'), integer(call, 'n'), HANDLE(Type, call, 'y'));
    scatter_labels(piece, shadow(pointer(call, 'b') + call->kept), piece.size);
    free(piece.offsets);
}
