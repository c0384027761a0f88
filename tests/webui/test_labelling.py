"""A reader's draft against a real workspace. A new `Labelling` stands for a server that has started again."""

import pytest

from dbt_mass.errors import InputError
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.store import Workspace
from dbt_mass_webui.draft import Item, stroke_shape
from dbt_mass_webui.labelling import Labelling
from simulated_files import write_dataset


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "workspace", create=True)
    import_path(workspace, write_dataset(tmp_path / "scans", [{"seed": 4, "split": "train", "read": "false"}]))
    return workspace


@pytest.fixture
def case(workspace):
    return workspace.cases.all()[0].id


def started(workspace):
    return Labelling(Desk(Workspace(workspace.folder)))


def painted(labelling, reader, case, x):
    view, _ = labelling.open(reader, case)
    view.change(view.draft.painted(stroke_shape([x, 5], 3, 0, view.scan)))
    labelling.keep(reader, view)
    return view


def test_unsent_changes_survive_a_restart_and_are_no_label(workspace, case):
    before = painted(started(workspace), "Ada", case, 10)
    labelling = started(workspace)
    assert not labelling.versions(before)
    assert not labelling.open("Bo", case)[0].is_changed
    view, news = labelling.open("Ada", case)
    assert (view.draft, news) == (before.draft, "Your unsent changes are back.")
    assert [labelling.submit("Ada", view) for _ in range(2)] == ["Saved."] * 2
    (version,) = labelling.versions(view)
    assert (version.model, version.stale) == (before.start.model, False)
    assert workspace.labels.content(version.id) == before.label()
    assert not labelling.unsent.cases_of("Ada")


def test_a_version_from_another_window_is_shown_before_it_is_replaced(workspace, case):
    labelling = started(workspace)
    first, second = (painted(labelling, "Ada", case, x) for x in (10, 50))
    own = first.label()
    labelling.submit("Ada", second)
    with pytest.raises(InputError, match="not saved"):
        labelling.submit("Ada", first)
    assert first.earlier.draft.label() == second.label()
    assert (len(labelling.versions(first)), labelling.unsent.cases_of("Ada")) == (1, [case])
    assert labelling.submit("Ada", first) == "Saved."
    assert workspace.labels.content(workspace.labels.latest(case, "mass").id) == own


def test_a_conflict_is_flagged_and_its_author_can_settle_it_unchanged(workspace, case):
    labelling = started(workspace)
    ada, bo = painted(labelling, "Ada", case, 10), painted(labelling, "Bo", case, 50)
    labelling.submit("Bo", bo)
    assert "flagged for review" in labelling.submit("Ada", ada)
    labelling.submit("Ada", labelling.open("Ada", case)[0])
    assert [version.stale for version in labelling.versions(ada)] == [False, True, False]


def test_a_case_that_was_locked_meanwhile_gives_back_the_reader_s_own_strokes_only(workspace, case):
    before = painted(started(workspace), "Ada", case, 10)
    assert any(item.score for item in before.draft.items)
    workspace.database.run("UPDATE cases SET split = 'test'")
    view, _ = started(workspace).open("Ada", case)
    assert view.draft.items == (Item(stroke_shape([10, 5], 3, 0, view.scan)),)


def test_an_answer_reaches_its_own_outline_after_the_list_has_changed(workspace, case):
    view = painted(started(workspace), "Ada", case, 10)
    dot = stroke_shape([10, 5], 3, 0, view.scan)
    draft = view.draft.answered(view.draft.index_of(Item(dot).key), "rejected")
    draft = draft.painted(stroke_shape([50, 5], 3, 0, view.scan))
    assert draft.items[draft.index_of(Item(dot).key)] == Item(dot, "rejected")
    with pytest.raises(InputError, match="just changed"):
        view.draft.erased(dot).index_of(Item(dot).key)
