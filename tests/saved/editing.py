"""The files of each version, and ways to tamper with them."""

import copy
import json
from pathlib import Path

from svmqp.saved.digests import checksum

VERSION_1 = {
    "linear.json": "loans.csv",
    "rbf.json": "loans.csv",
    "exact.json": "loans.csv",
    "sparse.json": "words.libsvm",
    "precomputed.json": "gram.csv",
}
VERSION_2 = {
    "svr.json": "flats.csv",
    "nu_svr.json": "flats.csv",
    "one_class.json": "flats.csv",
    "nu_svm.json": "loans.csv",
}
DATA = VERSION_1 | VERSION_2


def read(name):
    return json.loads(Path(name).read_text())


def leaves(value, path=()):
    """Yield the path to every part of a record that holds no other."""
    if not isinstance(value, (dict, list)) or not value:
        yield path
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        yield from leaves(value[key], (*path, key))


def write_edited(record, path, change, *, forge):
    """Write edited.json with one part changed, and if `forge` with a checksum to match."""
    record = parent = copy.deepcopy(record)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = change(parent[path[-1]])
    if forge:
        record["checksum"] = checksum(record)
    Path("edited.json").write_text(json.dumps(record))
    return "edited.json"
