"""Users' model builders: their source code is hashed into each run's identity, and sent to the workers."""

import ast
import hashlib
import io
import pickle
import sys
import sysconfig
from dataclasses import dataclass
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from bearing_zoo.errors import InputError
from bearing_zoo.models.registry import REGISTRY, get_architecture, translate_model_errors
from bearing_zoo.runner.store import compute_digest

Sources = dict[str, tuple[str, bytes]]  # The path and the contents of each module's file, by module name.


@dataclass(frozen=True)
class UserModel:
    """A pickled `Architecture` with the modules that it needs, except those of installed packages."""

    name: str
    pickled_architecture: bytes
    sources: Sources
    digest: str

    def install(self) -> None:
        """Make `create_model(name)` work in this process, replacing earlier versions of its modules."""
        if any(_importer.sources.get(name) != source for name, source in self.sources.items()):
            for name in self.sources:
                sys.modules.pop(name, None)
            _importer.sources |= self.sources
        if _importer not in sys.meta_path:
            sys.meta_path.insert(0, _importer)
        with translate_model_errors(self.name):
            architecture = pickle.loads(self.pickled_architecture)
        if ":" not in self.name:
            REGISTRY[self.name] = architecture


def bundle_user_model(name: str, directory: Path) -> UserModel | None:
    """Return None for a built-in model. A module is searched for in `directory`, then on `sys.path`."""
    architecture = get_architecture(name)
    builder = architecture.builder
    if isinstance(builder, str) and builder.startswith("."):
        return None
    fingerprinter = _Fingerprinter(buffer := io.BytesIO())
    with translate_model_errors(name):
        fingerprinter.dump(builder)
        pickled = cloudpickle.dumps(architecture)
        is_reference = isinstance(builder, str)
        module_name = builder.partition(":")[0] if isinstance(builder, str) else _get_module_name(builder)
        search_path = [str(directory), *sys.path] if is_reference else sys.path
        own_sources = _read_package(module_name, search_path, include_installed=True)
        if is_reference and not own_sources:
            raise InputError(f"there is no {module_name}.py in {directory} or on sys.path. Check the name.")
        sources = _read_local_imports({module_name, *fingerprinter.module_names}, search_path)
    contents = {key: source for key, (_, source) in (own_sources | sources).items()} | {"": buffer.getvalue()}
    digest = compute_digest({key: hashlib.sha256(value).hexdigest() for key, value in contents.items()})
    return UserModel(name, pickled, sources, digest)


def _get_module_name(value: Any) -> str:
    return value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))


def _read_package(module_name: str, search_path: list[str], include_installed: bool = False) -> Sources:
    """Read the top-level module or package that contains `module_name`, without importing it."""
    top_name = module_name.partition(".")[0]
    spec = (
        None if top_name in ("", "__main__", "bearing_zoo") else PathFinder.find_spec(top_name, search_path)
    )
    if spec is None:
        return {}
    root = Path(next(iter(spec.submodule_search_locations or []), spec.origin or ""))
    is_installed = {"site-packages", "dist-packages"} & {*root.parts} or root.is_relative_to(
        sysconfig.get_path("stdlib")
    )
    if is_installed and not include_installed:
        return {}
    sources: Sources = {}
    for path in sorted(root.rglob("*.py")) if root.is_dir() else [root] * (root.suffix == ".py"):
        parts = path.relative_to(root.parent).with_suffix("").parts
        for depth in range(1, len(parts)):  # A namespace package has no __init__.py.
            sources.setdefault(
                ".".join(parts[:depth]), (str(root.parent.joinpath(*parts[:depth], "__init__.py")), b"")
            )
        sources[".".join(parts).removesuffix(".__init__")] = (str(path), path.read_bytes())
    return sources


def _read_local_imports(module_names: set[str], search_path: list[str]) -> Sources:
    """Read these modules and all that they import, unless they belong to installed packages."""
    sources: Sources = {}
    while module_names:
        name = module_names.pop().partition(".")[0]
        package = {} if name in sources else _read_package(name, search_path)
        sources |= package
        for node in (node for path, source in package.values() for node in ast.walk(ast.parse(source, path))):
            if isinstance(node, ast.Import):
                module_names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                module_names.add(node.module)
    return sources


class _Fingerprinter(cloudpickle.Pickler):
    """Serializes a builder without the line numbers and class IDs that differ between processes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.module_names: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return dict, (), (value.co_code, value.co_consts, value.co_names)
        if isinstance(value, type) and (value.__module__ == "__main__" or "<locals>" in value.__qualname__):
            members = {key: item for key, item in vars(value).items() if key not in _GENERATED_MEMBERS}
            return dict, (), (value.__name__, value.__bases__, members)
        if isinstance(value, type | FunctionType | ModuleType):
            self.module_names.add(_get_module_name(value))
        return super().reducer_override(value)


class _SourceImporter(SourceLoader):
    """Imports modules from memory, so a worker needs no shared disk and cannot use stale bytecode."""

    def __init__(self) -> None:
        self.sources: Sources = {}

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in self.sources else None

    def get_filename(self, name: str) -> str:
        return self.sources[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(self.sources.values())[path]


_GENERATED_MEMBERS = ("_abc_impl", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__")
_importer = _SourceImporter()
