import pytest
import torch

NEEDS_A_CARD = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no card")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_A_CARD)])
def device(request):
    return request.param


@pytest.fixture(params=[pytest.param("cuda", marks=NEEDS_A_CARD)])
def card(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
