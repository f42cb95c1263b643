"""The pure functions of Sprig and Helm whose names the original controller left free."""

from cls_controller.templates.go.sprig import containers, logic, numbers, texts

FUNCTIONS = containers.FUNCTIONS | logic.FUNCTIONS | numbers.FUNCTIONS | texts.FUNCTIONS
