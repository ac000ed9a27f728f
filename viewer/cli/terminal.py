"""Text that is safe to print."""


def printable(text: str) -> str:
    """Text with control characters spelled out, so that a name cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
