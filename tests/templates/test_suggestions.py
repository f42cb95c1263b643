"""K6: an unknown name gets the nearest real one, or none."""

import pytest

from cls_controller.api.errors import TextError
from cls_controller.api.templating import Scope
from cls_controller.configs.parsing import suggest
from cls_controller.templates import engine


@pytest.mark.parametrize(
    ("name", "expression", "ending"),
    [
        ("go", "qoute 1", "did you mean 'quote'?"),
        ("go", "b64encode 1", "did you mean 'base64encode'?"),
        ("go", "combine . .", "did you mean 'mergeOverwrite'?"),
        ("go", "genCA 1", "no function is named 'genCA'"),
        ("go", 'include "a" .', "use the action `template`"),
        ("go", "cluster.name", "write .cluster"),
        ("go", "values.size", "write .values"),
        ("jinja2", "1 | b64enc", "did you mean 'base64encode'?"),
        ("jinja2", "1 | quote", "did you mean 'string'?"),
        ("jinja2", "1 | to_json", "did you mean 'tojson'?"),
        ("jinja2", "1 | json_query", "no filter is named 'json_query'"),
        ("jinja2", "combine({}, {})", "write value | combine"),
        ("jinja2", "randomstring(1)", "did you mean 'randomString'?"),
    ],
)
def test_unknown_function(name, expression, ending):
    with pytest.raises(TextError) as raised:
        engine(name).compile(f"{{{{ {expression} }}}}", {}).text(Scope({}))
    assert str(raised.value).endswith(ending)


def test_unknown_field():
    fields = ["prune", "runAt", "dependsOn"]
    assert suggest("runOnce", fields) == "choose from: dependsOn, prune, runAt"
    assert suggest("depends_on", fields) == "did you mean dependsOn?"
