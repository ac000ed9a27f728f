"""Four diagnoses of an H&E field of the endometrium (after Rulaningtyas et al. 2024)."""

from core.processing.methods import geometry, run_lengths, stains
from core.processing.steps import Colours, Outline, Parameter, Picture, Step, Supplied, common
from core.processing.steps.common import EQUALISED, GREY, ORIGINAL, REDUCED, REGION
from core.support.types import Array
from core.tasks.declaration import FeatureSet, Field, Kind, Machine, Network, Paper, Task
from core.tasks.recipe import Perceptron, Recipe, Variation
from core.tasks.rules import Alarm, Finding


def _field(source: Step, short: int, long: int) -> Step:
    def resize(picture: Array) -> Array:
        upright = picture.shape[0] > picture.shape[1]
        return geometry.resize(picture, *((long, short) if upright else (short, long)))

    return Step(
        "field",
        f"Resized to {long} x {short}",
        "Fits the field to the size of the training fields.",
        resize,
        (source,),
        resizes=True,
    )


FRAME = _field(ORIGINAL, 384, 512)
_GREY_FRAME = GREY.on(FRAME)
# At half size, runs follow nuclei and not the grain of the camera or the file format.
_HALF = _field(_GREY_FRAME, 192, 256)
_EQUALISED = EQUALISED.on(_HALF)

PATTERN = common.PATTERN.on(_GREY_FRAME)
LEVELS = Step(
    "levels",
    "Grey levels",
    "Merges similar greys, so that runs of equal pixels can form.",
    run_lengths.quantise,
    (_EQUALISED,),
    (Parameter("levels", 8, 2, 128, "grey levels"),),
    gives="levels",
)
RUN_LENGTH = Step(
    "run-length",
    "Run-length map",
    "How far the same grey level runs on through each pixel. Crowded nuclei make short runs.",
    run_lengths.length_map,
    (LEVELS.on(_EQUALISED.on(_GREY_FRAME)),),
    look=Colours("1 pixel", "16 or more"),
    gives="share",
)
HAEMATOXYLIN = Step(
    "haematoxylin",
    "Haematoxylin",
    "Separates the nuclear stain from the eosin by the colours that each absorbs.",
    stains.haematoxylin,
    (REDUCED.on(ORIGINAL, size=1024),),
    gives="grey",
)
DARK_STAIN = Step(
    "nuclei",
    "Nuclear stain, by threshold",
    "Pixels with more haematoxylin than the field and their own surroundings. Not all of them are nuclei.",
    stains.nuclei,
    (HAEMATOXYLIN,),
    look=Outline("nuclear stain"),
    gives="mask",
)
NUCLEI = Supplied(
    "detected-nuclei",
    "Nuclei",
    "The nuclei that the trained detector finds. At low power they are not resolved, and few are found.",
    None,
    look=Outline("nuclei"),
    gives="mask",
    source="nuclei",
)

_MEANINGS = {
    "grey_level_non_uniformity": "High when a few grey levels make up most runs.",
    "run_length_non_uniformity": "High when most runs have the same length, as in fine texture.",
    "run_percentage": "Runs per pixel; near 1 when neighbours seldom match.",
    "low_grey_level_run_emphasis": "The weight of runs at low levels, such as dark nuclei.",
    "high_grey_level_run_emphasis": "The weight of runs at high levels, such as pale stroma and lumens.",
    "short_run_low_grey_level_emphasis": "The weight of short runs at low levels: fine dark grain.",
    "short_run_high_grey_level_emphasis": "The weight of short runs at high levels: fine pale grain.",
    "long_run_high_grey_level_emphasis": "The weight of long runs at high levels: wide pale spaces.",
}


def _run_features(name: str, title: str, levels: Step) -> FeatureSet:
    explanation = "The quantised field, or the part of it that the user drew."
    part = Step(
        "part",
        "Measured part",
        explanation,
        geometry.cut,
        (levels, REGION),
        look=Picture(aligned=False),
        resizes=True,
    )
    return FeatureSet(name, title, part, run_lengths.features, _MEANINGS)


GLRLM = _run_features("glrlm", "Run lengths of the grey image", LEVELS)
LBP_GLRLM = _run_features(
    "lbp-glrlm", "Run lengths of the binary pattern", LEVELS.on(PATTERN.on(_HALF), levels=16)
)

_ELM = Perceptron("extreme-learning", tuple(range(2, 101, 2)))
_VARIATION = Variation(
    rotation=180, zoom=(0.85, 1.35), shift=0.1, black_surround=False, colour=0.8, softest=0.55
)

TASK = Task(
    name="endometrium",
    title="Endometrial histology",
    kind=Kind(
        title="H&E histology field",
        home="endometrium",
        colour=True,
        frame=FRAME,
        mask=NUCLEI,
        modalities=("SM", "GM", "XC"),
        field=Field(384, 512, microns=1.4),
    ),
    labels={
        "normal": "No lesion seen",
        "polyp": "Polyp",
        "hyperplasia": "Hyperplasia",
        "adenocarcinoma": "Adenocarcinoma",
    },
    findings=(
        Finding("normal", "No polyp, hyperplasia or carcinoma seen in this field", ("normal",)),
        Finding("polyp", "Most like: endometrial polyp", ("polyp",)),
        Finding("hyperplasia", "Most like: hyperplasia", ("hyperplasia",)),
        Finding(
            "adenocarcinoma", "Most like: endometrioid adenocarcinoma", ("adenocarcinoma",), serious=True
        ),
    ),
    alarms=(Alarm("carcinoma", ("adenocarcinoma",)),),
    members=(
        Network(
            "dinov2",
            "DINOv2",
            FRAME,
            _field(FRAME, 224, 294),
            Recipe("dinov2-thinned", _VARIATION, 6, 1e-3, batch=16, flips=2, integer=True),
        ),
        Network(
            "efficientnet",
            "EfficientNet",
            FRAME,
            _field(FRAME, 240, 320),
            Recipe("efficientnet", _VARIATION, 12, 1.2e-3, batch=24, flips=4),
        ),
        Machine("elm-glrlm", "Run-length ELM", GLRLM, _ELM),
        Machine("elm-lbp-glrlm", "Pattern run-length ELM", LBP_GLRLM, _ELM),
    ),
    views=(PATTERN, RUN_LENGTH, HAEMATOXYLIN, DARK_STAIN),
    feature_sets=(GLRLM, LBP_GLRLM),
    paper=Paper(
        "Rulaningtyas et al. 2024, doi:10.11591/ijeecs.v36.i2.pp961-971",
        {"elm-glrlm": 0.913, "elm-lbp-glrlm": 0.713},
        "The paper graded carcinomas on 150 private fields from one microscope. "
        "Ours is a four-way diagnosis across many stains and exposures, split by case.",
    ),
    data="The endometrial fields of Sun et al. 2020 (doi:10.6084/m9.figshare.7306361.v2), "
    "offered to researchers with citation. The outside fields are the same team's external set, "
    "so they do not show transfer "
    "to another hospital.",
    assumption="Assumes that this field is endometrium: the models cannot tell the organ.",
    confirmation="Is this endometrium? The models cannot tell which organ a field comes from.",
    not_assessed="Atypia, tumour grade, non-endometrioid carcinomas and the rest of the specimen.",
    known_failures=(
        "Tissue from any other organ gets one of these four answers.",
        "The source files some identical fields under two labels, mostly polyp and normal.",
        "The magnification of the training fields, about 10x to 20x, is not recorded.",
    ),
)
