"""The promises about data, checked at each write. It knows what people did and what passes saw, but no record.

An object that holds data is deleted without approval only if its subject was deleted, if its subject's own change is
the only input of its resource that changed, or under `prune: auto`. `prune: approve` beats the subject's change. After
a looked-up input has vanished or emptied, objects of any kind are held. Retained objects stay, and a Namespace or CRD
takes none of ours with it.
"""

from dataclasses import dataclass, field, replace

from tests.data.model_configs import CLAIM, CRD, SPACE, Family, Part, Subject
from tests.data.model_server import KINDS

DATA = (CLAIM, SPACE, CRD)


@dataclass(frozen=True)
class View:
    """What one pass can see. `parts` is None if its config is not there."""

    subject: Subject
    uid: str
    family: Family
    config: str
    parts: tuple[Part, ...] | None
    values: dict
    present: bool

    def part_for(self, key):
        def makes(part):
            return part.key(self.subject.name, key[2].rpartition("-")[2]) == key

        return next(filter(makes, self.parts or ()), None)

    def wants(self, key, body):
        part = self.part_for(key)
        if part is None or not self.present:
            return False
        if part.plural == "jobs":
            return True
        wanted, storage = part.wish(self.subject.name, self.values)
        return wanted == key and (part.plural != CLAIM or storage == body["spec"]["storageClassName"])


@dataclass
class Thing:
    """An object that the controller has made."""

    subject: Subject
    family: Family
    views: list[View] = field(default_factory=list)
    """Since a pass last wanted it and went through. A crash may have kept any of them from being recorded."""
    approved: bool = False
    may_stay: bool = False
    """It has been retained or orphaned, or has held something that was."""
    unrecorded: bool = False
    """Its instance was lost, and no pass has wanted it since."""


def named(key):
    return f"{KINDS[key[0]][1]} {key[1]}/{key[2]}" if key[1] else f"{KINDS[key[0]][1]} {key[2]}"


class Oracle:
    def __init__(self):
        self.server = None
        self.view = None
        self.things = {}
        self._calm = {}
        self._passwords = {}
        self._runs = set()

    def live(self):
        self.things = {key: thing for key, thing in self.things.items() if key in self.server.objects}
        return self.things.items()

    def before_pass(self, view):
        self.view = view
        for key, thing in self.live():
            if key[0] in (SPACE, CRD) or (thing.subject, thing.family) == (view.subject, view.family):
                self._show(key, thing)
        calm = self._calm.get((view.uid, view.config))
        if calm and calm != replace(view, values=view.values | {"subject": calm.values["subject"]}):
            del self._calm[view.uid, view.config]

    def lose(self, stamp):
        """The instance of the last pass. Only its objects' labels can lead to them again."""
        view = self.view
        del self._calm[view.uid, view.config]
        for key, thing in self.live():
            if (thing.subject, thing.family) == (view.subject, view.family):
                thing.unrecorded = True
                if stamp not in self.server.objects[key]["metadata"]["labels"].values():
                    self.keep(key)
                # Labels do not say which resource made an object.
                if any(part.retained and part.plural == key[0] for part in view.parts):
                    self.keep(key)

    def after_pass(self, phase, held):
        view = self.view
        calm = self._calm.get((view.uid, view.config))
        for key, thing in self.live():
            body = self.server.objects[key]
            if named(key) in held:
                asked = calm and key[0] == CLAIM and calm.wants(key, body) and calm.part_for(key).prune != "approve"
                assert not asked, f"{named(key)} is held, though only its subject has changed"
            if phase == "Ready" and view.wants(key, body) and view.subject is thing.subject:
                thing.views, thing.approved, thing.unrecorded = [view], False, False
        if phase == "Ready":
            self._calm[view.uid, view.config] = view

    def approve(self, names):
        for key, thing in self.live():
            thing.approved |= named(key) in names

    def keep(self, key):
        for other, thing in self.live():
            thing.may_stay |= other == key or key in self.server.contents(other)

    def on_write(self, key, body, is_new):
        view = self.view
        if is_new:
            self.things[key] = Thing(view.subject, view.family)
            self._show(key, self.things[key])
        thing = self.things[key]
        inherited = thing.subject is not view.subject
        thing.subject, thing.family = view.subject, view.family
        if inherited:
            self._show(key, thing)
        owner = (view.subject, view.family)
        if view.family.id in view.subject.given_up:
            return
        if key[0] == "secrets":
            assert self._passwords.setdefault(owner, body["data"]) == body["data"], f"{named(key)} has new passwords"
            others = [data for other, data in self._passwords.items() if other != owner]
            assert not (is_new and view.subject.fresh and body["data"] in others), (
                f"{named(key)} has another's passwords"
            )
        if key[0] == "jobs" and is_new:
            assert (owner, view.subject.edits) not in self._runs, f"{named(key)} runs again"
            self._runs.add((owner, view.subject.edits))

    def on_delete(self, key):
        if key not in self.things:
            assert key[0] in ("controllerinstances", "controllerrevisions"), f"{named(key)} is not ours"
            return
        for inside in self.server.contents(key):
            assert inside not in self.things and key[0] != CRD, f"{named(key)} takes {named(inside)} with it"
        assert self._reason(key, self.things[key]), (
            f"{named(key)} is deleted with neither its subject's word nor an approval"
        )
        del self.things[key]

    def _show(self, key, thing):
        thing.views.append(self.view)
        if (part := self.view.part_for(key)) and part.retained:
            self.keep(key)

    def _reason(self, key, thing):
        """Why it may be deleted now, or None."""
        now, body = self.view, self.server.objects[key]
        # A Namespace or CRD passes from one user to the next, and goes with the last.
        subject = now.subject if key[0] in (SPACE, CRD) else thing.subject
        views = [view for view in thing.views if view.subject is subject and view.part_for(key)]
        policies = [view.part_for(key) for view in views]
        if views and len({(view.config, view.part_for(key).resource) for view in views}) == 1 and views[-1] is now:
            policies = policies[-1:]
        if subject.state == "orphaned" or (policies and all(part.retained for part in policies)):
            return None
        if subject.state == "deleted":
            return "subject deleted"
        if thing.approved:
            return "approved"
        if key[0] == "jobs":
            return "no data"
        if now.wants(key, body):
            return None
        if any(part.prune == "auto" for part in policies):
            return "auto"
        if policies and all(part.prune == "approve" for part in policies):
            return None
        wanting = [view for view in views if view.wants(key, body)]
        emptied = not now.values["lookup"] and wanting and all(view.values["lookup"] for view in wanting)
        if emptied and now.present and now.parts is not None:
            return None
        if key[0] not in DATA:
            return "no data"
        part = now.part_for(key)
        asked = (
            part
            and now.present
            and any(view.part_for(key).inputs(view.values) == part.inputs(now.values) for view in wanting)
        )
        return "subject's change" if asked else None
