"""Sentences that say what an opinion's numbers mean, from the task's card."""

from typing import Any

from core.inference.store import ModelStore
from core.inference.thresholds import site_thresholds
from core.tasks.declaration import Member, Task
from core.tasks.rules import Independent

NOT_A_RISK = "Scores treat all classes as equally common. They are not the patient's risk."

_ELSEWHERE = (
    ("found", "sensitivity", "positives", "cases"),
    ("passed", "specificity", "negatives", "normal films"),
)


def threshold_sentences(store: ModelStore, task: Task) -> list[str]:
    """For each threshold in force, whose it is and how it did. Other hospitals' figures come first."""
    card, own = store.card(task.name), site_thresholds(store, task)
    shipped, sentences = store.manifest(task.name).thresholds, []
    for name in (alarm.name for alarm in task.alarms if alarm.name in shipped):
        words = task.labels[name].lower() if isinstance(task.rule, Independent) else name
        if (site := own.get(name)) is not None:
            sentences.append(
                f"Flags {words} from {site.value:.3g}, this site's threshold of {site.chosen}. Here it found "
                f"{site.sensitivity:.0%} of {site.positives:,} cases and passed {site.specificity:.0%} of "
                f"{site.negatives:,} others."
            )
        else:
            sentences.append(f"Flags {words} from {shipped[name]:.3g}. {_record(card, name)}")
    if card and not task.alarms:
        accuracy = card["ensemble"]["test"]["balanced accuracy"][0]
        sentences.append(f"Balanced accuracy was {accuracy:.0%} on {_tested(card)}.")
    return sentences


def _record(card: dict[str, Any] | None, alarm: str) -> str:
    if card is None:
        return "These models have not been evaluated."
    test, away = card["ensemble"]["test"], card.get("elsewhere", {}).get(alarm, {})
    found, passed = (test[f"{alarm} {measure}"][0] for measure in ("sensitivity", "specificity"))
    home = f"sensitivity {found:.0%} and specificity {passed:.0%} on {_tested(card)}."
    parts = [
        f"{verb} {away[measure][0]:.0%} of {away[count]:,} {noun}"
        for verb, measure, count, noun in _ELSEWHERE
        if away.get(measure)
    ]
    if parts:
        return f"At other hospitals it {' and '.join(parts)}. At the sources that it learned from: {home}"
    return f"Measured only at the sources that it learned from: {home}"


def _tested(card: dict[str, Any]) -> str:
    return f"{card['ensemble']['test']['images']:,} {card.get('images', 'test images')}"


def footnotes(store: ModelStore, task: Task) -> list[str]:
    """Everything that must accompany a task's opinion."""
    assessed = task.rule.assessed(store.manifest(task.name).thresholds)
    notes = (caveat(store, task), task.assumption, f"Not assessed: {task.not_assessed_with(assessed)}")
    return [*threshold_sentences(store, task), *filter(None, notes)]


def caveat(store: ModelStore, task: Task) -> str | None:
    """The task's caveat, with how well it told merged labels apart at other hospitals."""
    outside = (store.card(task.name) or {}).get("ensemble", {}).get("external", {})
    aucs = [figure[0] for name, figure in outside.items() if " against " in name and figure]
    if task.caveat and aucs:
        return f"{task.caveat} At other hospitals its AUC was {aucs[0]:.2f}; chance is 0.50."
    return task.caveat


def accuracy(store: ModelStore, task: Task, member: Member) -> float | None:
    """A member's balanced accuracy on the test images."""
    card = store.card(task.name)
    return card["members"][member.name]["balanced accuracy"][0] if card else None
