"""Chooses the Babel locale by which a person writes numbers, dates and weeks."""

from datetime import date, timedelta, tzinfo
from functools import lru_cache

from babel import Locale, localedata
from babel.core import get_global, parse_locale
from babel.numbers import get_territory_currencies
from dateutil.relativedelta import relativedelta

WORLD_ENGLISH = Locale("en", "001")  # the day comes before the month, and the week starts on Monday
PERIODS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}


@lru_cache(256)
def find_locale(tag: str, territory: str | None = None) -> Locale:
    """Return the locale of a language tag, such as `pt-br`, for a person who lives in `territory`.

    Where Babel does not know the language there, the territory's own locale is used: its banks and shops write so.
    """
    try:
        language, tag_territory, *_ = parse_locale(tag.replace("-", "_"))
    except ValueError:
        language, tag_territory = "en", None
    if territory := territory or tag_territory:
        for spoken in (language, _likely(f"und_{territory}")[0], "en"):
            script = _likely(f"{spoken}_{territory}", spoken)[1]
            for name in (f"{spoken}_{territory}", f"{spoken}_{script}_{territory}"):
                if localedata.exists(name):
                    return Locale.parse(name)
    return Locale(language) if language != "en" and localedata.exists(language) else WORLD_ENGLISH


def territory_of(zone: tzinfo | str | None) -> str | None:
    """Return the code of a time zone's country. UTC and bare offsets have none."""
    name = get_global("zone_aliases").get(str(zone), str(zone))
    territory: str | None = get_global("zone_territories").get(name)
    return territory if territory and territory.isalpha() else None


def local_currency(locale: Locale) -> str | None:
    """Return the ISO code of the money that is used in the locale's territory, if it names one."""
    return next(iter(get_territory_currencies(locale.territory or "")), None)


def likely_territory(locale: Locale) -> str | None:
    """Return the country in which the locale's language is spoken most."""
    return _likely(locale.language)[2]


def week_start(day: date, locale: Locale) -> date:
    """Return the first day of the week in which `day` lies."""
    return day - timedelta((day.weekday() - locale.first_week_day) % 7)


def _likely(*names: str) -> tuple[str, str | None, str | None]:
    """Return the language, script and territory that CLDR expects of the first name that it knows."""
    likely = get_global("likely_subtags")
    language, territory, script, *_ = parse_locale(next((likely[name] for name in names if name in likely), "en"))
    return language, script, territory
