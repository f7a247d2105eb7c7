import my_op
import pytest
import torch

NEEDS_A_CARD = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no card")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_A_CARD)])
def test_swiglu(device):
    torch.manual_seed(0)
    gate, up = torch.randn(3, 5, 2 * 3001, dtype=torch.bfloat16, device=device).chunk(2, dim=-1)
    expected = (torch.nn.functional.silu(gate.float()) * up).bfloat16()
    torch.testing.assert_close(my_op.swiglu(gate, up), expected)
    torch.testing.assert_close(torch.compile(my_op.swiglu, fullgraph=True)(gate, up), expected)
    torch.library.opcheck(my_op.swiglu, (gate, up))
    with pytest.raises(TypeError, match="`up` is refused: it is of float32, but must be of bfloat16"):
        my_op.swiglu(gate, up.float())
