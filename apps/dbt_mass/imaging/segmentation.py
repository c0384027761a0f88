"""The result for one scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from dbt_mass.errors import InputError
from dbt_mass.imaging.finding import Finding, drawn
from dbt_mass.imaging.scan import Scan

BACKGROUND, BREAST, PECTORAL = 0, 1, 2
TIE_BREAK = 1e-3  # weight of the peak probability in a score; far under one vote in 49


@dataclass(frozen=True)
class Regions:
    """Background, breast and pectoral muscle. `labels` draws each slice when it is asked for."""

    labels: Scan
    breast_voxels: int
    pectoral_voxels: int
    model: str


@dataclass(frozen=True)
class Segmentation:
    """Findings, best first. Those under the threshold are kept, with `accepted` false."""

    scan: Scan
    findings: tuple[Finding, ...]
    regions: Regions
    model: str
    default_thresholds: Mapping[str, float] = field(repr=False)
    voting: str
    threshold: float = 0.0

    def decided(self, voting: str | None = None, threshold: float | None = None) -> Self:
        """Scored by another scheme or threshold, without running the network. Each scheme has its own default."""
        voting = voting or self.voting
        if voting not in self.default_thresholds:
            raise InputError(f"voting must be one of {', '.join(self.default_thresholds)}, not {voting!r}")
        limit = self.default_thresholds[voting] if threshold is None else threshold
        if not 0 <= limit <= 1:
            raise InputError(f"the threshold must be from 0 to 1, not {limit}")
        findings = []
        for finding in self.findings:
            score = round((1 - TIE_BREAK) * finding.votes[voting] + TIE_BREAK * finding.peak, 8)
            findings.append(replace(finding, score=score, accepted=score >= limit))
        findings.sort(key=lambda finding: -finding.score)
        return replace(self, findings=tuple(findings), voting=voting, threshold=limit)

    @property
    def accepted(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.accepted)

    @property
    def score(self) -> float:
        """The best candidate's score."""
        return self.findings[0].score if self.findings else 0.0

    @property
    def best_slice(self) -> int:
        return self.findings[0].best_slice if self.findings else self.scan.depth // 2

    @property
    def mass(self) -> Scan:
        """1 inside accepted masses, on the scan's grid. Use `.slice(z)` or `.array()`."""
        return drawn([finding.shape for finding in self.accepted], self.scan)
