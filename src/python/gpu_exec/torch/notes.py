"""What the user should know of a conversion, in sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .opaque import Work

ATTENTION = "scaled_dot_product_attention"
LARGE_SCORES_BYTES = 2**30


def _listed(labels: Iterable[str]) -> str:
    counts = sorted(Counter(labels).items())
    return ", ".join(label if count == 1 else f"{label} ({count})" for label, count in counts)


def of_opaque_ops(ops: Sequence[tuple[str, Work]]) -> Iterator[str]:
    if ops:
        yield (
            "These ops are opaque, so the graph can be placed but not run: "
            f"{_listed(label for label, _ in ops)}. Each is taken to move its operands and "
            "results once, and to compute at the device's f32 rate."
        )
    if guessed := [label for label, work in ops if work.is_assumed]:
        yield (
            f"PyTorch counts no FLOPs for {_listed(guessed)}, so one is assumed for each element "
            "of the op's largest tensor."
        )


def of_attention(largest_scores_bytes: int) -> Iterator[str]:
    if largest_scores_bytes > LARGE_SCORES_BYTES:
        yield (
            f"Attention is written out, with up to {largest_scores_bytes:,} bytes of scores that "
            f"PyTorch's fused kernels never hold; opaque=['{ATTENTION}'] leaves them out."
        )


def of_unread_parameters(sizes: dict[str, int]) -> Iterator[str]:
    if sizes:
        yield (
            f"These inputs leave {len(sizes)} of the parameters unread, such as '{min(sizes)}'. "
            f"Their {sum(sizes.values()):,} bytes are not counted; hold_unread=True counts them."
        )


def of_joining_blocks(classes: Iterable[str]) -> Iterator[str]:
    """A residual stream ties every block to the next, unless each block is moved as a whole."""
    if repeated := sorted(name for name, count in Counter(classes).items() if count > 1):
        yield (
            "Blocks that combine their parts' results keep those parts on one device when the "
            f"model is placed by module; no_split={repeated} lets it be cut between the blocks."
        )
