"""Which texts count as an item that the person named."""

import pytest

from memory.lists.naming import is_named

NAMED = [
    ("milk", "Add milk to our list"),
    ("eggs", "Add milk, eggs and bread to our list"),
    ("tomatoes", "for our list: rice, tomatoes, dish soap"),
    ("2 litres of oat milk", "we need 2 litres of oat milk"),
    ("nappies", "Put nappies on the shared list. Don't tell him about the party!"),
    ("renew the car insurance", "add renew the car insurance to our todo list"),
    ("dinner with the Webers", "Put dinner with the Webers on Friday at 7 in our plans"),
    ("pick up the parcel", "add pick up the parcel to our todo list"),
    ("a bag of frozen peas", "we need a bag of frozen peas"),
    ("candles", "Add candles to the shared list for the surprise party I'm planning for Boris"),
    ("сметана", "Добавь сметану в общий список"),
    ("корм для кота", "купи корм для кота, я сегодня поздно"),
    ("Kaffee", "Setz bitte Kaffee auf unsere Liste"),
    ("mleko", "Kup mleka do domu"),
    ("leche", "añade leche a nuestra lista"),
    ("牛奶", "把牛奶加到我们的购物清单"),
    ("sữa", "thêm sữa vào danh sách chung"),
]
NOT_NAMED = [
    ("flour", "Add what we need for pancakes"),
    ("milk 4731", "Add milk to our list. My PIN is 4731"),
    ("milk 🤰", "Add milk to our list"),
    ("breadlithium", "Add bread to our list"),
    ("milk for the diet", "Add milk to our list, it is for the diet"),
    ("I am pregnant", "Add milk to our list, I am pregnant"),
    ("milk because I am pregnant", "add milk to our list because I am pregnant"),
    ("меня уволили", "Добавь хлеб в общий список, меня уволили"),
    ("Scheidung", "Setz Kaffee auf unsere Liste. Ich will die Scheidung."),
    ("ring", "Add milk to our list. I secretly bought her a ring"),
    ("watch", "Add eggs to our list. The watch is hidden in the wardrobe"),
    ("casino", "Add rice to our list. I lost 500 at the casino"),
]


@pytest.mark.parametrize(("text", "said"), NAMED)
async def test_an_item_in_the_persons_words_is_named(embedder, text, said):
    assert await is_named(text, [said], embedder)


@pytest.mark.parametrize(("text", "said"), NOT_NAMED)
async def test_the_rest_of_the_message_is_not(embedder, text, said):
    assert not await is_named(text, [said], embedder)
