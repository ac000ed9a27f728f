"""Independent findings on a chest film, each with its own score and threshold."""

from core.tasks.chest import CHEST_FILM, LUNG_FIELDS
from core.tasks.chest_trunk import FINDINGS, LUNG_TRUNK, TRUNK, centred
from core.tasks.declaration import Head, Task
from core.tasks.rules import Alarm, Finding, Independent

TASK = Task(
    name="chest-findings",
    title="Chest findings",
    kind=CHEST_FILM,
    decision=Independent,
    labels=FINDINGS,
    findings=(
        Finding("normal", "None of the assessed findings", ()),
        Finding("abnormal", "Abnormal", tuple(FINDINGS), serious=True),
    ),
    alarms=tuple(Alarm(label, (label,)) for label in FINDINGS),
    located=tuple(label for label in FINDINGS if label not in ("cardiomegaly", "edema")),
    members=(
        Head("dinov2", "DINOv2", TRUNK, tuple(FINDINGS)),
        Head("dinov2-centred", "DINOv2 centred", TRUNK, centred(*FINDINGS)),
        Head("lung-trunk", "Lung trunk", LUNG_TRUNK, tuple(FINDINGS)),
        Head("lung-trunk-centred", "Lung trunk centred", LUNG_TRUNK, centred(*FINDINGS)),
    ),
    normals_passed=0.93,
    views=(LUNG_FIELDS,),
    paper=None,
    data="NIH ChestX-ray14 with its radiologists' boxes (Wang et al. 2017), and the normal films of RSNA "
    "(Shih et al. 2019), of Guangzhou (Kermany et al. 2018) and of the other chest tasks. "
    "All are offered for research; their terms are known at second hand and are unverified.",
    not_assessed="Fractures, tubes and lines, and any other disease of the chest.",
    known_failures=(
        "Every film with a finding comes from one hospital, so nothing here measures sensitivity at another.",
        "The labels were mined from reports and are noisy.",
        "Tubes and bedside views follow disease in the training films. "
        "A chest drain may pass for a pneumothorax, and an undrained one may be missed.",
        "The heat map, and so the zone that is named, often misses a pneumothorax, a mass or a nodule.",
        "The networks see the film at 224 pixels, so a thin pneumothorax or a small nodule can vanish.",
    ),
)
