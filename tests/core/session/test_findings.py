from dataclasses import replace

from core.inference.opinion import MemberOpinion, Opinion
from core.session.findings import finding_lines
from core.tasks import task_named
from core.tasks.rules import Alarm, Finding, Independent, Severity

TB = task_named("chest-tb")
LABELS = {"pneumothorax": "Pneumothorax", "effusion": "Effusion", "mass": "Mass", "nodule": "Nodule"}
SEVERAL = replace(
    TB,
    name="several",
    decision=Independent,
    labels=LABELS,
    findings=(Finding("normal", "None found", ()), Finding("abnormal", "Abnormal", tuple(LABELS), True)),
    alarms=tuple(Alarm(label, (label,)) for label in LABELS),
)


def test_each_flagged_finding_has_a_line_with_its_own_score_and_heat_map_and_the_urgent_lead():
    votes = [{"normal": 0.9, "tuberculosis": 0.1}, {"normal": 0.7, "tuberculosis": 0.3}]
    members = tuple(MemberOpinion(member, True, own) for member, own in zip(TB.members, votes, strict=False))
    shares = {"normal": 0.8, "tuberculosis": 0.2}
    clear = Opinion(TB, "ok", None, TB.findings[0], shares, members, thresholds={"tuberculosis": 0.5})
    found = Opinion(
        SEVERAL,
        "ok",
        finding=SEVERAL.findings[1],
        probabilities={"pneumothorax": 0.6, "effusion": 0.9, "mass": 0.1},
        thresholds={"pneumothorax": 0.2, "effusion": 0.4, "mass": 0.5},
        flagged=("pneumothorax", "effusion"),
        locations={"effusion": "left lower zone"},
    )
    lines = finding_lines([clear, found])
    assert [(each.words, each.severity, each.heat_map) for each in lines] == [
        ("Pneumothorax", Severity.SERIOUS, "heatmap-pneumothorax"),
        ("Effusion, left lower zone", Severity.SERIOUS, "heatmap-effusion"),
        (clear.headline, Severity.HARMLESS, "chest-tb/heatmap"),
        ("Not assessed: nodule", Severity.NOT_ASSESSED, None),
    ]
    assert lines[1].details == ("Effusion score 0.90, flagged from 0.40",)
    assert lines[2].details[0] == "Tuberculosis score 0.20, flagged from 0.50"
    assert [each[-4:] for each in lines[2].details[1].split(" · ")] == ["0.10", "0.30"]


def test_a_task_without_an_opinion_says_so_and_why():
    (line,) = finding_lines([Opinion(TB, "refused", "the patient is a child")])
    assert (line.words, line.details) == (f"{TB.title}: no opinion", ("The patient is a child.",))


def test_a_melanoma_score_above_its_threshold_stands_beneath_a_likelier_naevus():
    task = task_named("skin-lesion")
    melanoma, other = task.alarms
    naevus = next(each for each in task.findings if "naevus" in each.headline)
    shares = dict.fromkeys(task.labels, 0.0) | {naevus.labels[0]: 0.8, melanoma.labels[0]: 0.2}
    thresholds = {melanoma.name: 0.107, other.name: 0.4}
    (line,) = finding_lines([Opinion(task, "uncertain", "", naevus, shares, thresholds=thresholds)])
    assert line.details[1:] == ("Melanoma score 0.20, flagged from 0.107",)
