"""Runs the sources on each step of audio, and joins what they say into one `Evidence`."""

from collections.abc import Sequence

import numpy as np

from edgeidx.evidence.evidence import Evidence, blank_blocks, parts_of
from edgeidx.evidence.loudspeaker import EchoMask, Loudspeaker
from edgeidx.evidence.source import Observation, Source, Spec, Step
from edgeidx.evidence.spectrum import Spectrum
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.simd import WIDTH, aligned_zeros
from edgeidx.kernels.tables import Tables, refill
from edgeidx.models.model import Model
from edgeidx.timing import DELAY_TICKS, NEVER, REACH_BLOCKS, STEP_SECONDS, STEP_TICKS

# Sources rest once the chance of speech has been this low for so many steps.
FAINT_SPEECH, RESTING_STEPS = 0.05, 10
_SILENT = (1, 0, 0)


@kernel
def _join(opinions: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """The detectors' weighted mean. A tick that none speaks of is left as the step before had it."""
    for tick in range(len(out)):
        total = weights[:, tick].sum()
        for state in range(3):
            mean = np.float32(0)
            for detector in range(len(weights)):
                mean += weights[detector, tick] * opinions[detector, tick, state]
            out[tick, state] = mean / total if total else out[min(tick + STEP_TICKS, len(out) - 1), state]


@kernel
def _is_quiet(activity: np.ndarray) -> bool:
    for nobody in activity[-STEP_TICKS - DELAY_TICKS :, 0]:  # noqa: SIM110 (a generator would allocate)
        if nobody < 1 - FAINT_SPEECH:
            return False
    return True


def _check(specs: Sequence[Spec]) -> None:
    """Kernels check no bounds, so a source that declares the impossible is refused here."""
    for spec in specs:
        if spec.size % WIDTH or min(spec.rows, spec.blocks) < 1 or not 0 <= spec.delay <= REACH_BLOCKS - spec.blocks:
            raise ValueError(f"{spec}: the size is a multiple of {WIDTH}, and the blocks among the last {REACH_BLOCKS}")
    if len({spec.name for spec in specs}) < len(specs):
        raise ValueError("two sources have one name")
    if not STEP_TICKS + DELAY_TICKS <= max(spec.ticks for spec in specs) <= REACH_BLOCKS * STEP_TICKS + DELAY_TICKS:
        raise ValueError(f"the detectors must speak of the latest block, and of no more than {REACH_BLOCKS}")


class FrontEnd:
    """The detectors run first. The other sources then see the joined activity."""

    def __init__(self, model: Model, sources: Sequence[Source]) -> None:
        self.specs = [source.spec for source in sources]
        _check(self.specs)
        self._model = model
        self._sources = sources
        self._spectrum = spectrum = Spectrum(model.features, with_filter_banks=bool(model.large))
        self._loudspeaker: Loudspeaker | None = None
        self._quiet_steps = 0

        ticks = max(spec.ticks for spec in self.specs)
        self._activity = aligned_zeros(ticks, 3)
        self._opinions = aligned_zeros(len(sources), ticks, 3)
        self._weights = aligned_zeros(len(sources), ticks)
        self._activity[:] = self._opinions[:] = _SILENT
        self._embeddings = aligned_zeros(sum(spec.rows * spec.size for spec in self.specs))
        self._blocks = blank_blocks(len(sources))
        outputs = [(source, self._observation(index)) for index, source in enumerate(sources)]
        self._detectors = [(source, out) for source, out in outputs if source.spec.ticks]
        self._others = [(source, out) for source, out in outputs if not source.spec.ticks]

        self._join, self._is_quiet = steady(_join), steady(_is_quiet)
        no_cepstra = spectrum.speech_cepstra(self._activity)
        self._step = Step(
            spectrum.samples, spectrum.mel, spectrum.filter_banks, spectrum.levels, self._activity, no_cepstra
        )

    def _observation(self, index: int) -> Observation:
        spec, offset = self.specs[index], parts_of(self.specs)["offset"][index]
        first_tick = len(self._activity) - spec.ticks
        self._weights[index, first_tick:] = 1
        return Observation(
            activity=self._opinions[index, first_tick:],
            weights=self._weights[index, first_tick:],
            embeddings=self._embeddings[offset:][: spec.rows * spec.size].reshape(spec.rows, spec.size),
            blocks=self._blocks[index, : REACH_BLOCKS - spec.delay][-spec.blocks :],
        )

    @property
    def rested_seconds(self) -> float:
        """How long the room has been known to be silent. That is never so while a loudspeaker is followed."""
        return 0.0 if self._loudspeaker else max(self._quiet_steps - RESTING_STEPS, 0) * STEP_SECONDS

    def throttle(self, level: int) -> None:
        """From 0 to `MOST_THROTTLE`."""
        self._step.throttle = level

    def process(
        self,
        samples: np.ndarray,
        reference: np.ndarray | None = None,
        is_remote: bool = False,
        span: tuple[int, int] = (-NEVER, 0),
    ) -> Evidence:
        """Take one step: (3200,) contiguous float32 `samples`, and the loudspeaker's as `reference`.

        `is_remote` says that all speech is the loudspeaker's now. There is no speech outside `span`, whose ticks count
        back from the audio's end.
        """
        step, spectrum = self._step, self._spectrum
        spectrum.process(samples)
        for source, out in self._detectors:
            source.process(step, out)
        self._join(self._opinions, self._weights, self._activity)

        clean, remote = True, None
        if self._loudspeaker or is_remote or reference is not None:
            mask = self._take_out_loudspeaker(reference, is_remote)
            clean = not mask.echoing[-STEP_TICKS - DELAY_TICKS :].any()
            remote = mask.remote

        self._quiet_steps = self._quiet_steps + 1 if self._is_quiet(self._activity) else 0
        step.resting = self._quiet_steps > RESTING_STEPS
        step.within = span[0] + DELAY_TICKS + STEP_TICKS, span[1] + DELAY_TICKS + STEP_TICKS
        step.cepstra = spectrum.speech_cepstra(self._activity)
        for source, out in self._others:
            source.process(step, out)
        self._silence_outside(*span)
        return Evidence(self._activity, self._embeddings, self._blocks, clean, remote, step.cepstra, spectrum.block())

    def _take_out_loudspeaker(self, reference: np.ndarray | None, is_remote: bool) -> EchoMask:
        activity = self._activity
        self._loudspeaker = self._loudspeaker or Loudspeaker(self._model, len(activity))
        mask = self._loudspeaker.process(self._spectrum.mel, activity, reference, is_remote)
        # The second talker that a detector hears over the loudspeaker is the loudspeaker.
        activity[mask.echoing, 1] = 1 - activity[mask.echoing, 0]
        activity[mask.echoing, 2] = 0
        activity[mask.echoing & ~mask.local] = _SILENT
        return mask

    def _silence_outside(self, first: int, end: int) -> None:
        if first > -len(self._activity):
            self._activity[: len(self._activity) + first] = _SILENT
        if end < 0:
            self._activity[end:] = _SILENT

    def state(self) -> Tables:
        """What has been learnt of the room, without any of its sound."""
        tables = {"range_db": self._spectrum.range_db}
        for source in self._sources:
            tables |= {f"{source.spec.name}.{name}": table for name, table in source.state().items()}
        return tables

    def restore(self, saved: Tables) -> None:
        refill(self.state(), saved)

    def forget(self) -> None:
        """Drop the meeting's voices. The sources wake too, so that quiet replaces what their networks hold."""
        self._quiet_steps = 0
        self._embeddings[:] = 0
        for source in self._sources:
            source.forget()
