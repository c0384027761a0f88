"""Cross-entropy and F-beta, over the pixels whose label is known."""

import torch
from monai.losses import TverskyLoss
from torch import nn
from torch.nn import functional

CLEARANCE = 3  # cells
DOUBT = 0.01  # Some labels are misplaced and some masses unlabelled, so no one peak may cost without limit.
TEMPERATURE = 2.0  # Softens a teacher's answers, so that its faint suspicions teach too.
BLOCK = 8  # cells


class SegmentationLoss(nn.Module):
    """For one sigmoid channel or several softmax channels. Labels above the last class are unknown.

    F-beta is the Tversky index in which a miss weighs beta squared times a false alarm. It is taken
    over the whole batch unless `by_patch`, because a patch without a mass has none of its own.
    """

    def __init__(
        self,
        cross_entropy: float,
        overlap: float,
        beta: float,
        class_weights: torch.Tensor,
        by_patch: bool = False,
        peaks: float = 0.0,
    ) -> None:
        super().__init__()
        self.cross_entropy, self.overlap, self.peaks = cross_entropy, overlap, peaks
        self.class_weights = nn.Buffer(class_weights)
        # Smoothing above the line would reward an empty answer to an empty patch, and batches of one collapse to that.
        self.f_beta = TverskyLoss(
            alpha=1 / (1 + beta**2), beta=beta**2 / (1 + beta**2), smooth_nr=0, batch=not by_patch
        )

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        ranking = self.peaks * peak_surprise(logits, labels) if self.peaks and logits.shape[1] == 1 else 0
        logits = functional.interpolate(logits.contiguous(), labels.shape[-2:], mode="bilinear")
        known = labels < len(self.class_weights)
        classes = (labels * known).long()
        if logits.shape[1] == 1:
            truth, probability = classes.float(), logits.sigmoid()
            surprise = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        else:
            truth, logs = torch.zeros_like(logits).scatter_(1, classes, 1), logits.log_softmax(1)
            probability, surprise = logs.exp(), -logs.gather(1, classes)
        weights = self.class_weights[classes] * known
        mean_surprise = (surprise * weights).sum() / weights.sum().clamp(min=1e-6)
        loss: torch.Tensor = self.cross_entropy * mean_surprise + self.overlap * self.f_beta(probability * known, truth)
        return loss + ranking


def peak_surprise(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Findings are ranked by their peaks, so this judges each patch's highest point on a mass and well off one.

    A small mass counts as much as a large one, and a small false alarm too, which no loss over pixels gives.
    """
    cells = logits.shape[-2], logits.shape[-1]
    on_mass = functional.adaptive_avg_pool2d((labels == 1).float(), cells) > 0.5
    labelled = functional.adaptive_max_pool2d((labels > 0).float(), cells)
    clear = functional.max_pool2d(labelled, 2 * CLEARANCE + 1, 1, CLEARANCE) == 0
    smooth = functional.avg_pool2d(logits.contiguous(), 3, 1, 1, count_include_pad=False)
    hit, alarm = (smooth.masked_fill(~where, -torch.inf).amax((1, 2, 3)) for where in (on_mass, clear))
    right = torch.cat([hit.where(on_mass.any((1, 2, 3)), torch.inf), -alarm]).sigmoid()
    return -(DOUBT + (1 - DOUBT) * right).log().sum() / len(logits)


def imitation(logits: torch.Tensor, taught: torch.Tensor) -> torch.Tensor:
    """How far a mass network's answers are from a teacher's: cell by cell, and in each block's highest point."""

    def divergence(ours: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
        target, surprise = (theirs / TEMPERATURE).sigmoid(), functional.binary_cross_entropy_with_logits
        return TEMPERATURE**2 * (surprise(ours / TEMPERATURE, target) - surprise(theirs / TEMPERATURE, target))

    return 2 * divergence(logits, taught) + divergence(*(functional.max_pool2d(it, BLOCK) for it in (logits, taught)))


def balanced_weights(class_pixels: torch.Tensor) -> torch.Tensor:
    """The second paper's weights: the least common multiple of the classes' pixel counts, over each count.

    The loss is a weighted mean, so any multiple serves as well. A class that never occurs weighs nothing.
    """
    return torch.where(class_pixels > 0, class_pixels.max() / class_pixels, 0).float()
