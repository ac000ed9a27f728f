"""Files that ship with the program: models with their cards, the icon and the style sheet."""

from pathlib import Path

FOLDER = Path(__file__).parent
