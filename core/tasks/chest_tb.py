"""Signs of tuberculosis on a chest film (Hwa et al. 2020)."""

from dataclasses import replace

from core.processing.steps import Step
from core.processing.steps.common import CLAHE, EDGES, SMOOTH, TOGGLE, resized
from core.tasks.chest import CHEST_FILM, FRAME, LUNG_FIELDS, VARIATION, lung_crop, lungs_only
from core.tasks.chest_trunk import LUNG_TRUNK, TRUNK, centred
from core.tasks.declaration import Head, Network, Paper, Task
from core.tasks.recipe import Recipe
from core.tasks.rules import Alarm, Finding

ENHANCED = CLAHE.on(resized(FRAME, 250, 250))
EDGE = EDGES.on(SMOOTH.on(TOGGLE.on(ENHANCED), sigma=1.0), low=30.0, high=70.0)

_MILD = replace(VARIATION, zoom=(0.9, 1.2), tone=0.7, softest=0.5)
_VGG = Recipe("vgg16", _MILD, 7, 1e-4, batch=8, integer=True)
_INCEPTION = Recipe("inception", _MILD, 10, 1e-4, batch=8, flips=2, integer=True)


def _published(name: str, title: str, picture: Step, recipe: Recipe) -> Network:
    return Network(name, title, FRAME, picture, recipe, published=True)


_MOBILENET = Network(
    "mobilenet",
    "MobileNetV3",
    FRAME,
    lungs_only(lung_crop(FRAME, 224)),
    Recipe("mobilenet-large", VARIATION, 24, 8e-4, batch=16, smallest=0.7),
)
_EFFICIENTNET = Network(
    "efficientnet",
    "EfficientNet",
    FRAME,
    lung_crop(FRAME, 256),
    Recipe("efficientnet", VARIATION, 22, 1e-3, batch=16),
)

TASK = Task(
    name="chest-tb",
    title="Tuberculosis screen",
    kind=CHEST_FILM,
    labels={"normal": "No signs of tuberculosis", "tuberculosis": "Could be tuberculosis"},
    findings=(
        Finding("normal", "No signs of tuberculosis", ("normal",)),
        Finding("tuberculosis", "Abnormal, could be tuberculosis", ("tuberculosis",), serious=True),
    ),
    alarms=(Alarm("tuberculosis", ("tuberculosis",)),),
    members=(
        Head("dinov2", "DINOv2", TRUNK, (None, *centred("tuberculosis-sites"))),
        Head("dinov2-look-alikes", "DINOv2 look-alikes", TRUNK, (None, *centred("tuberculosis-look-alikes"))),
        Head("lung-trunk", "Lung trunk", LUNG_TRUNK, (None, "tuberculosis-sites")),
        Head(
            "lung-trunk-look-alikes", "Lung trunk look-alikes", LUNG_TRUNK, (None, "tuberculosis-look-alikes")
        ),
        _EFFICIENTNET,
        _MOBILENET,
        _published("vgg16-enhanced", "VGG16 enhanced", ENHANCED, _VGG),
        _published("vgg16-edge", "VGG16 edge", EDGE, _VGG),
        _published("inception-enhanced", "Inception enhanced", ENHANCED, _INCEPTION),
        _published("inception-edge", "Inception edge", EDGE, _INCEPTION),
    ),
    youngest=15,
    located=("tuberculosis",),
    normals_passed=0.81,
    views=(LUNG_FIELDS,),
    outside="chest-covid",
    baselines=tuple(
        replace(
            _EFFICIENTNET,
            name=f"efficientnet-{site}",
            sources=(site,),
            recipe=replace(_EFFICIENTNET.recipe, epochs=epochs),
        )
        for site, epochs in (("shenzhen", 6), ("montgomery", 16))
    ),
    paper=Paper(
        "Hwa et al. 2020, doi:10.11591/ijai.v9.i4.pp713-720",
        {
            "vgg16-enhanced": 0.910,
            "vgg16-edge": 0.897,
            "inception-enhanced": 0.821,
            "inception-edge": 0.821,
            "vgg16-enhanced + vgg16-edge + inception-enhanced": 0.936,
            "vgg16-enhanced + vgg16-edge + inception-enhanced + inception-edge": 0.897,
        },
        "The paper's 78 test films also chose its best combination. Ours are other films, and chose nothing.",
    ),
    data="The Montgomery and Shenzhen sets of the US National Library of Medicine (Jaeger et al. 2014), "
    "published for research, with lung masks by Candemir et al. 2014 and Stirenko et al. 2018 "
    "(the latter reported as CC BY-NC-SA 4.0). The shared trunks also learned from the films of the other "
    "chest tasks. Outside cases: the Qatar and Dhaka set (Rahman et al. 2020), whose terms are unverified.",
    not_assessed="Whether tuberculosis is active, or another disease explains the film.",
    known_failures=(
        "No model was taught to tell tuberculosis from other disease, so any other disease may be flagged.",
        "Old, inactive disease counts as tuberculosis.",
        "The share of normal films that are flagged differs between hospitals, so a site should set its own "
        "threshold. The outside cases come from hospitals that gave no normal films.",
        "Both sites took upright films, mostly of adults. Bedside films and small children are outside them.",
    ),
)
