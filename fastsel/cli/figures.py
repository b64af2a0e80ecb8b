"""Numbers as a spreadsheet displays them: grouped, with a currency sign, or as percentages."""

import re
from collections.abc import Collection
from functools import cache

CURRENCIES = "$€£¥"
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_ONLY_FOR_GROUPING = "\xa0\u202f\u2009'’"
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord("−"): ord("-")
}  # full-width
_ACCOUNTS = re.compile(r"\(([^-+]+)\)|([^-+]+\.\d+)-")  # negative amounts


def read_figures(texts: Collection[str], decimal: str, thousands: str | None) -> list[float] | None:
    """One column's texts as numbers; None unless all are numbers with only one reading."""
    texts = [text if text.isascii() else text.translate(_PLAIN) for text in texts]
    joined = "\n".join(texts)
    if mark := thousands or _proven_grouping(joined, decimal):
        texts = [_grouped(mark).sub(lambda m: re.sub(r"\D", "", m[0]), text) for text in texts]
    if decimal != ".":  # a point must not pass for the decimal mark
        texts = [text.replace(".", "?").replace(decimal, ".") for text in texts]
    signs = [sign for sign in CURRENCIES if sign in joined]
    if len(signs) == 1:
        sign = re.compile(rf"(?<![\d.]){re.escape(signs[0])}\s*|\s*{re.escape(signs[0])}(?![\d.])")
        texts = [sign.sub("", text, 1) for text in texts]
    negatives = list(map(_ACCOUNTS.fullmatch, texts))
    if not all(negatives) and not any(text.startswith("-") for text in texts):
        texts = [
            f"-{m[1] or m[2]}" if m else text for m, text in zip(negatives, texts, strict=True)
        ]
    if all(text.endswith("%") for text in texts):
        texts = [text[:-1].rstrip() + "e-2" for text in texts]
    return list(map(float, texts)) if all(map(_NUMBER.fullmatch, texts)) else None


@cache
def _grouped(mark: str) -> re.Pattern[str]:
    """The whole part of a number with these marks, in threes or as in India's 12,34,567."""
    mark = r"\s" if mark == " " else re.escape(mark)
    return re.compile(rf"(?<![\d.,])\d{{1,3}}({mark}\d{{2}})*({mark}\d{{3}})+(?!\d)")


def _proven_grouping(column: str, decimal: str) -> str | None:
    """1,234 alone proves nothing, but 1,234.5 and 1,234,567 do."""
    for mark in _ONLY_FOR_GROUPING + ".,".replace(decimal, "") + " ":
        after = "" if mark in _ONLY_FOR_GROUPING else f"[{decimal}{mark.strip()}]\\d"
        if mark in column and re.search(rf"\d[{mark}]\d{{3}}{after}", column):
            return mark
    return None
