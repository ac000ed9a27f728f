"""Lung opacity on a chest film, with COVID-19 against other pneumonia beneath it (Songram et al. 2022)."""

from dataclasses import replace

import numpy as np

from core.processing.methods import contrast
from core.processing.steps import Step
from core.processing.steps.common import CLAHE, GREY, fitted
from core.support.types import Array
from core.tasks.chest import CHEST_FILM, LUNG_FIELDS, SMALL, VARIATION, lung_crop
from core.tasks.chest_trunk import LUNG_TRUNK, TRUNK, centred
from core.tasks.declaration import Head, Network, Paper, Task
from core.tasks.recipe import Recipe
from core.tasks.rules import Alarm, Finding

_TEMPLATE = fitted("chest-covid", "template")
STANDARDISED = Step(
    "template",
    "Template standardisation",
    "Gives the film the mean and the spread of the average training film.",
    contrast.standardise,
    (GREY, _TEMPLATE),
)


def _fit_template(films: list[Array]) -> Array:
    template: Array = np.mean([(film.mean(), film.std()) for film in films], axis=0)
    return template


_VARIATION = replace(VARIATION, softest=0.55)
# File size follows the label in the training set, so every member starts from the smallest.
_LUNGS = lung_crop(SMALL, 224)
_HYBRID = Recipe("cnn-lstm", replace(_VARIATION, tone=0.5, softest=0.7), 7, 6e-4)

TASK = Task(
    name="chest-covid",
    title="Lung opacity",
    kind=CHEST_FILM,
    labels={"normal": "No pneumonia-like opacity", "covid-19": "COVID-19", "pneumonia": "Other pneumonia"},
    findings=(
        Finding("normal", "No lung opacity seen", ("normal",)),
        Finding("opacity", "Lung opacity", ("covid-19", "pneumonia"), serious=True),
    ),
    alarms=(Alarm("opacity", ("covid-19", "pneumonia")),),
    members=(
        Head("dinov2", "DINOv2", TRUNK, (None, "covid-19", "pneumonia")),
        Head("dinov2-centred", "DINOv2 centred", TRUNK, (None, *centred("covid-19", "pneumonia"))),
        Head("lung-trunk", "Lung trunk", LUNG_TRUNK, (None, "covid-19", "pneumonia")),
        Network(
            "efficientnet",
            "EfficientNet",
            SMALL,
            _LUNGS,
            Recipe("efficientnet", _VARIATION, 5, 1e-3, batch=24),
        ),
        Network(
            "mobilenet",
            "MobileNetV3",
            SMALL,
            _LUNGS,
            Recipe("mobilenet-large", _VARIATION, 7, 8e-4, batch=24),
        ),
        Network(
            "cnn-lstm",
            "CNN-LSTM",
            SMALL,
            CLAHE.on(STANDARDISED.on(SMALL, _TEMPLATE)),
            _HYBRID,
            published=True,
        ),
    ),
    located=("covid-19",),
    views=(STANDARDISED, LUNG_FIELDS),
    fitted={"template": (SMALL, _fit_template)},
    # Without these, every film from a second hospital would be a COVID-19 film.
    borrowed=("chest-tb", "normal"),
    outside="chest-tb",
    baselines=(
        *(
            Network(f"frozen-{trunk}", trunk, SMALL, SMALL, replace(_HYBRID, architecture=trunk, epochs=0))
            for trunk in ("vgg16", "resnet50", "inception")
        ),
        Network("cnn-lstm-unprocessed", "CNN-LSTM without steps 1 and 2", SMALL, SMALL, _HYBRID),
    ),
    paper=Paper(
        "Songram et al. 2022, doi:10.11591/ijeecs.v25.i2.pp867-874",
        {
            "frozen-vgg16": 0.64,
            "frozen-resnet50": 0.64,
            "frozen-inception": 0.68,
            "cnn-lstm-unprocessed": 0.70,
            "cnn-lstm": 0.72,
        },
        "The paper tested on 150 other films. Our three-way figures are flattered: "
        "the COVID-19 films come from hospitals of their own.",
    ),
    data="The COVID-19 Radiography Database (Chowdhury et al. 2020; Rahman et al. 2020), COVID-QU-Ex "
    "(Tahir et al. 2021), NIH ChestX-ray14 (Wang et al. 2017) and the normal training films of `chest-tb`. "
    "The shared trunks also learned from the films of the other chest tasks, children's among them. "
    "Outside films: Cohen et al. 2020 and the COVID-Net team's Actualmed and Figure 1 sets. "
    "All are offered for research; several are non-commercial, and their formal licences are unverified.",
    caveat="The split between COVID-19 and other pneumonia mostly reflects the hospital, not the cause.",
    not_assessed="The cause of an opacity.",
    known_failures=(
        "Every COVID-19 training film comes from one collection, so the three-way split learns the hospital.",
        "The COVID-19 label describes the patient; some of those films look normal.",
        "The NIH labels were mined from reports and are noisy.",
    ),
)
