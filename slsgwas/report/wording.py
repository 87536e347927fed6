"""Numbers and lists as a sentence holds them."""

from collections.abc import Iterable

MEASURES = {
    "deviance": "deviance",
    "misclass": "misclassification rate",
    "mse": "mean squared error",
    "auc": "AUC",
}


def counted(count: int, noun: str) -> str:
    plural = "loci" if noun == "locus" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
