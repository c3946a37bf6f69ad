"""Markdown tables, printed a row at a time so that a long run shows its progress."""


def start_table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    print_row(*headings)
    print("|---" * len(headings) + "|")


def print_row(*cells: str | float) -> None:
    print("|", " | ".join(map(_text, cells)), "|", flush=True)


def _text(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
