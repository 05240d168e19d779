import pytest

from memory.text.secrets import has_secret, redact


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ('client = OpenAI(api_key="{}")', "sk-proj-4fT9aa81Bc77dd02ZZ"),
        ("export GH={}", "ghp_" + "a1B2" * 9),
        ("id {} here", "AKIA" + "ABCD1234" * 2),
        ("the bot has {}", "123456789:" + "AAH-x_9" * 5),
        ("postgres://ana:{}@db/app", "s3cret"),
        ("Authorization: Bearer {}", "abcdef.ghijkl-mnopqr"),
        ("STRIPE_SECRET = '{}'", "abcdefghij"),
        ("My password is {}.", "swordfish"),
        ("the password for the home wifi is {}", "hunter2"),
        ('my passphrase is "{}"', "correct horse battery"),
        ("пароль от вайфая: {}", "мурка"),
        ("мой пароль {}", "qwerty123"),
        ("Moje hasło to {}!", "Zielony42"),
        ("Mein WLAN-Passwort lautet {}", "Sonne#Mond"),
        ("我的密码是{}", "abc12345"),
        ("my PIN is {}", "4821"),
        ("my bank PIN is {}", "482193"),
        ("card {} 12/27", "4111 1111 1111 1111"),
        ("card {}", "4111 1111 1111 1111"),
        ("try {} there", "9f8e7d6c5b4a39281706f5e4d3c2b1a0"),
        ("key:\n{}\nthanks", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_is_replaced_and_the_rest_is_kept(text, secret):
    assert has_secret(text.format(secret))
    assert redact(text.format(secret)) == text.format("[secret]")
    assert not has_secret(text.format("[secret]"))


@pytest.mark.parametrize(
    "text",
    [
        "My PIN hint is blue heron",
        "I forgot my password again",
        "The password is stored in the vault",
        "Downloaded a password manager on 2023-02-12",
        "My parcel is 4003 8812 7745 1203",
        "Tracking 9400 1000 0000 0000 0000 00",
        "IBAN DE89 3704 0044 0532 0130 00",
        "IBAN AT61 4111 1111 1111 1111",
        "IBAN LC55HEMM000100010012001200023015",
        "12 MG Road, Bengaluru, PIN code 560001",
        "The key is under the mat",
        "ticket ZX-48113, phone +7 916 123 45 67",
        "I use sk-learn-and-other-libraries",
        "https://example.org/listing/9f8e7d6c5b4a39281706f5e4d3c2b1a0",
        "max_tokens = 2000",
        "a" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_a_known_secret_is_removed_without_its_label():
    assert redact("They shared hunter2.", known=["hunter2"]) == "They shared [secret]."
