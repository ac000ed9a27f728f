"""The two networks that the three chest tasks share, and what they are taught."""

from dataclasses import replace

from core.processing.steps.common import GREY, STRETCH, resized
from core.tasks.chest import chest_crop
from core.tasks.declaration import Network
from core.tasks.recipe import Question, Recipe, Variation

FINDINGS = {
    "pneumothorax": "Pneumothorax",
    "edema": "Pulmonary oedema",
    "effusion": "Pleural effusion",
    "mass": "Mass",
    "consolidation": "Consolidation",
    "nodule": "Nodule",
    "atelectasis": "Atelectasis",
    "cardiomegaly": "Cardiomegaly",
}
"""The independent findings, the most urgent first."""

_FURTHER = ("infiltration", "fibrosis", "emphysema", "pleural-thickening")
"""Findings that no task reports. Learning them still shows the trunk more of what disease looks like."""

_YES, _NO = (1.0,), (0.0,)
_LOOK_ALIKES = ("fibrosis", "consolidation", "mass", "qu-ex-rsna pneumonia")


def centred(*outputs: str) -> tuple[str, ...]:
    """The same outputs of the centred head, which sees only how the places of a film differ."""
    return tuple(f"centred {name}" for name in outputs)


def _finding(name: str, weight: float) -> Question:
    """Only NIH's films were read for every finding. Of the others, the normal ones have none."""
    return Question((name,), {name: _YES, "normal": _NO, "nih-cxr14": _NO}, weight, boxes=(name,))


_QUESTIONS = (
    Question(("tuberculosis-sites",), {"tuberculosis": _YES, "shenzhen": _NO, "montgomery": _NO}, weight=2),
    # With only normal films from other hospitals, "another hospital" would come to mean "healthy".
    Question(
        ("tuberculosis-look-alikes",),
        {"tuberculosis": _YES, "normal": _NO, **dict.fromkeys(_LOOK_ALIKES, (0.7,))},
        weight=1.5,
        boxes=("mass", "pneumonia", "infiltration"),
    ),
    Question(
        ("covid-19", "pneumonia"),
        {
            "covid-19": (1, 0),
            "pneumonia": (0, 1),
            "consolidation": (0, 1),
            "tuberculosis": (0, 0.6),
            "normal": (0, 0),
        },
        boxes=("pneumonia", "infiltration"),
    ),
    *(_finding(name, 1) for name in FINDINGS),
    *(_finding(name, 0.4) for name in _FURTHER),
)

_TWICE = (*_QUESTIONS, *(replace(each, outputs=centred(*each.outputs)) for each in _QUESTIONS))

_FILM = resized(GREY, 224, 224)
_COPIES = {
    "montgomery": 4,
    "shenzhen": 2.5,
    "kermany normal": 0.25,
    "kermany": 0.12,
    "radiography-db-rsna": 0.08,
    "radiography-db-covid": 0.6,
    "qu-ex-rsna": 0.8,
}
"""Small sources are described several times, and large ones that repeat themselves only in part."""

TRUNK = Network(
    "trunk",
    "DINOv2 chest trunk",
    _FILM,
    STRETCH.on(_FILM),
    Recipe(
        "dinov2-layers",
        Variation(rotation=6, zoom=(0.9, 1.22), aspect=1.2, shift=0.04, mirror=False, softest=0.65),
        2,
        4e-3,
        batch=48,
        integer=True,
        questions=_TWICE,
        copies=_COPIES,
    ),
)

_CHEST = chest_crop(224)
LUNG_TRUNK = Network(
    "lung-trunk",
    "MobileNetV3 chest trunk",
    _CHEST,
    replace(STRETCH.on(_CHEST), box=_CHEST.box),
    Recipe(
        "mobilenet-heads",
        # Sharpness, grain, exposure and framing all follow the hospital, so all are varied widely.
        Variation(rotation=10, zoom=(0.9, 1.25), aspect=1.2, shift=0.05, tone=1.3, softest=0.45),
        14,
        1.2e-3,
        flips=2,
        smallest=0.65,
        questions=_TWICE,
        copies={
            "montgomery": 3,
            "shenzhen": 2,
            "kermany normal": 0.6,
            "kermany": 0.3,
            "radiography-db-rsna": 0.5,
        },
    ),
)
