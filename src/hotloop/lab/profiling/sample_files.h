/* Where samples go: files mapped into memory, so that they outlive _exit and kill -9 and hold no
 * descriptor that the program could close. One thread at a time owns a sheet, so nothing is locked.
 * All of this runs inside a signal handler. samples.py reads the format.
 *
 * A sheet is 64-bit words: SHEET_MAGIC, then records, then zeros. A record's first word is its kind
 * in the high half and the number of words that follow in the low half.
 *   MAPPING  a line of /proc/self/maps, padded with zero bytes. It overrides earlier ones from there on
 *   SAMPLE   nanoseconds of processor time, the `enum arrival`, the interrupted address, return addresses
 *   DELAY    nanoseconds for which the thread could have run, but had no core
 *   STEP     in the trace that follows a sample: an address, a mask of the registers that changed, their values
 * A sheet's name is the thread that opened it, its process, its MPI rank plus one, and the time.
 */
#define SHEET_MAGIC 0x32304c504d534c48ULL /* "HLSMPL02" */
enum { MAPPING = 1, SAMPLE = 2, DELAY = 3, STEP = 4 };
enum { SHEET_WORDS = 16384, MAX_SHEETS = 2048, MAX_RANGES = 64, LINE_BYTES = 2048 };

struct sheet {
    int taken, ever_taken, range_count;
    unsigned closings; /* `libraries_closed` when the ranges were noted */
    uint64_t *words;
    size_t used;
    struct range { uintptr_t start, end; int is_traced; } ranges[MAX_RANGES];
    char line[LINE_BYTES], block[1024]; /* not on the stack, which may be small */
};

static struct sheet sheets[MAX_SHEETS];
static char folder[LINE_BYTES - 96];
static char traced_folder[LINE_BYTES]; /* empty, or where the binaries are whose instructions are traced */
static unsigned libraries_closed;
static int rank = -1;

/* A finished thread's sheet passes to the next, so short threads do not leave a file each. */
static struct sheet *take_sheet(void) {
    for (int i = 0; i < MAX_SHEETS; i++) {
        sheets[i].ever_taken = 1;
        if (!__atomic_exchange_n(&sheets[i].taken, 1, __ATOMIC_ACQUIRE)) return &sheets[i];
    }
    return NULL;
}

static void return_sheet(struct sheet *sheet) { __atomic_store_n(&sheet->taken, 0, __ATOMIC_RELEASE); }

static void close_sheet(struct sheet *sheet) {
    if (sheet->words) munmap(sheet->words, SHEET_WORDS * 8);
    sheet->words = NULL;
}

static char *put_hex(char *text, char separator, uint64_t value) {
    *text++ = separator;
    for (int shift = 60; shift >= 0; shift -= 4) *text++ = "0123456789abcdef"[value >> shift & 15];
    *text = 0;
    return text;
}

static int open_sheet(struct sheet *sheet) {
    struct rlimit size;
    close_sheet(sheet);
    if (!getrlimit(RLIMIT_FSIZE, &size) && size.rlim_cur < SHEET_WORDS * 8) return 0; /* SIGXFSZ kills */
    char *end = put_hex(stpcpy(sheet->line, folder), '/', (uint64_t)kernel(SYS_gettid));
    end = put_hex(put_hex(end, '-', (uint64_t)kernel(SYS_getpid)), '-', (uint64_t)(rank + 1));
    strcpy(put_hex(end, '-', (uint64_t)nanoseconds(CLOCK_REALTIME)), ".samples");
    int file = (int)kernel(SYS_openat, AT_FDCWD, sheet->line, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return 0;
    /* Blocks are reserved now, because a full disk would otherwise be a SIGBUS later. */
    void *words = MAP_FAILED;
    if (!kernel(SYS_fallocate, file, 0, 0L, SHEET_WORDS * 8L) ||
        (errno == EOPNOTSUPP && !ftruncate(file, SHEET_WORDS * 8)))
        words = mmap(NULL, SHEET_WORDS * 8, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    kernel(SYS_close, file);
    if (words == MAP_FAILED) return 0;
    sheet->words = words;
    sheet->words[0] = SHEET_MAGIC;
    sheet->used = 1;
    sheet->range_count = 0;
    return 1;
}

static int add_record(struct sheet *sheet, uint64_t kind, const void *content, size_t bytes) {
    size_t length = (bytes + 7) / 8;
    if (sheet->used + 1 + length > SHEET_WORDS) return 0;
    memcpy(sheet->words + sheet->used + 1, content, bytes);
    /* Written last: a record cut short by a kill is not there at all. */
    __atomic_store_n(sheet->words + sheet->used, kind << 32 | length, __ATOMIC_RELEASE);
    sheet->used += 1 + length;
    return 1;
}

static const char *get_hex(const char *text, uintptr_t *value) {
    for (*value = 0; *text && *text != '-' && *text != ' '; text++)
        *value = *value * 16 + (uintptr_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return *text ? text + 1 : text;
}

/* Makes sure that the sheet says which file `address` lies in. Looking when an address is first
 * seen covers libraries that are opened late. One that is closed leaves its addresses to the next. */
static const struct range *note_mapping(struct sheet *sheet, uintptr_t address) {
    unsigned closings = __atomic_load_n(&libraries_closed, __ATOMIC_ACQUIRE);
    if (sheet->closings != closings) sheet->closings = closings, sheet->range_count = 0;
    for (int i = 0; i < sheet->range_count; i++)
        if (sheet->ranges[i].start <= address && address < sheet->ranges[i].end) return &sheet->ranges[i];
    if (sheet->range_count == MAX_RANGES) sheet->range_count = 0;
    int maps = (int)kernel(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0) return NULL;
    uintptr_t start = 0, end = 0;
    size_t length = 0;
    long got;
    while (end <= address && (got = kernel(SYS_read, maps, sheet->block, sizeof sheet->block)) > 0)
        for (long i = 0; i < got && end <= address; i++) {
            if (sheet->block[i] != '\n') {
                if (length < LINE_BYTES - 1) sheet->line[length++] = sheet->block[i];
                continue;
            }
            sheet->line[length] = 0;
            length = 0;
            get_hex(get_hex(sheet->line, &start), &end);
        }
    kernel(SYS_close, maps);
    if (address < start || address >= end || !add_record(sheet, MAPPING, sheet->line, strlen(sheet->line)))
        return NULL;
    sheet->ranges[sheet->range_count] = (struct range){start, end, *traced_folder && strstr(sheet->line, traced_folder)};
    return &sheet->ranges[sheet->range_count++];
}

/* `sample` is two words and then `depth` addresses. `room` is what the records that belong to it may need. */
static int add_sample(struct sheet *sheet, const uint64_t *sample, int depth, size_t room) {
    if ((!sheet->words || sheet->used + 1024 + room > SHEET_WORDS) && !open_sheet(sheet)) return 0;
    int known = 0;
    while (known < depth && note_mapping(sheet, sample[2 + known])) known++;
    return known && add_record(sheet, SAMPLE, sample, 8 * (size_t)(2 + known));
}
