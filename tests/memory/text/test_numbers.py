from datetime import UTC, date
from zoneinfo import ZoneInfo

import pytest
from babel import Locale

from memory import Preferences, find_decimal_mark, numbers_in, read_amount, week_start
from memory.text.units import canonical_unit

US, GERMANY = Locale("en", "US"), Locale("de", "DE")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1.200,50", "1200.5"),
        ("1,200.50", "1200.5"),
        ("1\u00a0200,50 руб.", "1200.5 RUB"),
        ("CHF 1’200.50", "1200.5 CHF"),
        ("1,20,000", "120000"),
        ("1.200.000", "1200000"),
        ("0,125", "0.125"),
        ("€15", "15 EUR"),
        ("15.", "15"),
        ("15,- €", "15 EUR"),
        (".5", "0.5"),
        ("−5", "-5"),
        ("($61.20)", "-61.2 USD"),
        ("$-61.20", "-61.2 USD"),
        ("61.20-", "-61.2"),
        ("R$ 12,50", "12.5 BRL"),
        ("1.2E3", "1200"),
        ("5 kilometers", "5 km"),
        ("١٢٫٥", "12.5"),
        ("12%", "12 %"),
    ],
)
@pytest.mark.parametrize("locale", [US, GERMANY], ids=str)
def test_a_spelling_with_one_meaning_is_read_so_everywhere(written, meant, locale):
    assert str(read_amount(written, locale)) == meant


@pytest.mark.parametrize(
    "written", ["", "room 12", "2024-03-05", "03.04.2024", "128/84", "1,2,3", "40, not 14", "9:30"]
)
def test_what_is_no_amount_is_not_read_as_one(written):
    assert read_amount(written, US) is None


def test_one_mark_before_three_digits_goes_by_the_locale():
    assert [str(read_amount("1.200", locale)) for locale in (US, GERMANY)] == ["1.2", "1200"]


@pytest.mark.parametrize(
    ("cells", "mark"), [(["1.200", "3,5"], ","), (["1,200", "1,200,000"], "."), (["1.200", "7"], None)]
)
def test_a_column_shows_its_decimal_mark(cells, mark):
    assert find_decimal_mark(cells) == mark


def test_numbers_are_found_in_running_text():
    assert [str(each.value) for each in numbers_in("40, not 14; then 1 200,50.", US)] == ["40", "14", "1200.50"]


@pytest.mark.parametrize(
    ("unit", "locale", "canonical"),
    [
        ("euros", "en_001", "EUR"),
        ("eur", "en_001", "EUR"),
        ("евро", "de_DE", "EUR"),
        ("₽", "en_US", "RUB"),
        ("рублей", "ru", "RUB"),
        ("грн", "uk_UA", "UAH"),
        ("zł", "pl", "PLN"),
        ("$", "en_001", "USD"),
        ("$", "en_CA", "CAD"),
        ("$", "es_MX", "MXN"),
        ("dollars", "en_AU", "AUD"),
        ("pounds", "en_GB", "GBP"),
        ("lbs", "en_US", "lb"),
        ("км", "ru", "km"),
        ("cup", "en_US", "cup"),
        ("раз", "ru", "раз"),
        (".", "en_US", None),
    ],
)
def test_a_unit_has_one_spelling(unit, locale, canonical):
    assert canonical_unit(unit, Locale.parse(locale)) == canonical


def test_the_pounds_of_a_reading_are_a_weight():
    assert canonical_unit("pounds", US, reading=True) == "lb"


@pytest.mark.parametrize(
    ("preferences", "locale"),
    [
        ({}, "en_001"),
        ({"language_tag": "pt-br"}, "pt_BR"),
        ({"language_tag": "ru"}, "ru"),
        ({"language_tag": "nonsense!"}, "en_001"),
        ({"timezone": "America/New_York"}, "en_US"),
        ({"timezone": "Europe/Kyiv", "language": "uk"}, "uk_UA"),
        ({"timezone": "Europe/Berlin", "language_tag": "ru"}, "de_DE"),
        ({"timezone": "Asia/Taipei", "language_tag": "zh-hant"}, "zh_Hant_TW"),
        ({"timezone": "Europe/Berlin", "region": "GB"}, "en_GB"),
    ],
)
def test_the_locale_follows_the_language_and_the_country(preferences, locale):
    assert str(Preferences(**preferences).locale(UTC)) == locale


def test_an_american_week_starts_on_sunday():
    assert week_start(date(2024, 5, 8), Preferences().locale(ZoneInfo("America/Chicago"))) == date(2024, 5, 5)
