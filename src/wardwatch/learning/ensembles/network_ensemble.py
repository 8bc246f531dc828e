"""What the ensembles of networks share."""

from typing import Any

import numpy as np

from wardwatch.learning.checked_settings import Count, Share, Size, inherited, settings
from wardwatch.learning.networks.classifier import Examples, NeuralClassifier
from wardwatch.learning.networks.estimator import NetworkSettings
from wardwatch.learning.parallel import spread
from wardwatch.learning.splits import Split

# The share of rows that is kept from the members, to learn how to join their answers.
JOINING_SHARE = 0.15


@settings
class NetworkEnsemble(NeuralClassifier):
    """Its settings go to every member. Members are smaller, and give up sooner, than a network alone."""

    units: Size = 32
    patience: Count = 4
    learning_rate: Share = 0.006

    def _member(self, kind: type, rng: np.random.Generator, **own: object) -> Any:
        """An unfitted network with a seed of its own."""
        seed = int(rng.integers(2**31))
        return kind(**{**inherited(self, NetworkSettings), "random_state": seed, **own})

    def _fitted(self, members: list[Any], examples: Examples, splits: list[Split]) -> list[Any]:
        """Each member, trained on its own split."""
        return spread(lambda job: job[0].fit_examples(examples, job[1]), zip(members, splits, strict=True))

    def _answers(self, matrix: np.ndarray) -> list[np.ndarray]:
        """Each member's class probabilities."""
        return [member.class_probabilities(matrix) for member in self.members_]
