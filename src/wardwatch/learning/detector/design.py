"""What one training run is asked for."""

import time
from dataclasses import dataclass, field

import numpy as np

from wardwatch.learning.context.plan import ContextPlan
from wardwatch.learning.growing import Grower


@dataclass(frozen=True)
class Design:
    false_alarm_rate: float | None
    novelty: bool
    cascade: bool
    networks: tuple[str, ...]
    seed: int
    seconds: float = np.inf
    wandering: tuple[int, ...] = ()
    started: float = field(default_factory=time.monotonic)

    def deadline(self, share: float) -> float:
        """When this share of the time budget is spent."""
        return self.started + share * self.seconds

    def grower(self, plan: ContextPlan, share: float) -> Grower:
        return Grower(plan.categorical, self.seed, self.deadline(share), self.wandering)
