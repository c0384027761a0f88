import hashlib
import json
import shutil
import stat
import sys

import msgspec
import pytest

from dbt_mass import InputError
from dbt_mass.models.card import SeenPatients, read_card
from dbt_mass.models.model import SHIPPED
from simulated_files import write_dataset

FILE, TUNING_FILE = (hashlib.sha256(content).hexdigest() for content in (b"one", b"two"))
RECORD_NUMBERS = [f"north/{number}" for number in range(1000, 1100)]
TRAINED, TUNED = RECORD_NUMBERS[7], RECORD_NUMBERS[50]


@pytest.fixture(autouse=True)
def account(tmp_path, monkeypatch):
    """Switches to the account of that name, and returns its folder of keys."""

    def switch(name):
        monkeypatch.setenv("DBT_MASS_KEYS", str(tmp_path / name))
        return tmp_path / name

    switch("ours")
    return switch


def plain_hash(salt, identity):
    return hashlib.sha256(f"{salt}{identity}".encode()).hexdigest()[:16]


def guessed(folder):
    """The record numbers that the card alone confirms."""
    text = (folder / "card.json").read_text()
    salt = json.loads(text)["patients"]["salt"]
    return [number for number in RECORD_NUMBERS if plain_hash(salt, number) in text]


def saved(patients, folder):
    folder.mkdir()
    msgspec.structs.replace(read_card(SHIPPED / "mass-default"), patients=patients).save(folder)
    return read_card(folder).patients


def answers(patients, *identities):
    return [(patients.trained_on([identity]), patients.knows([identity])) for identity in identities]


def test_ids_are_known_only_with_the_key_and_files_anywhere(account, tmp_path, caplog):
    patients = saved(SeenPatients().including([[FILE, TRAINED]], [[TUNING_FILE, TUNED]]), tmp_path / "model")
    assert answers(patients, TRAINED, TUNED, "north/1") == [(True, True), (False, True), (False, False)]
    assert (guessed(tmp_path / "model"), caplog.text) == ([], "")
    (key,) = account("ours").iterdir()
    assert sys.platform == "win32" or stat.S_IMODE(key.stat().st_mode) == 0o600

    theirs = account("theirs")
    assert (answers(patients, FILE, TUNING_FILE), caplog.text) == ([(True, True), (False, True)], "")
    assert not any(patients.knows([number]) for number in RECORD_NUMBERS)
    assert caplog.text.count(key.name) == 1
    shutil.copytree(key.parent, theirs)
    assert [number for number in RECORD_NUMBERS if patients.knows([number])] == [TRAINED, TUNED]


def test_a_model_that_returns_from_another_hospital_still_knows_our_patients(account, tmp_path):
    first = SeenPatients().including([[TRAINED]], [[TUNED]])
    account("theirs")
    second = saved(first.including([["south/1"]]), tmp_path / "model")
    assert answers(second, "south/1", TRAINED) == [(True, True), (False, False)]
    account("ours")
    assert answers(second, TRAINED, TUNED, "south/1") == [(True, True), (False, True), (False, False)]


@pytest.mark.parametrize("identity", [FILE, TRAINED])
def test_one_who_has_trained_any_ancestor_never_validates_again(identity):
    tuned = SeenPatients().including([], [[identity]])
    trained = tuned.including([[identity]])
    lineage = (tuned, tuned.including([], [[identity]]), trained, trained.including([], [[identity]]))
    assert [patients.trained_on([identity]) for patients in lineage] == [False, False, True, True]


@pytest.mark.parametrize(
    ("identity", "is_sealed"),
    [
        *((public, False) for public in ("ddsm/p_00001", "cairo/p12", "duke/dbt-p00013", "north/p-0123456789abcdef")),
        *((own, True) for own in ("cairo/p1234567", "duke/1234567", "/123456789012", "north/p12")),
    ],
)
def test_only_public_ids_and_pseudonyms_go_without_a_key(account, identity, is_sealed):
    patients = SeenPatients().including([[identity]])
    assert account("ours").exists() == is_sealed
    account("theirs")
    assert patients.trained_on([identity]) != is_sealed


def test_shipped_models_need_no_key():
    cards = [read_card(folder) for folder in SHIPPED.iterdir()]
    assert cards
    assert not any(card.patients.sealed().sealed_by for card in cards)


def test_an_older_card_opens_and_is_sealed_when_it_is_shared_or_continued(cli, account, tmp_path):
    older = shutil.copytree(SHIPPED / "mass-default", tmp_path / "older")
    card = json.loads((older / "card.json").read_text())
    salt, public = card["patients"]["salt"], card["patients"]["hashes"]
    in_workspace = "north/p-0123456789abcdef"
    own = [plain_hash(salt, identity) for identity in (TUNED, TRAINED, in_workspace)]
    card |= {"format": 3, "patients": {"salt": salt, "hashes": public + own, "validation_only": own[:1]}}
    (older / "card.json").write_text(json.dumps(card))
    assert guessed(older) == [TRAINED, TUNED]

    assert cli("models", "export", older, "--out", tmp_path / "shared").exit_code == 0
    saved(read_card(older).patients.including([[FILE]]), tmp_path / "continued")
    for name in ("older", "shared", "continued"):
        patients = read_card(tmp_path / name).patients
        assert answers(patients, TRAINED, in_workspace, TUNED) == [(True, True), (True, True), (False, True)]
        assert patients.hashes >= set(public)
    assert (guessed(tmp_path / "shared"), guessed(tmp_path / "continued")) == ([], [])
    assert read_card(tmp_path / "shared").format == 4


def test_a_key_that_cannot_be_kept_is_an_error(account):
    account("a file").touch()
    with pytest.raises(InputError, match="set DBT_MASS_KEYS"):
        SeenPatients().including([[TRAINED]])


def test_evaluate_refuses_a_new_scan_of_a_trained_patient(cli, tiny_recipe, tmp_path):
    rows = [{"seed": n, "site": "north", "patient": str(1000 + n)} for n in range(3)]
    first, later = (
        write_dataset(tmp_path / name, own) for name, own in (("first", rows), ("later", [rows[0] | {"seed": 9}]))
    )
    assert cli("train", first, "--recipe", tiny_recipe, "--out", tmp_path / "model").exit_code == 0
    assert guessed(tmp_path / "model") == []
    assert "inflated" in cli("evaluate", later, "--model", tmp_path / "model", "--out", tmp_path / "report").stderr
