"""What a file says about the patient and the examination."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, slots=True)
class Acquisition:
    """A DICOM file's own account of itself. A field is empty where the file says nothing.

    Names have their components apart ("Doe Jane"), dates are year-month-day, and the time is
    hours:minutes:seconds.

    Attributes
    ----------
    issuer
        The authority that gave out `patient_id`. Two hospitals can give one id to two people.
    age_years
        The age at the study.
    indication
        Why the study was asked for.
    series
        The series' description.
    burned_in
        Whether the file declares that its pixels show who the patient is.
    lossy
        Whether the file declares that its pixels have been through lossy compression.
    """

    patient_name: str = ""
    patient_id: str = ""
    issuer: str = ""
    birth_date: str = ""
    age_years: float | None = None
    sex: str = ""

    accession_number: str = ""
    study_date: str = ""
    study_time: str = ""
    study_description: str = ""
    institution: str = ""
    referrer: str = ""
    indication: str = ""

    modality: str = ""
    body_part: str = ""
    view_position: str = ""
    series: str = ""
    series_number: str = ""
    burned_in: bool = False
    lossy: bool = False

    study_uid: str = ""
    series_uid: str = ""
    instance_uid: str = ""
    sop_class_uid: str = ""
    frame_of_reference_uid: str = ""

    @property
    def identity(self) -> tuple[str, ...]:
        """The patient's name and id and the study's date, as far as they are given."""
        return tuple(filter(None, (self.patient_name, self.patient_id, self.study_date)))
