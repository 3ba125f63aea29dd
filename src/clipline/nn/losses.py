"""The paper's equations 3 and 4, after Vendrov et al., "Order-Embeddings of Images and Language", ICLR 2016."""

from torch import Tensor
from torch.nn.functional import softplus

from clipline.nn.checks import widened


def order_violation(before: Tensor, after: Tensor) -> Tensor:
    """‖max(0, before − after)‖² along the last axis: zero when `before` lies below `after` in every coordinate."""
    if before.shape[-1] != after.shape[-1]:
        raise ValueError(f"expected embeddings of one size, got {tuple(before.shape)} and {tuple(after.shape)}")
    return widened(before - after).relu().square().sum(-1)


def ordering_loss(before: Tensor, after: Tensor, *, negatives: bool = False, margin: float = 0.2) -> Tensor:
    """The mean violation of a batch of ordered pairs, (batch, dim) each.

    With `negatives`, each first clip is also paired with another pair's second clip, and that violation is pushed up to
    `margin`. The other pair is the neighbour in the batch, which is a random one when the batch is drawn at random.
    """
    loss = order_violation(before, after).mean()
    if negatives and len(after) > 1:
        loss = loss + (margin - order_violation(before, after.roll(1, 0))).relu().mean()
    return loss


def reversal_loss(before: Tensor, after: Tensor) -> Tensor:
    """How unlikely each pair's order is beside its reverse, as a mean in nats. The arguments are (batch, dim) each.

    The paper's loss is zero for a constant embedding. This one is log 2 there, as for a coin.
    """
    return softplus(order_violation(before, after) - order_violation(after, before)).mean()
