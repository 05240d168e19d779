"""Fits the ranking's weights and the bar at which a block stops, and prints them for memory/recall/.

    python -m benchmarks.recall_tuning --data FOLDER
    python -m benchmarks.recall_tuning --data FOLDER --ablate locomo-test lives-test

The loss is a smooth count of the gold turns that fall below the bar or past the budget, plus a price for each token. A
little softmax loss keeps the scores on the scale of log odds. `--ablate` fits nothing, and estimates the share of the
gold turns that is kept without each signal in turn.
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from benchmarks.recall_memories import parser, users
from benchmarks.recall_sets import SETS, flanked, shows
from memory import LocalEmbedder
from memory.protocols import Embedder
from memory.recall.packing import LEAST_WORTH, RIVALRY, USUAL_OVERHEAD, WHEN_CONSOLIDATED, candidates
from memory.recall.ranking import FITTED

# Each set's weight, the share of its evidence that a token is worth, and the budgets that it is packed into.
TUNED_ON = {
    "locomo-tune": (3.0, 2e-6, [1950]),
    "beam": (0.5, 2e-6, [1950]),
    "xquad-en-asked-in-ru": (0.5, 2e-6, [1950]),
    "lives-imported": (0.4, 5e-6, [1950]),
    "lives-tune": (1.0, 3e-5, [1950, 520]),
    "weeks-tune": (0.4, 3e-5, [1950, 520]),
    "lives-with-documents": (0.5, 2e-5, [1950]),
}
STEPS = 90
SOFTMAX_SHARE = 0.004
SHRINKAGE = 1e-4
NEVER = -40.0  # a score
USUAL_ODDS = 10.0  # of a whole pool; the bar is fitted around it
STOP = (LEAST_WORTH + RIVALRY * USUAL_ODDS, RIVALRY * USUAL_ODDS, WHEN_CONSOLIDATED)


@dataclass(frozen=True)
class Examples:
    signals: torch.Tensor  # by question, candidate and signal
    tokens: torch.Tensor  # by question and candidate; 0 where there is none
    consolidated: torch.Tensor  # by question
    question: torch.Tensor  # by gold turn
    gold: torch.Tensor  # by gold turn and candidate
    share: torch.Tensor  # of the set's score, by gold turn


async def examples(name: str, data: Path, keep: Path | None, embedder: Embedder) -> Examples:
    signals, tokens, consolidated, asked, gold, shares = [], [], [], [], [], []
    async for user in users(name, data, keep, embedder):
        texts = {turn.id: flanked(turn.text) for turn in user.turns}
        turns = {turn.id: turn for turn in user.turns}
        for question in user.questions:
            ranking = await user.memory.recaller.rank(user.query(question))
            found = list(candidates(ranking, ()))
            rows = [candidate.row for candidate in found]
            passages = [ranking.pool.passages[row] for row in rows]
            for text in question.gold:
                words = flanked(text)
                in_turn = [bool(p.turn) and words in texts[p.turn] for p in passages]
                whole = [
                    is_in and (each.passages != (p,) or shows(flanked(p.text(turns[p.turn])), text))
                    for each, p, is_in in zip(found, passages, in_turn, strict=True)
                ]
                gold.append(torch.tensor(whole if any(whole) else in_turn))
                asked.append(len(signals))
                shares.append(1 / len(question.gold))
            consolidated.append([ranking.pool.consolidated_share])
            values = np.stack([ranking.shares[signal][rows] / weight for signal, weight in FITTED.items()], axis=1)
            signals.append(torch.tensor(values, dtype=torch.float32))
            tokens.append(torch.tensor([candidate.tokens + USUAL_OVERHEAD for candidate in found], dtype=torch.float32))
    padded = [pad_sequence(rows, batch_first=True) for rows in (signals, tokens, gold)]
    return Examples(
        *padded[:2], torch.tensor(consolidated), torch.tensor(asked), padded[2], torch.tensor(shares) / len(signals)
    )


def margins(found: Examples, scores: torch.Tensor, stop: torch.Tensor, budget: int) -> torch.Tensor:
    """How far each candidate stands above the bar, or above the last that fits the budget."""
    worth = scores - found.tokens.clamp(min=1).log()
    with torch.no_grad():
        ordered, order = worth.sort(descending=True)
        fitting = (found.tokens.gather(1, order).cumsum(1) < budget).sum(1, keepdim=True)
        last = ordered.gather(1, fitting.clamp(max=worth.shape[1] - 1))
        near = torch.sigmoid(1.5 * (worth - last))
        pull = torch.nn.functional.normalize(near * (1 - near) * found.tokens, p=1)
    last = last + (pull * (worth - worth.detach())).sum(1, keepdim=True)  # it moves with the candidates around it
    rivals = scores.logsumexp(1, keepdim=True) / USUAL_ODDS - 1
    bar = stop[0] + stop[1] * rivals + stop[2] * found.consolidated
    return worth - torch.logaddexp(3 * last, 3 * bar) / 3


def scored(found: Examples, weights: torch.Tensor) -> torch.Tensor:
    return (found.signals @ weights).masked_fill(found.tokens == 0, NEVER)


def of_gold(found: Examples, values: torch.Tensor) -> torch.Tensor:
    return values[found.question].masked_fill(~found.gold, NEVER).amax(1)


def fit(sets: dict[str, Examples]) -> None:
    spread = torch.cat([found.signals[found.tokens > 0] for found in sets.values()]).abs().amax(0).clamp(max=1)
    unit = torch.where(spread < 1, 3.0, 1.0)  # a cosine varies less than a flag does
    free = (torch.tensor(list(FITTED.values())) / unit).requires_grad_()
    stop = torch.tensor(STOP, requires_grad=True)
    optimiser = torch.optim.Adam([free, stop], 0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        loss = SHRINKAGE * free @ free
        for name, found in sets.items():
            (weight, price, budgets), scores = TUNED_ON[name], scored(found, free * unit)
            above = [margins(found, scores, stop, budget) for budget in budgets]
            lost = sum(torch.sigmoid(-1.2 * of_gold(found, each)) for each in above) / len(above)
            surprise = -of_gold(found, scores.log_softmax(1)) * found.gold.any(1)
            spent = (torch.sigmoid(2 * above[0]) * found.tokens).sum(1).mean()
            loss = loss + weight * (found.share @ (lost + SOFTMAX_SHARE * surprise) + price * spent)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    for signal, weight in zip(FITTED, (free * unit).tolist(), strict=True):
        print(f'    "{signal}": {weight:.1f},')
    print(f"LEAST_WORTH = {(stop[0] - stop[1]).item():.2f}\nRIVALRY = {stop[1].item() / USUAL_ODDS:.2f}")
    print(f"WHEN_CONSOLIDATED = {stop[2].item():.2f}")


def ablate(sets: dict[str, Examples]) -> None:
    print(f"| without | {' | '.join(sets)} |")
    for left_out in ("nothing", *FITTED):
        weights, cells = torch.tensor([weight * (signal != left_out) for signal, weight in FITTED.items()]), []
        for found in sets.values():
            kept = of_gold(found, margins(found, scored(found, weights), torch.tensor(STOP), 1950)) > 0
            cells.append(f"{found.share[kept].sum():.3f}")
        print(f"| {left_out} | {' | '.join(cells)} |")


async def main(ablated: list[str] | None, data: Path, keep: Path | None, embedder: Embedder) -> None:
    sets = {name: await examples(name, data, keep, embedder) for name in ablated or TUNED_ON}
    (ablate if ablated else fit)(sets)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--ablate", nargs="+", choices=SETS, metavar="SET")
    arguments = options.parse_args()
    asyncio.run(main(arguments.ablate, arguments.data, arguments.keep, LocalEmbedder()))
