"""Between a reader's draft and the workspace: opens a case, keeps what is unsent, and submits."""

from dbt_mass.errors import InputError
from dbt_mass.workspace.desk import Desk, Outline
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.labels import Version
from dbt_mass_webui.draft import Draft
from dbt_mass_webui.label_view import Earlier, LabelView
from dbt_mass_webui.unsent import Unsent, UnsentStore


class Labelling:
    """Each step that has something to say to the reader returns it."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._labels = desk, desk.workspace.labels
        self.unsent = UnsentStore(desk.workspace.database)

    def open(self, reader: str, case_id: str) -> tuple[LabelView, str]:
        unsent = self.unsent.get(reader, case_id)
        # The label must be credited to the model whose proposal it started from.
        known = [model.version for model in self._desk.workspace.models.all("mass")]
        model = unsent.model if unsent and unsent.model in known else None
        view = LabelView(self._desk.case(case_id), self._desk.masses(reader, case_id, model=model))
        if unsent is None:
            return view, ""
        # A case may have joined a test patient since.
        draft = unsent.draft.without_proposals() if view.stored.is_locked else unsent.draft
        if unsent.version == _id(view.start.version):
            view.change(draft)
            view.look_at_first()
            return view, "Your unsent changes are back."
        view.history.insert(0, draft)
        return view, "A newer version was submitted meanwhile, and is shown. Undo brings back your unsent changes."

    def keep(self, reader: str, view: LabelView) -> None:
        if view.is_changed:
            self.unsent.keep(reader, view.stored.id, Unsent(view.draft, _id(view.start.version), view.start.model))
        else:
            self.unsent.drop(reader, view.stored.id)

    def submit(self, reader: str, view: LabelView) -> str:
        if view.is_submitted:
            return "Saved."  # a double click
        latest = self._labels.latest(view.stored.id, "mass")
        # The desk flags another person's version, but takes it that a reader knows all those under their own name.
        if latest and latest != view.start.version and latest.author == reader:
            self._show_newer(reader, view, latest)
            raise InputError("not saved: another window submitted the version in blue. Submit again to replace it")
        with self._desk.workspace.database.transaction():
            (version,) = self._desk.save(reader, view.stored.id, [label := view.label()])
            self.unsent.drop(reader, view.stored.id)
        view.begin(Outline(label, version, result=view.start.result), view.draft, is_saved=True)
        return (
            "Saved, and flagged for review: someone else submitted this case meanwhile." if version.stale else "Saved."
        )

    def versions(self, view: LabelView) -> list[Version]:
        return [version for version in self._labels.history(view.stored.id) if version.kind == "mass"]

    def compare(self, view: LabelView, version: int) -> None:
        """Shows a version beside the draft, or hides it if it is shown."""
        is_new = view.earlier is None or view.earlier.version != version
        if is_new and version in (other.id for other in self.versions(view)):
            label = self._labels.content(version)
            assert isinstance(label, MassLabel)
            view.compare_with(Earlier(version, Draft.of_label(label, view.scan)))
        else:
            view.compare_with(None)

    def _show_newer(self, reader: str, view: LabelView, newer: Version) -> None:
        own, start = view.draft, self._desk.masses(reader, view.stored.id)
        view.begin(start, theirs := Draft.of(start, view.scan))
        view.change(own)
        view.compare_with(Earlier(newer.id, theirs))
        self.keep(reader, view)


def _id(version: Version | None) -> int | None:
    return version.id if version else None
