"""Whether the patient's identity may be shown."""

from psygnal import Signal


class Privacy:
    """The one switch for hidden identity. Models mask their texts with it, so widgets never see them."""

    changed = Signal()

    def __init__(self) -> None:
        self._hide_identity = False

    @property
    def hide_identity(self) -> bool:
        """Whether names, ids, dates, notes and file names are withheld from the screen and from exports."""
        return self._hide_identity

    @hide_identity.setter
    def hide_identity(self, hidden: bool) -> None:
        if hidden != self._hide_identity:
            self._hide_identity = hidden
            self.changed.emit()

    def mask(self, text: str, instead: str = "") -> str:
        """A text that could identify a patient, or its stand-in while identity is hidden."""
        return instead if self._hide_identity else text
