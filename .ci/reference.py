"""Prepares the docstrings for the manual's reference."""

import re
from typing import Any

import griffe


class Reference(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Markdown would take an example's >>> for a quotation."""
        if obj.docstring:
            example = r"(?ms)^>>> .*?(?=\n\n|\Z)"
            obj.docstring.value = re.sub(example, r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        """A factory makes the distances, so only the running module has their signatures."""
        if mod.path == "equivar.distances":
            inspected = griffe.inspect(mod.path, extensions=griffe.Extensions())
            for name, member in list(mod.members.items()):
                is_made = not member.is_alias and member.is_attribute
                if is_made and name in inspected.functions:
                    mod.set_member(name, inspected[name])
