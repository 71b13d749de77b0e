import pytest

from hotloop.lab.profiling.instructions import FIRST_VECTOR, Opcode, parse_instruction


@pytest.mark.parametrize(
    ("text", "opcode", "lanes", "written", "read"),
    [
        ("addsd  xmm0,QWORD PTR [rax]", Opcode.ADD, 1, 0, [0]),
        ("vmulps ymm1,ymm2,ymm3", Opcode.MULTIPLY, 8, 1, [2, 3]),
        ("vfmadd231pd zmm1{k1},zmm2,QWORD BCST [rdi]", Opcode.FUSED, 8, 1, [1, 2]),
        ("sqrtsd xmm1,xmm0", Opcode.ROOT, 1, 1, [0]),
        ("movhpd xmm1,QWORD PTR [rsi+0x8]", Opcode.MOVE, 0, 1, [1]),
        ("pxor   xmm3,xmm3", Opcode.OTHER, 0, 3, []),
    ],
)
def test_what_an_instruction_computes_from_which_registers(text, opcode, lanes, written, read):
    found = parse_instruction(text, 0)
    assert (found.opcode, found.lanes, found.written - FIRST_VECTOR) == (opcode, lanes, written)
    assert [register - FIRST_VECTOR for register in found.read] == read


def test_memory_operands():
    registers = [1000 * number for number in range(16)]
    store = parse_instruction("movups XMMWORD PTR [r12+rcx*8-0x10],xmm0", 0).memory
    assert (store.address(registers), store.width, store.is_written) == (12000 + 8000 - 16, 16, True)
    constant = parse_instruction("comisd xmm0,QWORD PTR [rip+0x20]        # 2008 <limit>", 100)
    assert (constant.memory.address(registers), constant.memory.is_written, constant.callee) == (
        132,
        False,
        None,
    )
    assert parse_instruction("mov    QWORD PTR [rsp+0x8],rax", 0).memory.is_spill
    assert parse_instruction("cs nop WORD PTR [rax+rax*1+0x0]", 0).memory is None
    assert parse_instruction("lea    rax,[rdi+0x8]", 0).memory is None


def test_calls_and_prefixes():
    assert parse_instruction("call   1040 <pow@plt>", 0).callee == "pow@plt"
    assert (
        parse_instruction("call   QWORD PTR [rip+0x2f]  # 3fd8 <exp@GLIBC_2.29>", 0).callee
        == "exp@GLIBC_2.29"
    )
    assert parse_instruction("jne    11a0 <main+0x30>", 0).callee is None
    assert parse_instruction("lock cmpxchg QWORD PTR [rdx],rcx", 0).is_atomic
    assert parse_instruction("rep stos QWORD PTR es:[rdi],rax", 0).repeats
