"""What a tenant's value can do to a lookup's URL. Nothing is sent."""

import pytest

from cls_controller.api.digests import InstallationKey
from cls_controller.api.errors import TextError
from cls_controller.configs.compiling import compile_config
from cls_controller.configs.rendering import Renderer
from cls_controller.subjects.backend.shapes import cluster_subject

VALUES = {"base": "https://api.example/v1", "port": 8443}


@pytest.fixture(params=["jinja2", "go"])
def url(request):
    def render(template, name):
        template = template.replace("NAME", "{{ cluster.name }}")
        template = template.replace("{{ ", "{{ .") if request.param == "go" else template
        lookups = [{"name": "it", "http": {"url": template}}]
        program = compile_config({"name": "c", "resources": [], "values": VALUES, "lookups": lookups})
        subject = cluster_subject({"id": "1", "name": name, "generation": 1, "spec": {}}, {"controller_status": None})
        return Renderer(program, subject, InstallationKey(b"k"), "c", 0).request(program.lookups[0], {}, "ns")["url"]

    return render


def test_value_is_escaped_in_the_path_and_the_query(url):
    assert url("{{ values.base }}/NAME?q=NAME", "a/b c&é") == "https://api.example/v1/{0}?q={0}".format(
        "a%2Fb%20c%26%C3%A9"
    )


def test_port_may_be_a_number_among_the_values(url):
    assert url("https://api.example:{{ values.port }}/NAME", "a") == "https://api.example:8443/a"


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("NAME", "https://other.example/"),
        ("https://NAME/", "other"),
        ("https://NAME.api.example/", "other"),
        ("https://api.exampleNAME", "@other.example"),
        ("https://api.example:NAME/", "22"),
    ],
)
def test_value_has_no_say_in_the_host(url, template, name):
    with pytest.raises(TextError, match="would decide the URL's host"):
        url(template, name)


def test_value_cannot_climb_the_path(url):
    with pytest.raises(TextError, match="segment"):
        url("{{ values.base }}/zones/NAME/records", "..")
