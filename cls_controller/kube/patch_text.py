"""The text of an apply patch, which the API server reads as YAML."""

import json
from typing import Any

from cls_controller.api.json_text import well_formed
from cls_controller.templates.yamltext.writer import json_as_flow


def apply_patch(body: Any) -> bytes:
    return json_as_flow(well_formed(json.dumps(body, ensure_ascii=False))).encode()
