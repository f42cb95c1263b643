"""Local folders in place of ytt's sources, for `render`."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cls_controller.api.base import Json
from cls_controller.api.errors import ControllerError, SetupError
from cls_controller.api.settings import Settings
from cls_controller.configs.program import LookupProgram, Program
from cls_controller.lookups.sources.archives import inner_path, missing_path
from cls_controller.lookups.ytt.program import Ytt


class LocalSources:
    """Each option is `[NAME=]DIR`, where NAME is a resource's or a lookup's. A folder stands for an archive's root."""

    def __init__(self, options: Sequence[str], program: Program) -> None:
        asked = [*program.lookups, *(resource.source for resource in program.resources)]
        names = [each.name for each in asked if isinstance(each, LookupProgram) and each.kind == "ytt"]
        self._ytt = Ytt.limited_by(Settings.load())
        self._folders: dict[str, Path] = {}
        for option in options:
            name, folder = option.split("=", 1) if "=" in option and not Path(option).is_dir() else ("", option)
            if not folder or not Path(folder).is_dir():
                raise SetupError(f"--ytt-source: {folder} is not a folder", fix="give the folder of the templates")
            if not names or name not in ("", *names):
                fix = f"name one of: {', '.join(names)}" if names else "leave the option out"
                raise SetupError(f"--ytt-source: no resource or lookup {name and name + ' '}uses ytt", fix=fix)
            self._folders[name] = Path(folder)

    def __call__(self, name: str, request: Json) -> Json | None:
        if not (root := self._folders.get(name) or self._folders.get("")):
            return None
        try:
            output = self._render(root, inner_path(request["source"].get("path", "")), request.get("values") or {})
        except ControllerError as error:
            raise SetupError("\n".join(filter(None, [f"{root}: {error}", error.detail]))) from None
        except OSError as error:
            raise SetupError(f"{error.filename}: {error.strerror}") from None
        return {"output": output, "revision": "local"}

    def _render(self, root: Path, path: PurePosixPath, values: Json) -> str:
        if (root / path).is_dir():
            return self._ytt.render_folder(root / path, values)
        if not (root / path).is_file():
            raise missing_path(path)
        return self._ytt.render({PurePosixPath(path.name): (root / path).read_bytes()}, values)
