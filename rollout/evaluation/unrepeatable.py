"""Playing with a journal in a world that cannot replay, where kept answers would not bring an episode back."""

from collections.abc import Callable

from pyre_sim.world import World
from reward import Scorer
from rollout.loop import play
from rollout.output.journal import Journal
from rollout.policies.base import Policy
from rollout.transcript import Record, episode_record, step_record


def play_keeping_episodes(
    world: World,
    policy: Policy,
    journal: Journal,
    difficulties: list[str],
    seeds: list[int],
    on_ended: Callable[[int], object],
) -> list[Record]:
    """Each goes into the journal as it ends, unless its environment failed. Those in it are not played again."""
    keys = [journal.key("episode", *both) for both in zip(difficulties, seeds, strict=True)]
    records = list(map(journal.earlier, keys))
    missing = [index for index, record in enumerate(records) if record is None]
    on_ended(len(records) - len(missing))
    if not missing:
        return records
    episodes = world.reset([seeds[index] for index in missing], [difficulties[index] for index in missing])
    scorer = Scorer(world)
    steps: list[list[Record]] = [[] for _ in missing]
    for rows, turn, scores in play(episodes, policy, scorer):
        for row, answer, row_scores in zip(rows.tolist(), turn.answers, scores.tolist(), strict=True):
            rubrics = dict(zip(scorer.world_rubrics, row_scores, strict=False))
            steps[row].append(step_record(world, answer.action, rubrics, answer, answer.probabilities))
            if episodes.endings[row]:
                index = missing[row]
                records[index] = episode_record(world, episodes, row, difficulties[index], steps[row])
                if not episodes.failed[row]:
                    journal.add(keys[index], records[index])
                on_ended(1)
    return records
