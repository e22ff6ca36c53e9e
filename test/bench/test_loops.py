"""The hot loops for other CPUs are all vector work, in registers."""

import pytest

from bench import modelled
from bench.loops import innermost_loops

FAULTY = """
phase0:
     0:  mov x8, #4
     4:  ldr q1, [sp, #16]
     8:  fmla v0.4s, v1.4s, v2.s[1]
     c:  fmadd s3, s4, s5, s3
    10:  subs x8, x8, #1
    14:  b.ne 0x4
    18:  cbnz x9, 0x0
    1c:  vfmadd231ps 8(%rsp), %zmm1, %zmm2
    20:  vmulss %xmm1, %xmm2, %xmm3
    24:  jne 0x1c
"""


def test_spills_and_scalar_arithmetic_are_seen():
    found = [(each.fmas, each.spills, each.scalar_arithmetic) for each in innermost_loops(FAULTY)]
    assert found == [(1, 1, 1), (1, 1, 1)]


@pytest.mark.parametrize("target", ["graviton3", "a64fx", "icelake", "aarch64-sve", "aarch64"])
@pytest.mark.parametrize(
    "operator", ["matmul-251x509x127", "conv2d-56-3x3", "conv2d-14-1x1", "conv1d"]
)
def test_a_hot_loop_has_no_spill_and_no_scalar_arithmetic(build, tmp_path, operator, target):
    loop = modelled.hot_loop(build, operator, target, tmp_path)
    assert loop.fmas >= 16
    assert (loop.spills, loop.scalar_arithmetic) == (0, 0)
