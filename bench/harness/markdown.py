"""Markdown tables that also read well on a terminal."""

from collections.abc import Iterable, Sequence


def number(value: float | None, style: str = ",.0f") -> str:
    return "-" if value is None else format(value, style)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The first columns hold text and align left; the rest hold numbers and align right."""
    lines = [header, *rows]
    columns = []
    for index, cells in enumerate(zip(*lines, strict=True)):
        width = max(3, *map(len, cells))
        is_text = index < text_columns
        column = [cell.ljust(width) if is_text else cell.rjust(width) for cell in cells]
        column.insert(1, "-" * (width - 1) + ("-" if is_text else ":"))
        columns.append(column)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))


def with_notes(text: str, notes: Iterable[str]) -> str:
    return "\n".join([text, "", *(f"- {note}" for note in notes)]).rstrip()
