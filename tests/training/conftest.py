import pytest
import torch


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """Tiny networks gain nothing from threads, and lose much on a busy machine."""
    torch.set_num_threads(1)
