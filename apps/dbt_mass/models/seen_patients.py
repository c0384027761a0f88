"""What a card remembers of its patients, in a way that tells nothing to someone who can only guess.

A file's checksum and a workspace's pseudonym cannot be guessed, and a public data set's id is no secret. For those a
hash will do, which works on any computer. The hash of any other id is sealed with a key that is not on the card.
"""

import functools
import hashlib
import hmac
import logging
import re
import secrets
from collections.abc import Iterable, Iterator
from collections.abc import Set as AbstractSet
from pathlib import Path
from typing import Annotated, Self

import msgspec

from dbt_mass.models.sealing_keys import find_key, key_file, new_key

CHECKSUM = r"[0-9a-f]{64}|[0-9a-f]{12}(-[0-9a-f]{12})?"  # of a file, or shortened to a workspace's case id
PSEUDONYM = r"p-[0-9a-f]{16}"
PUBLIC_ID = r"ddsm/(p_\d{5}|[a-d]_\d{4})|cairo/p\d{1,3}|duke/dbt-p\d{5}|mias/mias-\d{3}"  # cairo is CDD-CESM
NEEDS_NO_SEAL = re.compile("|".join((CHECKSUM, PSEUDONYM, PUBLIC_ID)))
SITE_OF_PSEUDONYM = re.compile(rf".*/(?={PSEUDONYM}$)")

KeyName = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}$")]

log = logging.getLogger(__name__)


class SeenPatients(msgspec.Struct, frozen=True):
    """The patients and files that trained or tuned a model or its ancestors.

    Those in `validation_only` never changed a weight, so they can still judge a descendant.
    `sealed_by` names the keys that were used. It is None on cards before format 4, which sealed nothing.
    """

    salt: str = msgspec.field(default_factory=lambda: secrets.token_hex(16))
    hashes: frozenset[str] = frozenset()
    validation_only: frozenset[str] = frozenset()
    sealed_by: frozenset[KeyName] | None = None

    def including(self, training: Iterable[Iterable[str]], validation: Iterable[Iterable[str]] = ()) -> Self:
        trained, tuned = ({_bare(name) for names in cases for name in names} for cases in (training, validation))
        guessable = {self._hash(name) for name in trained | tuned if not NEEDS_NO_SEAL.fullmatch(name)}
        hashes, only_tuned = (frozenset(map(self._hash, names)) for names in (trained | tuned, tuned - trained))
        old, new = self.sealed(), SeenPatients(self.salt, hashes, only_tuned)._sealing(guessable)
        every = old.hashes | new.hashes
        return msgspec.structs.replace(
            self,
            hashes=every,
            validation_only=every - (old.hashes - old.validation_only) - (new.hashes - new.validation_only),
            sealed_by=frozenset([*(old.sealed_by or ()), *(new.sealed_by or ())]),
        )

    def sealed(self) -> Self:
        """Any hash of an older card may be a guessable id's, unless a shipped model has it too."""
        return self._sealing(self.hashes - _shipped_hashes()) if self.sealed_by is None else self

    def trained_on(self, identities: Iterable[str]) -> bool:
        return any(entry in self.hashes and entry not in self.validation_only for entry in self._entries(identities))

    def knows(self, identities: Iterable[str]) -> bool:
        return not self.hashes.isdisjoint(self._entries(identities))

    def _entries(self, identities: Iterable[str]) -> Iterator[str]:
        """Every form in which a card may hold them."""
        keys = {name: find_key(name) for name in self.sealed_by or ()}
        for identity in identities:
            for digest in {self._hash(identity), self._hash(_bare(identity))}:
                yield digest
                yield from (_seal(key, digest) for key in keys.values() if key)
            if not NEEDS_NO_SEAL.fullmatch(_bare(identity)):
                _say_missing(frozenset(name for name, key in keys.items() if not key))

    def _sealing(self, hashes: AbstractSet[str]) -> Self:
        if not hashes:
            return msgspec.structs.replace(self, sealed_by=frozenset())
        name, key = new_key()
        every, only_tuned = (
            frozenset(_seal(key, digest) if digest in hashes else digest for digest in part)
            for part in (self.hashes, self.validation_only)
        )
        return msgspec.structs.replace(self, hashes=every, validation_only=only_tuned, sealed_by=frozenset([name]))

    def _hash(self, identity: str) -> str:
        return hashlib.sha256(f"{self.salt}{identity}".encode()).hexdigest()[:16]


def _bare(identity: str) -> str:
    """A pseudonym needs no site beside it, and the site may be a folder's name."""
    return SITE_OF_PSEUDONYM.sub("", identity)


def _seal(key: bytes, digest: str) -> str:
    return hmac.digest(key, digest.encode(), "sha256").hex()[:16]


@functools.cache
def _shipped_hashes() -> frozenset[str]:
    cards = (msgspec.json.decode(file.read_bytes()) for file in Path(__file__).parent.glob("weights/*/card.json"))
    return frozenset(digest for card in cards for digest in card["patients"]["hashes"])


@functools.cache  # Once, and not for each scan
def _say_missing(names: frozenset[str]) -> None:
    for name in sorted(names):
        log.warning(
            f"This model was trained under another account, so its patients are not known by their ids here. "
            f"If they may be among yours, copy that account's key to {key_file(name)}"
        )
