"""Numbers and lists as a sentence holds them."""

from collections.abc import Iterable

MEASURES = {
    "deviance": "deviance",
    "misclass": "misclassification rate",
    "mse": "mean squared error",
    "auc": "AUC",
}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def scientific(value: float, digits: int = 2) -> str:
    """A small number, such as 0.001, 10⁻⁶ or 2.5 × 10⁻⁸."""
    factor, _, exponent = f"{value:.{digits}g}".partition("e")
    if not exponent:
        return factor
    power = f"10{str(int(exponent)).translate(SUPERSCRIPTS)}"
    return power if factor == "1" else f"{factor} × {power}"


def figures(value: float) -> str:
    """Three significant digits, such as 1.50, -0.0407 or 1230."""
    text = f"{value:#.3g}".replace(".e", "e").removesuffix(".")
    return f"{float(text):.0f}" if 999 < abs(value) < 999_500 else text


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def counted(count: int, noun: str) -> str:
    plural = "loci" if noun == "locus" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
