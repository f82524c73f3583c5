"""Lends the input to `check`, `enroll` and `record`, which may not be able to open it themselves."""

import os
import time
from collections import deque
from dataclasses import dataclass, field

from edgeidx.audio.convert import Block
from edgeidx.errors import CommandError
from edgeidx.service.control import Reply

MOST_LOANS = 4
# A borrower who has not asked for this long is gone. No more than this much audio waits for one.
LAPSE_SECONDS = 3.0


@dataclass
class _Loan:
    asked_at: float
    blocks: deque[Block] = field(default_factory=deque)
    lost_seconds: float = 0.0
    shape: tuple[int, int] | None = None


def _seconds(block: Block) -> float:
    return len(block.frames) / block.rate


class Lender:
    def __init__(self) -> None:
        self._loans: dict[str, _Loan] = {}

    @property
    def lending(self) -> bool:
        if self._loans:
            oldest = time.monotonic() - LAPSE_SECONDS
            self._loans = {token: loan for token, loan in self._loans.items() if loan.asked_at > oldest}
        return bool(self._loans)

    def add(self, block: Block, lost_seconds: float) -> None:
        for loan in self._loans.values():
            loan.blocks.append(block)
            loan.lost_seconds += lost_seconds
            while len(loan.blocks) > 1 and sum(map(_seconds, loan.blocks)) > LAPSE_SECONDS:
                loan.lost_seconds += _seconds(loan.blocks.popleft())

    def start(self) -> str:
        if self.lending and len(self._loans) == MOST_LOANS:
            raise CommandError(f"{MOST_LOANS} commands are already listening")
        token = os.urandom(8).hex()
        self._loans[token] = _Loan(time.monotonic())
        return token

    def more(self, token: str) -> Reply:
        if not (loan := self._loans.get(token)):
            raise CommandError("the daemon has stopped lending its input")
        blocks = loan.blocks
        loan.blocks = deque()
        loan.asked_at = time.monotonic()
        if not blocks:
            return {}, []
        loan.shape = rate, channels = loan.shape or (blocks[0].rate, blocks[0].frames.shape[1])
        if any((block.rate, block.frames.shape[1]) != loan.shape for block in blocks):
            raise CommandError("the daemon's input has changed its format")
        lost = loan.lost_seconds
        loan.lost_seconds = 0.0
        audio = b"".join(block.frames.astype("<f4").tobytes() for block in blocks)
        return {"rate": rate, "channels": channels, "lost_seconds": lost}, [audio]

    def stop(self, token: str | None = None) -> None:
        """One loan, or all."""
        self._loans = {each: loan for each, loan in self._loans.items() if token not in (None, each)}
