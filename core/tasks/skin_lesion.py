"""Seven kinds of skin lesion in dermoscopy (Abu Owida et al. 2024)."""

from dataclasses import replace

from core.processing.methods import hair, thresholds
from core.processing.steps import Outline, Parameter, Picture, Step
from core.processing.steps.common import ORIGINAL, REDUCED, outline_scores, resized
from core.processing.steps.dermoscopy import lesion_views
from core.processing.steps.outlines import learned_mask
from core.tasks.declaration import Kind, Network, Paper, Task
from core.tasks.recipe import Recipe, Variation
from core.tasks.rules import Alarm, Finding

FRAME = resized(ORIGINAL, 224, 224)
SCORES = outline_scores("skin-lesion")
_MASK = learned_mask(SCORES, "lesion", count=1)
_PHOTO = REDUCED.on(ORIGINAL)

HAIR_MASK = Step(
    "hair-mask",
    "Hair mask",
    "A black-hat filter finds what is thin and darker than its surroundings; the long strands are hair.",
    hair.hair_mask,
    (_PHOTO,),
    (
        Parameter("hair_width", 3, 1, 12, "pixels at a side of 224"),
        Parameter("darkness", 10, 1, 100, "grey levels"),
    ),
    gives="mask",
)
HAIR_REMOVED = Step(
    "hair-removed",
    "Hair removed",
    "Paints over the hair from the skin beside it.",
    hair.inpaint,
    (_PHOTO, HAIR_MASK),
)
CROP = Step(
    "crop",
    "Crop",
    "Cuts away the surround, where lens rims and rulers lie.",
    hair.crop_surround,
    (HAIR_REMOVED,),
    (Parameter("border", 0.08, 0, 0.4, "of each side"),),
    Picture(aligned=False),
    resizes=True,
)


LESION_OUTLINE = Step(
    "lesion-outline",
    "Lesion outline (threshold)",
    "The largest dark region near the middle of the hair-free blue channel, by Otsu's threshold.",
    thresholds.dark_centre,
    (HAIR_REMOVED,),
    look=Outline("dark region"),
    gives="mask",
)

_VARIATION = Variation(
    rotation=180,
    zoom=(0.85, 1.45),
    aspect=1.35,
    shift=0.08,
    black_surround=False,
    tone=0.7,
    colour=0.6,
    softest=0.55,
)
_THUMBNAIL = replace(_VARIATION, zoom=(0.9, 1.2), aspect=1.1, tone=0.3, colour=0.2, softest=1)
_CLEAN = resized(CROP.on(HAIR_REMOVED.on(FRAME, HAIR_MASK.on(FRAME))), 56, 56)

_LABELS = {
    "akiec": "Actinic keratosis or Bowen's",
    "bcc": "Basal cell carcinoma",
    "bkl": "Benign keratosis",
    "df": "Dermatofibroma",
    "mel": "Melanoma",
    "nv": "Melanocytic naevus",
    "vasc": "Vascular lesion",
}

TASK = Task(
    name="skin-lesion",
    title="Skin lesion",
    kind=Kind(
        title="dermoscopy photo",
        home="skin-lesion",
        colour=True,
        frame=FRAME,
        mask=_MASK,
        scores=SCORES,
        segmenter=Network(
            "segmenter", "Lesion outline", FRAME, FRAME, Recipe("u-mobilenet", _VARIATION, 2, 4e-3, batch=16)
        ),
        modalities=("DMS", "XC"),
    ),
    labels=_LABELS,
    findings=tuple(
        Finding(
            label,
            f"Most like: {words.lower().replace('bowen', 'Bowen')}",
            (label,),
            label in ("akiec", "bcc", "mel"),
        )
        for label, words in _LABELS.items()
    ),
    alarms=(Alarm("melanoma", ("mel",)), Alarm("other skin cancer", ("akiec", "bcc"))),
    members=(
        Network(
            "dinov2",
            "DINOv2",
            FRAME,
            FRAME,
            Recipe("dinov2-thinned", _VARIATION, 2, 1e-3, batch=24, flips=2, integer=True),
        ),
        Network(
            "efficientnet",
            "EfficientNet",
            FRAME,
            FRAME,
            Recipe("efficientnet", _VARIATION, 5, 1.2e-3, batch=32, flips=4),
        ),
        Network(
            "cnn-28",
            "CNN 28 x 28",
            _CLEAN,
            resized(_CLEAN, 28, 28),
            Recipe("cnn-28", _THUMBNAIL, 45, 3e-3, batch=128),
            published=True,
        ),
    ),
    views=(*lesion_views(_MASK, HAIR_REMOVED), HAIR_MASK, HAIR_REMOVED, CROP, LESION_OUTLINE),
    paper=Paper(
        "Abu Owida et al. 2024, doi:10.11591/ijeecs.v36.i1.pp501-508",
        {"cnn-28": 0.952},
        "The paper's test set holds augmented copies of training images. Ours is split by lesion.",
    ),
    data="HAM10000 (Tschandl et al. 2018) with the lesion masks of Tschandl et al. 2020, taken as "
    "CC BY-NC-SA 4.0. Outside images: the ISIC 2018 task 3 test set (Codella et al. 2019), "
    "which shares some clinics with it.",
    not_assessed="Any diagnosis outside these seven, including invasive squamous cell carcinoma; "
    "nails and mucosa; change over time.",
    known_failures=(
        "Almost all the training skin is light. Nothing here measures performance on dark skin.",
        "Clinic and camera correlate with class, so colour cast, rulers and dark corners can mislead.",
        "Dermatofibromas and vascular lesions are few, so their figures are very uncertain.",
    ),
)
