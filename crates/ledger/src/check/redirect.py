"""Makes Python import this checkout's code where an install leads to another's.

muster writes this as sitecustomize.py in a folder on PYTHONPATH, for one run of a check. It has to
work in whichever Python 3 the project uses, and to import next to nothing.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "checkouts"), "rb") as listed:
    CHECKOUTS = [os.fsdecode(path) for path in listed.read().split(b"\0")]
OWN = CHECKOUTS[0]
INSTALLATIONS = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]


def lies_in(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def own_version(path: str) -> str:
    """The same place in this checkout, if `path` is source code of another. Else `path`."""
    real = os.path.realpath(path)
    owner = max((it for it in CHECKOUTS if lies_in(real, it)), key=len, default=OWN)
    is_installed = "-packages" + os.sep in real + os.sep or any(
        lies_in(real, prefix) and lies_in(os.path.dirname(prefix), owner)
        for prefix in INSTALLATIONS
    )
    return path if owner == OWN or is_installed else OWN + real[len(owner) :]


class Redirect:
    """Sees what the other finders come up with, which covers every kind of editable install."""

    def find_spec(self, name: str, *where: object) -> "ModuleSpec | None":
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (it.find_spec(name, *where) for it in later if hasattr(it, "find_spec"))
        spec = next((it for it in specs if it), None)
        if not (spec and spec.has_location):
            return spec
        own = own_version(spec.origin)
        if own == spec.origin:
            return spec
        if not os.path.exists(own):
            raise ModuleNotFoundError("No module named " + repr(name), name=name)
        return spec_from_file_location(name, own)


def redirect() -> None:
    moved = [own_version(path) if path else path for path in sys.path]
    # `strict` needs Python 3.10, and this runs in the project's own.
    pairs = zip(sys.path, moved)  # noqa: B905
    sys.path[:] = [new if os.path.exists(new) else old for old, new in pairs]
    # setuptools keeps its editable installs in these two tables.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: own_version(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(own_version, paths)
    sys.meta_path.insert(0, Redirect())
    open(os.path.join(HERE, "loaded"), "w").close()


def run_the_one_that_this_hides() -> None:
    hidden = PathFinder.find_spec("sitecustomize", [it for it in sys.path if it != HERE])
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


redirect()
run_the_one_that_this_hides()
