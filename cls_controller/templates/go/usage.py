"""What a Go template names, found without running it."""

from collections.abc import Mapping

from cls_controller.templates.go import nodes
from cls_controller.templates.marked import unmarked

_PASS_AN_ARGUMENT_ON = ("and", "or", "default", "public")


class Usage:
    """Follows the root through dots, variables and named templates: a field of it is a top-level variable."""

    def __init__(self, main: nodes.Definition, definitions: Mapping[str, nodes.Definition]) -> None:
        self.roots: set[str] = set()
        self.mentions: set[str] = set()
        self.fragments: set[str] = set()
        self._invoked: list[tuple[str, bool]] = []
        self._root_slots = {0}
        self._body(main.body, at_root=True)
        followed: set[tuple[str, bool]] = set()
        while self._invoked:
            name, at_root = call = self._invoked.pop()
            if name in definitions and call not in followed:
                followed.add(call)
                if (fragment := definitions[name].fragment) is not None:
                    self.fragments.add(fragment)
                self._root_slots = {0} if at_root else set()
                self._body(definitions[name].body, at_root)

    def _body(self, body: list[nodes.Node], at_root: bool) -> None:
        for node in body:
            match node:
                case nodes.Pipeline():
                    self._operand(node, at_root)
                case nodes.Choice():
                    for branch in node.branches:
                        is_root = self._operand(branch.pipeline, at_root)
                        self._body(branch.body, is_root if node.moves_dot else at_root)
                    self._body(node.otherwise, at_root)
                case nodes.Range():
                    self._operand(node.pipeline, at_root)
                    self._root_slots.difference_update(node.pipeline.slots)
                    self._body(node.body, at_root=False)
                    self._body(node.otherwise, at_root)
                case nodes.Invoke():
                    self.mentions.add(node.name)
                    self._invoked.append((node.name, bool(node.argument and self._operand(node.argument, at_root))))

    def _operand(self, node: nodes.Operand, at_root: bool, *, piped_root: bool = False) -> bool:
        """Whether its value may be the root."""
        match node:
            case nodes.Dot():
                return at_root
            case nodes.Variable():
                return node.slot in self._root_slots
            case nodes.Constant(value=str(text)):
                self.mentions.add(unmarked(text))
            case nodes.Fields():
                self.mentions.update(node.names)
                if self._operand(node.owner, at_root):
                    self.roots.add(node.names[0])
            case nodes.Call():
                self.mentions.add(node.name)
                are_root = [self._operand(argument, at_root) for argument in node.arguments]
                match node.name, node.arguments:
                    case "index", [_, nodes.Constant(value=str(key)), *_] if are_root[0]:
                        self.roots.add(unmarked(key))
                return node.name in _PASS_AN_ARGUMENT_ON and (piped_root or any(are_root))
            case nodes.Pipeline():
                is_root = self._operand(node.first, at_root)
                for stage in node.stages:
                    is_root = self._operand(stage, at_root, piped_root=is_root)
                if is_root:
                    self._root_slots.update(node.slots)
                return is_root
        return False
