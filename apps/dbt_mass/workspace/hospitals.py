"""Hospitals' names. One that only a folder gave may be a patient's, so it never leaves the workspace."""

from dbt_mass.workspace.database import Database
from dbt_mass.workspace.patients import NO_HOSPITAL


def note_stated(database: Database, hospital: str) -> None:
    """A person has called it a hospital: in an option, a table or a form."""
    database.run("INSERT OR REPLACE INTO settings VALUES ('hospital ' || ?, 'stated')", hospital)


def public_name(database: Database, hospital: str) -> str:
    """For exports, reports and logs: the name if a person has stated it, and otherwise a lasting pseudonym."""
    source = database.value("SELECT value FROM settings WHERE name = 'hospital ' || ?", hospital)
    return hospital if source == "stated" or hospital == NO_HOSPITAL else f"h-{database.disguised(hospital)[:8]}"
