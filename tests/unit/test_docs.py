"""The manual stays true to the product."""

import re
import typing
from pathlib import Path

import pytest
from pydantic import BaseModel

from cls_controller.api.config import ConfigSpec
from cls_controller.api.settings import Settings
from cls_controller.configs.compiling import compile_config
from cls_controller.subjects.backend.shapes import cluster_subject
from cls_controller.templates import read_yaml
from docs.generate import BLOCK, generated_pages, tables
from docs.limit_tables import LIMITS
from tests.support.offline import dry_render

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


def fields_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for field in annotation.model_fields.values():
            yield field.alias
            yield from fields_of(field.annotation)
    for argument in typing.get_args(annotation):
        yield from fields_of(argument)


@pytest.mark.parametrize(
    ("page", "kinds"), [("README.md", ["Namespace"]), ("docs/configuration.md", ["ConfigMap", "Job"])]
)
def test_opening_example_renders(page, kinds):
    [config] = read_yaml(re.search(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1])
    cluster = {"id": "c1", "name": "alpha", "generation": 1, "spec": {"infraID": "a", "platform": {"type": "GCP"}}}

    rendered = dry_render(compile_config(config["spec"]), cluster_subject(cluster, {"controller_status": None}), {})

    assert [manifest["kind"] for manifest in rendered.manifests] == kinds
    assert rendered.warnings == []


def test_every_field_of_a_config_is_documented():
    assert {name for name in fields_of(ConfigSpec) if not re.search(rf"\b{name}\b", TEXT)} == set()


def test_every_setting_is_documented():
    assert {name for name in Settings.model_fields if name.upper() not in TEXT} == set()


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_headings_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    pages = {*PAGES, *ROOT.glob("*.md"), *ROOT.glob("[a-z]*/README.md"), *ROOT.glob("examples/*/README.md")}
    broken = [
        (str(page.relative_to(ROOT)), file, anchor)
        for page in sorted(pages)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
        if anchor not in anchors(page.parent / (file or page.name))
    ]
    assert broken == []


def test_generated_tables_are_up_to_date():
    stale = [page.name for page, text in generated_pages().items() if page.read_text() != text]
    assert stale == [], "run `make generate`"


def test_each_generated_table_is_on_one_page():
    assert sorted(block[2] for block in BLOCK.finditer(TEXT)) == sorted(tables())


def test_each_setting_that_a_limit_names_exists():
    named = {name for rows in LIMITS.values() for row in rows for name in re.findall(r"`([A-Z_]+)`", row.setting)}
    assert named
    assert named <= {name.upper() for name in Settings.model_fields}
