"""A table of a model card."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Cells by row name and column name, with a note on the method."""

    title: str
    note: str
    rows: Mapping[str, Mapping[str, object]]

    def markdown(self) -> str:
        """The table as a section. Rows and columns without a value are left out."""
        rows = {
            name: row for name, row in self.rows.items() if any(cell is not None for cell in row.values())
        }
        columns = list(
            dict.fromkeys(key for row in rows.values() for key, cell in row.items() if cell is not None)
        )
        if not columns:
            return ""
        lines = [["", *columns], ["---"] * (len(columns) + 1)]
        lines += [[name, *(_cell(row.get(column)) for column in columns)] for name, row in rows.items()]
        body = "\n".join(
            "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
        )
        return f"## {self.title}\n\n{self.note}\n\n{body}\n"


def transposed(columns: Mapping[str, Mapping[str, object]]) -> dict[str, dict[str, object]]:
    """Rows from columns."""
    names = dict.fromkeys(name for column in columns.values() for name in column)
    return {name: {key: column.get(name) for key, column in columns.items()} for name in names}


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
