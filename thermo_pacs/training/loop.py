"""The one training loop: seeded, resumable, on a GPU where there is one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from pytorch_optimizer import SOAP
from rich.console import Console
from torch import Tensor, nn

Batch = tuple[Tensor, ...]
CHECKPOINT_EVERY = 100


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    decay: float = 0.02
    # For a network that is nearly trained. A small batch's statistics would drown what is left to learn, so batch norms
    # keep theirs, and SOAP's preconditioned steps take the place of AdamW's.
    polishing: bool = False

    def rate_at(self, step: int) -> float:
        """Up quickly, level, then down to nothing over the last 60 %."""
        return self.rate * min((step + 1) / min(100, 0.1 * self.steps + 1), 1, (1 - step / self.steps) / 0.6)


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    groups = [
        {"params": [weight for weight in network.parameters() if weight.ndim > 1], "weight_decay": schedule.decay},
        {"params": [weight for weight in network.parameters() if weight.ndim <= 1], "weight_decay": 0},
    ]
    if schedule.polishing:
        return SOAP(groups, betas=(0.95, 0.99), precondition_frequency=40, max_precondition_dim=400)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def fit(
    network: nn.Module,
    batches: Callable[[int], Iterator[Batch]],
    loss: Callable[[Batch], Tensor],
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """`batches` is given the step to start from. The network ends on the CPU, in evaluation mode."""
    torch.backends.cudnn.benchmark = True
    network.to(device()).train()
    optimiser = _optimiser(network, schedule)
    for module in network.modules():
        if schedule.polishing and isinstance(module, nn.BatchNorm2d):
            module.eval()
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device())
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    console, losses = Console(stderr=True, log_path=False), []
    for step, batch in zip(range(first, schedule.steps), batches(first), strict=False):
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate_at(step)
        value = loss(tuple(tensor.to(device()) for tensor in batch))
        optimiser.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_(network.parameters(), 2, foreach=True)
        optimiser.step()
        losses.append(value.detach())  # reading it here would stall a GPU at every step
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == schedule.steps:
            console.log(f"step {step + 1} of {schedule.steps}: loss {torch.stack(losses).mean():.4f}")
            losses.clear()
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    network.cpu().eval()
