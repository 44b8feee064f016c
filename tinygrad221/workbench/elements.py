"""HTML in which no attribute can escape its quotes."""

from html import escape

_EMPTY = ("input",)


def element(tag: str, /, *children: str, **attributes: object) -> str:
    """`children` are HTML already. `aria_label` is `aria-label`, and False leaves one out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{"" if value is True else escape(str(value))}"'
        for name, value in attributes.items()
        if value is not False
    )
    return f"<{tag}{written}>" + (f"{''.join(children)}</{tag}>" if tag not in _EMPTY else "")


def box(**attributes: object) -> str:
    """A text box that a phone leaves as it is typed. A keypad of digits would have no minus."""
    return element(
        "input", **attributes, autocomplete="off", autocapitalize="off", spellcheck="false"
    )
