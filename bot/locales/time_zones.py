"""A time zone, from however a person names it."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale
from babel.dates import get_timezone_location

from bot.locales import LANGUAGES

LONGEST_NAME = 80
LARGE_CITY = 100_000
OWN_NAME_WEIGHT = 3  # a city's own name counts for more than a former or a foreign one
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?")

City = dict[str, Any]


def find_zone(text: str, *, in_passing: bool = False) -> str | None:
    """Takes a tz database name, an offset from UTC, or a city in any language, perhaps with its country after a comma.

    Text that came `in_passing` may be no place at all, and some town somewhere is called almost anything.
    This reads a large file, so call it in a thread.
    """
    if len(text) > LONGEST_NAME or not _plain(text):
        return None
    if offset := _OFFSET.fullmatch(re.sub("[−–]", "-", "".join(text.lower().split()).strip(".!"))):
        sign, hours, minutes = offset.groups("0")
        return _with_offset(int(f"{sign}1") * timedelta(hours=int(hours), minutes=int(minutes)))
    zones = {_plain(zone): zone for zone in available_timezones()}
    name, _comma, region = map(_plain, text.partition(","))
    return zones.get(name) or _of_city(name, region, in_passing) or _of_island(name)


def zone_name(zone: tzinfo | str) -> str:
    """As a person would write it: the tz database counts whole hours westward."""
    return re.sub(r"Etc/GMT([+-]\d+)", lambda hours: f"UTC{-int(hours[1]):+d}", str(zone))


def _of_city(name: str, region: str, in_passing: bool) -> str | None:
    def is_called_so(city: City) -> bool:
        others = city["alternatenames"]
        if in_passing:  # without airports' codes, and syllables such as "no"
            others = [each for each in others if len(each.encode()) > 4 and not each.isupper()]
        return f"|{name}|" in _folded("|".join(["", city["name"], *others, ""]))

    def rank(city: City) -> tuple[bool, int]:
        weight = OWN_NAME_WEIGHT if _plain(city["name"]) == name else 1
        return region in _regions(city), weight * city["population"]

    least = LARGE_CITY if in_passing else 0
    found = [city for city in _cities() if city["population"] >= least and name and is_called_so(city)]
    return str(max(found, key=rank)["timezone"]) if found else None


def _regions(city: City) -> set[str]:
    country = city["countrycode"]
    names = [country, *(Locale(code).territories.get(country, country) for code in LANGUAGES)]
    return {_plain(name) for name in (*names, *city["regions"])}


def _of_island(name: str) -> str | None:
    """Or of any other place after which a zone is named, and which has no city of that name."""
    for zone in sorted(available_timezones()):
        if "/" in zone and not zone.startswith("Etc/"):
            translated = (get_timezone_location(zone, locale=code, return_city=True) for code in LANGUAGES)
            if name in map(_plain, (zone.rpartition("/")[2], *translated)):
                return zone
    return None


def _with_offset(offset: timedelta) -> str | None:
    """Only whole hours have zones of their own. Otherwise it is the most populous one, without summer time if any."""
    hours, rest = divmod(offset, timedelta(hours=1))
    if not rest:
        return zone if (zone := f"Etc/GMT{-hours:+d}" if hours else "UTC") in available_timezones() else None
    people, now = Counter[str](), datetime.now(UTC)
    for city in _cities():
        people[city["timezone"]] += city["population"]

    def seasons(zone: str) -> int:
        return sum((now + timedelta(days)).astimezone(ZoneInfo(zone)).utcoffset() == offset for days in (0, 182))

    return max(filter(seasons, sorted(available_timezones())), key=lambda z: (seasons(z), people[z]), default=None)


def _cities() -> Iterator[City]:
    """GeoNames' cities, as `hatch_build.py` writes them. They come one at a time, to take little memory."""
    with (files("mnemogram_cities") / "cities.jsonl.gz").open("rb") as file, gzip.open(file) as lines:
        yield from map(json.loads, lines)


def _plain(name: str) -> str:
    return " ".join(_folded(name).split()).strip("!")


def _folded(names: str) -> str:
    return names.casefold().replace("_", " ").replace("-", " ").replace(".", "").replace("ё", "е")
