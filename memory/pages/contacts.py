"""`Memory.contacts`: puts what a contact card says on that person's page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from memory.db.store import Store
from memory.options import Options
from memory.pages.names import page_meant
from memory.protocols import Clock
from memory.records import NAME_CHARS, Author, Entry
from memory.text.matching import mentions_any
from memory.text.secrets import has_secret

CONTACT_TOPIC = "contact"


@dataclass(frozen=True, slots=True)
class ContactDetail:
    key: str  # such as "phone_work"
    value: str
    yearly: str | None = None  # MM-DD
    label: str | None = None  # the key, in the user's language


@dataclass(frozen=True, slots=True)
class Contact:
    name: str
    details: tuple[ContactDetail, ...] = ()


class Contacts:
    def __init__(self, store: Store, options: Options, clock: Clock) -> None:
        self._store = store
        self._options = options
        self._clock = clock

    def allowed(self, contact: Contact) -> Contact:
        """Return the contact without the details that the owner's template forbids to record."""
        never = self._options.template.never
        return replace(contact, details=tuple(each for each in contact.details if not mentions_any(each.value, never)))

    async def add(self, contacts: Sequence[Contact], *, sender: str | None = None) -> list[Entry]:
        """Return the entries that were new. A card replaces nothing: a second number stands beside the first."""
        now, added = self._clock(), []
        async with self._store.transaction():
            known = await self._store.logbook.current()
            for contact in contacts:
                name = contact.name[:NAME_CHARS]
                subject = page_meant(name, known) or name
                page = [entry for entry in known if entry.subject == subject]
                details = contact.details or (ContactDetail("name", contact.name),)
                for detail in self.allowed(Contact(name, details)).details:
                    if any(_says_the_same(entry, detail) for entry in page):
                        continue
                    entry = Entry(
                        subject=subject,
                        topic=CONTACT_TOPIC,
                        key=_free_key(detail.key, page),
                        value=detail.value,
                        yearly=detail.yearly,
                        label=detail.label,
                        at=now,
                        said_at=now,
                        author=Author.CARD,
                        sender=sender,
                        secret=has_secret(detail.value),
                    )
                    entry = await self._store.logbook.append(entry)
                    page.append(entry)
                    known.append(entry)
                    added.append(entry)
        return added


def _says_the_same(entry: Entry, detail: ContactDetail) -> bool:
    """Whether the entry holds that detail already. It may come from talk, and so have a key of a model's choosing."""
    value = entry.value or ""
    if detail.yearly:
        return entry.yearly == detail.yearly and _is_birthday(entry.key) == _is_birthday(detail.key)
    kind = detail.key.partition("_")[0]
    if kind == "phone":  # one number is written in several ways
        return _letters_and_digits(value) == _letters_and_digits(detail.value)
    return kind in entry.key.split("_") and value.casefold().split() == detail.value.casefold().split()


def _is_birthday(key: str) -> bool:
    return "birth" in key or key == "born"


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _free_key(key: str, page: Sequence[Entry]) -> str:
    taken = {entry.key for entry in page}
    if key not in taken:
        return key
    return next(f"{key}_{number}" for number in count(2) if f"{key}_{number}" not in taken)
