"""Which one library call reads most files rightly: `python -m benchmarks.text_encodings`.

The texts are model-written. Each is saved in the encodings that programs in its country use.
To compare all the libraries: `pip install chardet charset-normalizer chardetng-py`.
"""

import random
from collections import Counter
from contextlib import suppress

from memory.text.decoding import decode

UNICODE = ("utf-8", "utf-8-sig", "utf-16")
# The older encodings; a statement's header; shops; people; a letter.
LANGUAGES = {
    "ru": (
        "cp1251 koi8-r cp866",
        "Дата;Описание;Сумма",
        "Пятёрочка,Магнит,Аптека Ригла,Яндекс Такси,Перекрёсток,Вкусвилл,Кофейня Зерно,Лента,Детский мир",
        "Иванов Сергей,Мария Кузнецова,Ольга Петровна,Дмитрий Соколов",
        "Купить молоко и хлеб. Арендатор платит до пятого числа каждого месяца. Залог возвращается после осмотра "
        "квартиры. Позвоните мне, пожалуйста, если счётчик снова сломается.",
    ),
    "uk": (
        "cp1251",
        "Дата;Опис операції;Сума",
        "Сільпо,Нова пошта,Аптека Подорожник,Київстар,Епіцентр,Укрзалізниця,Львівські круасани",
        "Олена Шевченко,Андрій Ковальчук,Ірина Мельник,Євген Бондар",
        "Купити молоко і хліб. Орендар сплачує до п'ятого числа кожного місяця. Заставу повертають після огляду "
        "квартири. Зателефонуйте мені, якщо лічильник знову зламається.",
    ),
    "pl": (
        "cp1250 iso8859-2",
        "Data;Tytuł;Kwota",
        "Żabka,Biedronka Łódź,Apteka Słoneczna,Orlen,Piekarnia Głowacki,Opłata za prąd,Księgarnia Świat",
        "Łukasz Wiśniewski,Małgorzata Dąbrowska,Paweł Zając,Anna Woźniak",
        "Kupić mleko i masło. Najemca płaci do piątego dnia każdego miesiąca. Kaucję zwraca się po obejrzeniu "
        "mieszkania. Proszę zadzwonić, jeśli licznik znów się zepsuje.",
    ),
    "cs": (
        "cp1250",
        "Datum;Popis;Částka",
        "Lékárna Benu,Albert,České dráhy,Pekařství Novák,Řeznictví,Čerpací stanice,Rohlík",
        "Jiří Dvořák,Kateřina Černá,Tomáš Procházka,Věra Šťastná",
        "Koupit mléko a chléb. Nájemce platí do pátého dne každého měsíce. Kauce se vrací po prohlídce bytu. "
        "Zavolejte mi, když se měřič znovu rozbije.",
    ),
    "de": (
        "cp1252",
        "Buchungstag;Empfänger;Betrag €",
        "Bäckerei Müller,Rewe,Aldi Süd,Stadtwerke Köln,Getränkemarkt,Deutsche Bahn,Apotheke am Markt",
        "Jürgen Weiß,Anna Schröder,Peter Schmidt,Käthe Braun",
        "Käse und Brötchen kaufen. Die Miete von 900 € ist bis zum fünften fällig. Die Kaution wird nach der "
        "Übergabe zurückgezahlt. Rufen Sie an, wenn der Zähler wieder ausfällt.",
    ),
    "fr": (
        "cp1252",
        "Date;Libellé;Débit",
        "Intermarché,Boulangerie Hélène,Pharmacie,Café de la Gare,Prélèvement EDF,Monoprix,Crêperie",
        "François Lefèvre,Chloé Martin,Jérôme Petit,Anaïs Dubois",
        "Acheter du café et des œufs. Le loyer est dû avant le cinq du mois. Le dépôt est rendu après l’état des "
        "lieux. Appelez-moi si le compteur tombe à nouveau en panne.",
    ),
    "pt": (
        "cp1252",
        "Data;Descrição;Valor",
        "Pão de Açúcar,Farmácia São João,Continente,Padaria Estrela,Transferência,Posto Galp",
        "João Gonçalves,Inês Araújo,António Simões,Ana Costa",
        "Comprar pão e feijão. A renda é paga até ao dia cinco de cada mês. A caução é devolvida após a vistoria. "
        "Ligue-me se o contador não funcionar amanhã.",
    ),
    "es": (
        "cp1252",
        "Fecha;Descripción;Importe",
        "Mercadona,Panadería Muñoz,El Corte Inglés,Farmacia,Nómina,Cafetería Sol,Renfe",
        "José Núñez,María García,Iñaki López,Carmen Ruiz",
        "Comprar azúcar y piña. El alquiler se paga antes del día cinco. La fianza se devolverá tras la revisión. "
        "¿Podría llamarme mañana si el contador falla?",
    ),
    "en": (
        "cp1252",
        "Date,Description,Amount (£)",
        "Tesco,Sainsbury’s,Caffè Nero,Boots,Council tax,Amazon,Shell",
        "Zoë Smith,John O’Brien,Renée Clark,Tom Baker",
        "Don’t forget the milk. The rent is £900 – due by the fifth. The “deposit” comes back after the "
        "inspection. Call me if the meter breaks again.",
    ),
    "tr": (
        "cp1254",
        "Tarih;Açıklama;Tutar",
        "Şok Market,Migros,Güneş Eczanesi,Doğalgaz faturası,Simit Sarayı,İstanbulkart",
        "Ayşe Yılmaz,Mehmet Öztürk,Çağla Şahin,İbrahim Doğan",
        "Süt ve yoğurt al. Kiracı her ayın beşine kadar öder. Depozito daire görüldükten sonra geri verilir. "
        "Sayaç yine bozulursa lütfen beni arayın.",
    ),
    "el": (
        "cp1253",
        "Ημερομηνία;Περιγραφή;Ποσό",
        "Σκλαβενίτης,Φαρμακείο,Φούρνος Βενέτη,Μασούτης,Καφετέρια,Ενοίκιο",
        "Γιώργος Παπαδόπουλος,Μαρία Νικολάου,Ελένη Γεωργίου",
        "Να πάρω γάλα και ψωμί. Το ενοίκιο πληρώνεται έως τις πέντε του μήνα. Η εγγύηση επιστρέφεται μετά τον "
        "έλεγχο. Τηλεφωνήστε μου αν χαλάσει ο μετρητής.",
    ),
    "he": (
        "cp1255",
        "תאריך,תיאור,סכום",
        "שופרסל,רמי לוי,סופר פארם,חברת החשמל,בית קפה,רכבת ישראל",
        "דוד כהן,שרה לוי,משה מזרחי",
        "לקנות חלב ולחם. השוכר משלם עד החמישי בכל חודש. הפיקדון יוחזר לאחר בדיקת הדירה. התקשרו אם המונה יתקלקל.",
    ),
    "ar": (
        "cp1256",
        "التاريخ,الوصف,المبلغ",
        "صيدلية النهدي,كارفور,فاتورة الكهرباء,مطعم البيك,مكتبة جرير",
        "محمد أحمد,فاطمة علي,خالد حسن",
        "شراء الحليب والخبز. يدفع المستأجر قبل اليوم الخامس من كل شهر. يعاد التأمين بعد فحص الشقة. اتصل بي غدا.",
    ),
    "zh": (
        "gbk",
        "日期,摘要,金额",
        "永辉超市,美团外卖,滴滴出行,国家电网,星巴克,大药房",
        "王伟,李娜,张敏,刘洋",
        "记得买牛奶和面包. 租客每月五号之前支付房租. 押金在检查房屋之后退还. 如果电表又坏了请给我打电话.",
    ),
    "ja": (
        "cp932",
        "日付,内容,金額",
        "セブンイレブン,東京電力,イオン,マツモトキヨシ,家賃,ローソン",
        "佐藤 健,鈴木 花子,高橋 一郎",
        "牛乳とパンを買う. 家賃は毎月五日までに支払います. 敷金は点検の後に返します. 故障したら電話してください.",
    ),
    "ko": (
        "cp949",
        "날짜,내용,금액",
        "이마트,스타벅스,한국전력,온누리약국,파리바게뜨",
        "김민준,이서연,박지훈",
        "우유와 빵 사기. 월세는 매달 오일까지 냅니다. 보증금은 점검 후에 돌려줍니다. 고장 나면 전화해 주세요.",
    ),
    "vi": (
        "",
        "Ngày,Nội dung,Số tiền",
        "Bách Hóa Xanh,Nhà thuốc Long Châu,Tiền điện,Phở Hòa",
        "Nguyễn Văn An,Trần Thị Bình",
        "Mua sữa và bánh mì. Tiền thuê trả trước ngày năm. Tiền cọc được trả lại sau khi kiểm tra. Hãy gọi cho tôi.",
    ),
}


