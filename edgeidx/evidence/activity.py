"""The built-in speech detectors: the activity network, and the paper's short-time energy."""

import numpy as np

from edgeidx.evidence.source import Observation, Source, Spec, Step
from edgeidx.kernels.dense import shift
from edgeidx.kernels.energy import decide_by_energy
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.tables import Tables
from edgeidx.kernels.tdnn import activity_network, detect
from edgeidx.models.model import Model
from edgeidx.timing import STEP_TICKS


class ActivitySource(Source):
    """It answers again for the latest ticks as it hears more."""

    def __init__(self, model: Model, ticks: int = 0) -> None:
        """It can keep its last answers for more `ticks` than it revises, to be joined with a later detector's."""
        self.spec = Spec("activity", ticks=max(ticks, model.activity_ticks))
        self._revised = model.activity_ticks
        self._network = activity_network(model.packed_activity)
        self._detect = steady(detect)

    def process(self, step: Step, out: Observation) -> None:
        if len(out.activity) > self._revised:
            out.activity[:-STEP_TICKS] = out.activity[STEP_TICKS:]
        self._detect(self._network, step.mel, step.levels, out.activity[-self._revised :])

    def state(self) -> Tables:
        return {"memory": self._network.memory, "cell": self._network.cell}


@kernel
def _detect_by_energy(levels: np.ndarray, margin_db: float, activity: np.ndarray) -> None:
    shift(activity, STEP_TICKS)
    decide_by_energy(levels, margin_db, activity[-STEP_TICKS:])


class EnergySource(Source):
    def __init__(self, margin_db: float, ticks: int) -> None:
        self.spec = Spec("energy", ticks=ticks)
        self._margin_db = float(margin_db)

    def process(self, step: Step, out: Observation) -> None:
        _detect_by_energy(step.levels, self._margin_db, out.activity)
