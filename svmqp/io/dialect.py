"""What the user says about how a file is written. Whatever is None is read from the file."""

from msgspec import Struct
from msgspec.structs import force_setattr

from svmqp.errors import InputError
from svmqp.render import quoted

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
DECIMALS = {"point": ".", "comma": ","}


class Dialect(Struct, frozen=True, forbid_unknown_fields=True):
    """How a file is written.

    Attributes
    ----------
    header : bool, optional
        Whether the table's first row holds the names of the columns.
    separator : str, optional
        One character, or "tab", "semicolon", "comma", "pipe" or "space".
    decimal : str, optional
        "." or ",", or "point" or "comma". Once it is stated, digits may be grouped in thousands.
    skip : int, optional
        The number of lines above the table.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    encoding : str, optional
        Of a text file that is not UTF-8.

    Examples
    --------
    >>> Dialect(separator="semicolon").separator
    ';'
    """

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    skip: int | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for field, words in (("separator", SEPARATORS | {"\\t": "\t"}), ("decimal", DECIMALS)):
            if isinstance(value := getattr(self, field), str):
                force_setattr(self, field, words.get(value.lower(), value))
        rules = {
            "header": (isinstance(self.header, bool), "True or False"),
            "separator": (_separates(self.separator), "one punctuation mark, 'tab' or 'space'"),
            "decimal": (self.decimal in tuple(DECIMALS.values()), "'.' or ','"),
            "skip": (type(self.skip) is int and self.skip >= 0, "a number of lines, 0 or more"),
            "sheet": (type(self.sheet) in (str, int), "a sheet's name or number"),
            "encoding": (isinstance(self.encoding, str), "a name such as 'cp1252'"),
        }
        for field, (valid, expected) in rules.items():
            if (value := getattr(self, field)) is not None and not valid:
                raise InputError(f"--{field} is {quoted(value)}, but it must be {expected}.")


def _separates(mark: object) -> bool:
    return isinstance(mark, str) and len(mark) == 1 and mark in "\t ,;|:~^!#$%&*/=@"