def texts(header, shops, people, letter, chance):
    """Each with its kind."""
    shops, people, separator = shops.split(","), people.split(","), ";" if ";" in header else ","
    yield "one line", letter.partition(". ")[0]
    yield "prose", letter
    yield "prose", "\r\n".join(chance.choices(letter.split(". "), k=40))
    yield "table", "\r\n".join(f"{name}{separator}+{chance.randrange(10**10, 10**11)}" for name in people)
    for rows in (3, 20, 200):
        for kind, spelled in (("table", str), ("capitals", str.upper)):
            for top in (header, separator.join(["Date", "Description", "Amount"])):
                lines = (
                    [f"{chance.randint(1, 28):02}.11.2025", spelled(shop), f"-{chance.uniform(1, 5000):.2f}"]
                    for shop in chance.choices(shops, k=rows)
                )
                yield kind, "\r\n".join([top, *map(separator.join, lines)])


def files(seed):
    chance = random.Random(seed)
    for language, (older, *parts) in LANGUAGES.items():
        for kind, text in texts(*parts, chance):
            for encoding in (*UNICODE, *older.split()):
                with suppress(UnicodeEncodeError):
                    yield language, "Unicode" if encoding in UNICODE else kind, encoding, text, text.encode(encoding)


def calls():
    found = {"cchardet, which we use": decode}

    def add(name, detect):
        found[name] = lambda data: data.decode(detect(data) or "utf-8", "replace")

    with suppress(ImportError):
        import chardet

        add("chardet", lambda data: chardet.detect(data)["encoding"])
        web = chardet.EncodingEra.MODERN_WEB
        add("chardet, web encodings", lambda data: chardet.detect(data, encoding_era=web)["encoding"])
    with suppress(ImportError):
        import charset_normalizer

        add("charset-normalizer", lambda data: charset_normalizer.detect(data)["encoding"])
    with suppress(ImportError):
        import chardetng_py

        add("chardetng", lambda data: chardetng_py.detect(data, allow_utf8=True))
    return found


def main():
    cases = list(files(seed=1))
    totals = Counter(kind for _, kind, *_ in cases)
    print(f"| call | all {len(cases)} |", " | ".join(f"{kind}, {count}" for kind, count in totals.items()), "|")
    for name, read in calls().items():
        right = Counter()
        for _, kind, _, text, data in cases:
            with suppress(LookupError):  # it named an encoding that Python lacks
                right[kind] += read(data).removeprefix("\ufeff") == text
        print(f"| {name} | {right.total()} |", " | ".join(str(right[kind]) for kind in totals), "|")


if __name__ == "__main__":
    main()
