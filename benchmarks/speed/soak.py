"""Many users come and go. The bot's memory and its open files must stay level.

    python -m benchmarks.speed.soak --answers 12000 --replicas 1

Exits 1 if, past the warm-up, either keeps rising with the answers.
"""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.stage import MNEMOGRAM, Footprint, staged
from benchmarks.speed.trials import FIRST_OF_CROWD, messages

SAMPLES = 40
WARM_UP_SHARE = 0.25  # of the run, in which caches and pools fill
LEAST_ANSWERS = 2000
AT_ONCE = 8
VISITS = (1, 1, 2, 3, 5, 12)  # messages in a row from one user; the longest brings a consolidation
CHUNK_CHARS = 50  # answers are still streamed, but litellm's work on 90 chunks would be a third of the run
# A slope passes if it is this small, or if over the whole run it adds no more than the samples vary anyway.
MOST_KILOBYTES_AN_ANSWER, MEGABYTES_OF_NOISE = 2, 5
MOST_FILES_AN_ANSWER, FILES_OF_NOISE = 0.001, 15


@dataclass(frozen=True, slots=True)
class Sample:
    answers: int
    footprint: Footprint


@dataclass(frozen=True, slots=True)
class Growth:
    """The slopes of straight lines through the samples that follow the warm-up, for each answer."""

    kilobytes: float
    files: float
    answers: int  # that those samples span

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Growth":
        warm = samples[round(len(samples) * WARM_UP_SHARE) :]
        answers = [sample.answers for sample in warm]
        kilobytes, _ = np.polyfit(answers, [sample.footprint.heap_megabytes * 1024 for sample in warm], 1)
        files, _ = np.polyfit(answers, [sample.footprint.files for sample in warm], 1)
        return cls(kilobytes, files, answers[-1] - answers[0])

    @property
    def most_kilobytes(self) -> float:
        return max(MOST_KILOBYTES_AN_ANSWER, MEGABYTES_OF_NOISE * 1024 / self.answers)

    @property
    def is_level(self) -> bool:
        most_files = max(MOST_FILES_AN_ANSWER, FILES_OF_NOISE / self.answers)
        return self.kilobytes <= self.most_kilobytes and self.files <= most_files

    def __str__(self) -> str:
        return (
            f"Over the last {self.answers:,} answers: {self.kilobytes:.1f} KB an answer "
            f"(at most {self.most_kilobytes:.1f}), and {self.files * self.answers:+.0f} open files in all."
        )


async def soak(folder: Path, answers: int, replicas: int) -> list[Sample]:
    rng, new_users, answered, samples = Random(0), count(FIRST_OF_CROWD), 0, []
    async with staged(MNEMOGRAM, folder, replicas=replicas) as stage:
        stage.chunk_chars = CHUNK_CHARS
        await stage.exchange(1, "Are you there?")

        def take_sample() -> None:
            samples.append(Sample(answered, now := stage.footprint()))
            figures = (answered, stage.consolidations, now.megabytes, now.heap_megabytes, now.files, now.threads)
            print("|", " | ".join(f"{figure:,.0f}" for figure in figures), "|", flush=True)

        async def visit_after_visit() -> None:
            nonlocal answered
            for user in new_users:
                for text in messages(rng.choice(VISITS), seed=rng.getrandbits(32)):
                    await stage.exchange(user, text)
                    answered += 1
                    if answered > answers:
                        return
                    if answered % (answers // SAMPLES) == 0:
                        take_sample()

        print("| answers | consolidations | resident MB | heap MB | open files | threads |\n" + "|---:" * 6 + "|")
        await asyncio.gather(*(visit_after_visit() for _ in range(AT_ONCE)))
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--answers", type=int, default=12_000)
    parser.add_argument("--replicas", type=int, default=0, help="on PostgreSQL; the figures are their sums")
    options = parser.parse_args()
    if options.answers < LEAST_ANSWERS:
        parser.error(f"give at least {LEAST_ANSWERS} answers, or the caches are still filling after the warm-up")
    with TemporaryDirectory() as folder:
        growth = Growth.of(asyncio.run(soak(Path(folder), options.answers, options.replicas)))
    print(growth, "Level." if growth.is_level else "STILL GROWING.")
    sys.exit(not growth.is_level)


if __name__ == "__main__":
    main()
