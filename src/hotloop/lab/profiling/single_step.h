/* What only the processor's own state can tell: why a tick came late, and which instructions run next, on
 * which addresses. A trace sets the trap flag in the interrupted context, so that each of the following
 * instructions raises SIGTRAP. It ends before any instruction that would pass the flag on. */
enum { TRACE_STEPS = 1200, FOLLOW_UP_STEPS = 150, TRACE_WORDS = 5 * TRACE_STEPS };

#if defined __x86_64__
enum { TRAP_FLAG = 0x100, RESUME_FLAG = 0x10000, PAGE = 4096, CACHE_LINE = 64 };

static enum arrival arrival_of(const ucontext_t *context) {
    const greg_t *state = context->uc_mcontext.gregs;
    /* `syscall` leaves its return address in rcx. */
    if (state[REG_RCX] == state[REG_RIP]) return IN_SYSTEM_CALL;
    /* The processor sets this flag for a fault, and for any interruption of `rep movs` and its kin. */
    if (!(state[REG_EFL] & RESUME_FLAG)) return RUNNING;
    if (state[REG_RIP] % PAGE == 0) return IN_PAGE_FAULT; /* its code may not be readable yet */
    int repeats = *(const unsigned char *)state[REG_RIP] == 0xf3 && ((const unsigned char *)state[REG_RIP])[1] != 0x0f;
    return repeats && state[REG_RDI] % PAGE >= CACHE_LINE ? RUNNING : IN_PAGE_FAULT;
}

/* Notes the instruction that is about to run, and returns whether the trace goes on past it. */
static int continue_trace(ucontext_t *context) {
    static const int order[REGISTERS] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                         REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    greg_t *state = context->uc_mcontext.gregs;
    state[REG_EFL] &= ~TRAP_FLAG;
    const struct range *range = self.sheet && self.steps_left-- > 0 ? note_mapping(self.sheet, state[REG_RIP]) : NULL;
    if (!range) return 0;
    const unsigned char *code = (const unsigned char *)state[REG_RIP];
    if (code[0] == 0x9c || code[0] == 0xcd || (code[0] == 0x0f && code[1] == 0x05)) return 0; /* pushf, int, syscall */
    if (range->is_traced) {
        uint64_t step[2 + REGISTERS] = {(uint64_t)state[REG_RIP]};
        size_t length = 2;
        for (int i = 0; i < REGISTERS; i++)
            if (!self.steps_noted || self.registers[i] != (uint64_t)state[order[i]]) {
                step[1] |= 1u << i;
                step[length++] = self.registers[i] = (uint64_t)state[order[i]];
            }
        if (!add_record(self.sheet, STEP, step, 8 * length)) return 0;
        self.steps_noted++;
    }
    state[REG_EFL] |= TRAP_FLAG;
    return 1;
}

static int start_trace(ucontext_t *context) {
    if (!*traced_folder || sigismember(&context->uc_sigmask, SIGTRAP)) return 0;
    const struct range *range = note_mapping(self.sheet, context->uc_mcontext.gregs[REG_RIP]);
    self.steps_left = self.is_follow_up ? FOLLOW_UP_STEPS : TRACE_STEPS;
    self.steps_noted = 0;
    return range && range->is_traced && continue_trace(context);
}
#else
static enum arrival arrival_of(const ucontext_t *context) { return (void)context, RUNNING; }
static int continue_trace(ucontext_t *context) { return (void)context, 0; }
static int start_trace(ucontext_t *context) { return (void)context, 0; }
#endif
