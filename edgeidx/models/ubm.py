"""The universal background model (UBM): phone Gaussians, their regression classes, and each class's eigenvoices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeidx.kernels.simd import aligned_zeros
from edgeidx.models.mixture import Mixture


@dataclass(frozen=True)
class Partition:
    """One cut of the regression class tree.

    `eigenvoices[g, :, k]` is Gaussian g's part of the k-th eigenvoice of its own class. It is in
    units of the Gaussian's standard deviations, and scaled so that speakers' weights have variance 1.
    """

    classes: np.ndarray  # (Gaussians,)
    eigenvoices: np.ndarray  # (Gaussians, features, eigenvoices)

    @property
    def members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.classes == each) for each in range(self.classes.max() + 1)]

    def joined(self) -> np.ndarray:
        """All classes' eigenvoices side by side: (Gaussians, features, classes times eigenvoices)."""
        own = self.classes[:, None] == np.arange(self.classes.max() + 1)
        return (own[:, None, :, None] * self.eigenvoices[:, :, None, :]).reshape(*self.eigenvoices.shape[:2], -1)


@dataclass(frozen=True)
class Ubm:
    mixture: Mixture
    partitions: list[Partition]  # from one class to the most
    # Takes the finest partition's eigenvoice weights to the directions that best tell speakers apart.
    discriminant: np.ndarray  # (classes times eigenvoices, size)

    @cached_property
    def voice_basis(self) -> np.ndarray:
        """What `kernels.gmm.project` needs to turn statistics into an embedding: (Gaussians, features, size)."""
        finest = self.partitions[-1]
        deviations = np.sqrt(self.mixture.variances)[:, :, None]
        directions = self.discriminant.reshape(-1, finest.eigenvoices.shape[2], self.discriminant.shape[1])
        basis = aligned_zeros(*self.mixture.means.shape, self.discriminant.shape[1])
        for own, members in zip(directions, finest.members, strict=True):
            basis[members] = finest.eigenvoices[members] @ own / deviations[members]
        return basis
