"""Tells whether a message asks for a total. The embedder is multilingual, so English examples serve any language."""

from memory.protocols import Embedder, Matrix
from memory.text.questions import has_question_mark

LONGEST_QUESTION = 300  # characters
# By how much a message must be nearer to a question on totals than to any other example. With the default embedder
# these took 57 of 60 model-written questions on figures, and 4 of 428 everyday messages.
MARGIN_OF_A_QUESTION = -0.1
MARGIN_OF_A_STATEMENT = 0.2
ABOUT_TOTALS = (
    *("How much did I spend this month?", "How much have I spent on food?", "How much on taxis?"),
    *(
        "What did I pay for it in total?",
        "Add up my expenses.",
        "Show my spending by month.",
        "What is my total so far?",
    ),
    *("How many times did I go to the gym?", "How often did I do that last week?", "How far did I run this year?"),
    *("How much does he still owe me?", "What was my average weight?", "What was my latest blood pressure?"),
    *("Did I spend more than last month?", "What was my biggest expense?", "How much did I earn?"),
    *("How many hours did I work in March?", "How many have I had this week?", "Chart my weight this year."),
)
OTHER_MESSAGES = (
    *("Hello!", "Thanks a lot.", "OK.", "Tell me a joke.", "What time is it?", "Can you help me?", "I had a long day."),
    *("Taxi 12 euros.", "I spent 30 on groceries today.", "I paid the rent.", "I ran 5 km.", "I weigh 70 kg."),
    *(
        "I lent him 200.",
        "He paid me back.",
        "My blood pressure is 120/80.",
        "I went to the gym.",
        "That was 40, not 14.",
    ),
    *("My budget is 900 a month.", "I got a raise.", "Add this to my spending.", "Put milk on the shopping list."),
    *("Remind me tomorrow at 9.", "What is on my list?", "What do you know about me?", "What did I say about her?"),
    *("How much does a ticket cost?", "How many people live in France?", "How do I save money?", "What is 15% of 80?"),
    *("What should I cook tonight?", "How can I lose weight?", "Write an email for me.", "When is my appointment?"),
    *("I work as a nurse.", "My cat is ill.", "We are moving next month.", "Explain how it works.", "Where do I live?"),
)

_examples: dict[str, Matrix] = {}  # by embedder


async def asks_for_total(text: str, embedder: Embedder) -> bool:
    """Guess generously: a wrong yes only brings a consolidation forward."""
    if not text.strip() or len(text) > LONGEST_QUESTION:
        return False
    if embedder.name not in _examples:
        _examples[embedder.name] = await embedder.embed_passages([*ABOUT_TOTALS, *OTHER_MESSAGES])
    likeness = _examples[embedder.name] @ await embedder.embed_query(text.strip())
    margin = MARGIN_OF_A_QUESTION if has_question_mark(text) else MARGIN_OF_A_STATEMENT
    return bool(likeness[: len(ABOUT_TOTALS)].max() > likeness[len(ABOUT_TOTALS) :].max() + margin)
