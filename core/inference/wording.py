"""Sentences that say what an opinion's numbers mean, from the task's card."""

from typing import Any

from core.inference.store import ModelStore
from core.tasks.declaration import Member, Task

NOT_A_RISK = "Scores treat all classes as equally common. They are not the patient's risk."


def threshold_sentences(store: ModelStore, task: Task) -> list[str]:
    """For each alarm, its threshold and how that did on the test images."""
    card, sentences = store.card(task.name), []
    for alarm in task.alarms:
        sentence = f"Flags {alarm.name} from {store.manifest(task.name).thresholds[alarm.name]:.2f}."
        if card is None:
            sentence += " These models have not been evaluated."
        else:
            test = card["ensemble"]["test"]
            found, cleared = (
                test[f"{alarm.name} {measure}"][0] for measure in ("sensitivity", "specificity")
            )
            sentence += f" {_scope(card)}: sensitivity {found:.0%}, specificity {cleared:.0%}."
        sentences.append(sentence)
    if card and not task.alarms:
        sentences.append(
            f"{_scope(card)}: balanced accuracy {card['ensemble']['test']['balanced accuracy'][0]:.0%}."
        )
    return sentences


def _scope(card: dict[str, Any]) -> str:
    return f"On {card['ensemble']['test']['images']:,} {card.get('images', 'test images')}"


def footnotes(store: ModelStore, task: Task) -> list[str]:
    """Everything that must accompany a task's opinion."""
    notes = (caveat(store, task), task.assumption, f"Not assessed: {task.not_assessed}")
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
