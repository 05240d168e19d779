"""Events' tags as a person reads them."""

from bot.locales import N_, _

# Tags are English. These common ones are shown in the person's language, and any other as it is.
_TAG_LABELS = (
    *(N_("Expense"), N_("Income"), N_("Food"), N_("Groceries"), N_("Restaurant"), N_("Coffee"), N_("Transport")),
    *(N_("Taxi"), N_("Fuel"), N_("Travel"), N_("Rent"), N_("Utilities"), N_("Home"), N_("Health"), N_("Clothes")),
    *(N_("Shopping"), N_("Entertainment"), N_("Gift"), N_("Workout"), N_("Running"), N_("Weight"), N_("Sleep")),
    *(N_("Blood pressure"), N_("Lent"), N_("Borrowed"), N_("Loan")),
)


def tag_label(tag: str) -> str:
    label = tag.replace("_", " ").capitalize()
    return _(label) if label in _TAG_LABELS else label
