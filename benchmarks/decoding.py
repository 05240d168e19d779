"""Compares the libraries that detect a text's encoding, on model-written bank statements and notes.

    pip install chardet charset-normalizer faust-cchardet && python -m benchmarks.decoding

A file counts if every character is right.
"""

import importlib
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

LIBRARIES = ("cchardet", "chardet", "charset_normalizer")
ROWS = (3, 12, 60, 400)
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


@dataclass(frozen=True)
class Language:
    encodings: str
    header: str
    payees: str
    note: str


LANGUAGES = (
    Language(
        "cp1250 iso8859-2",
        "Data księgowania;Tytuł;Kwota;Saldo",
        "Żabka Łódź|BIEDRONKA 3321|Opłata za kartę|Przelew środków|Czynsz za październik|ORLEN|Księgarnia Świat",
        "Proszę zadzwonić do księgowej w środę. Część rachunków już zapłaciłam, resztę wyślę później.",
    ),
    Language(
        "cp1250",
        "Datum zaúčtování;Název protiúčtu;Částka;Zůstatek",
        "Albert Plzeň|Výběr z bankomatu|Nájemné březen|LIDL|Lékárna U Anděla|Příchozí platba|České dráhy",
        "Ve středu musím zavolat účetní. Část účtů už jsem zaplatila, zbytek pošlu příští týden.",
    ),
    Language(
        "cp1250",
        "Könyvelés dátuma;Közlemény;Összeg;Egyenleg",
        "SPAR Győr|Készpénzfelvétel|Átutalás|Műszaki bolt|TESCO|Gyógyszertár|Fűtés díja",
        "Szerdán fel kell hívnom a könyvelőt. A fűtésszámlát már kifizettem, a többit később küldöm.",
    ),
    Language(
        "cp1252",
        "Buchungstag;Empfänger;Betrag;Währung",
        "Bäckerei Müller|REWE Köln|Überweisung|Miete März|ALDI SUED|Gebühr 5 €|Straßenbahn",
        "Am Mittwoch muss ich die Ärztin anrufen. Die größte Rechnung über 80 € ist schon überwiesen.",
    ),
    Language(
        "cp1252",
        "Date opération;Libellé;Débit;Crédit",
        "Prélèvement EDF|CARREFOUR|Café de la Gare|Virement reçu|Chèque 4411|SNCF|Hôtel Bellevue",
        "Mercredi, je dois appeler le médecin. J'ai déjà réglé la facture d'électricité, ça ira.",
    ),
    Language(
        "cp1252",
        "Fecha;Descripción;Importe;Saldo",
        "MERCADONA|Nómina|Panadería Muñoz|Comisión|Farmacia Ibáñez|RENFE|Teléfono móvil",
        "El miércoles tengo que llamar al médico. ¿Pagaste la factura? Mañana envío lo demás.",
    ),
    Language(
        "cp1252",
        "Date;Description;Amount (£);Balance",
        "TESCO STORES|Cash £20|Council tax|Caffè Nero|TFL TRAVEL|Salary|Sainsbury’s",
        "I must ring the plumber on Wednesday. He’s asking £80, and I have already paid half of it.",
    ),
    Language(
        "cp1251 koi8-r cp866",
        "Дата операции;Описание;Сумма;Остаток",
        "Пятерочка|YANDEX TAXI|Перевод с карты|Аптека|Зарплата|OZON|Оплата связи",
        "В среду надо позвонить бухгалтеру. Часть счетов я уже оплатила, остальное отправлю позже.",
    ),
    Language(
        "cp1251",
        "Дата операції;Опис;Сума;Залишок",
        "Сільпо Київ|UBER|Переказ на картку|Аптека|Комісія|ROZETKA|Поповнення мобільного",
        "У середу треба зателефонувати лікарці. Її рахунок я вже сплатила, решту надішлю пізніше.",
    ),
    Language(
        "cp1254",
        "İşlem tarihi;Açıklama;Tutar;Bakiye",
        "MİGROS|Maaş ödemesi|Doğalgaz faturası|Şok Market|Kira|Eczane Işık|Para çekme",
        "Çarşamba günü muhasebeciyi aramalıyım. Doğalgaz faturasını ödedim, kalanı sonra göndereceğim.",
    ),
    Language(
        "cp1253",
        "Ημερομηνία;Περιγραφή;Ποσό;Υπόλοιπο",
        "Σκλαβενίτης|Μισθοδοσία|Ενοίκιο|LIDL|Φαρμακείο|Ανάληψη μετρητών|COSMOTE",
        "Την Τετάρτη πρέπει να τηλεφωνήσω στον λογιστή. Πλήρωσα ήδη τον λογαριασμό του ρεύματος.",
    ),
    Language(
        "cp932",
        "取引日;摘要;金額;残高",
        "ｾﾌﾞﾝｲﾚﾌﾞﾝ|振込 ﾔﾏﾀﾞ ﾀﾛｳ|給与|㈱髙島屋|電気料金|ATM手数料|イオン①",
        "水曜日に会計士に電話すること。電気料金はもう払いました。残りは来週送ります。",
    ),
    Language(
        "cp932",
        "日付;お取引内容;お支払金額;残高",
        "ﾛｰｿﾝ ｼﾌﾞﾔﾃﾝ|ﾌﾘｺﾐ ｽｽﾞｷ ﾊﾅｺ|ｶ)ﾗｸﾃﾝｶｰﾄﾞ|ｽｲﾄﾞｳﾘｮｳｷﾝ|ｷｭｳﾖ|ATM|ﾄｳｷｮｳｶﾞｽ",
        "来月の家賃は二十五日までに振り込むこと。口座の残高も確認してください。",
    ),
    Language(
        "cp949",
        "거래일자;적요;금액;잔액",
        "이마트|급여|스타벅스 강남점|똠얌꿍 식당|GS25|관리비|카드 결제",
        "수요일에 회계사에게 전화해야 한다. 전기 요금은 이미 냈고 나머지는 다음 주에 보낼 것이다.",
    ),
    Language(
        "gbk",
        "交易日期;摘要;金额;余额",
        "超市购物|工资|支付宝转账|房租|ATM取款|电费|美团外卖",
        "星期三要给会计打电话。电费已经交了，剩下的下个星期再寄。",
    ),
    Language(
        "cp950",
        "交易日期;摘要;金額;餘額",
        "全聯福利中心|薪資|跨行轉帳|房租|ATM提款|電費|統一超商",
        "星期三要打電話給會計師。電費已經繳了，剩下的下個星期再寄。",
    ),
)


def texts(language: Language, chance: random.Random) -> Iterator[str]:
    yield language.note
    for count in ROWS:
        rows = [
            f"{chance.randint(1, 28):02}.03.2025;{chance.choice(language.payees.split('|'))};"
            f"-{chance.randint(1, 300)},{chance.randint(0, 99):02};{chance.randint(100, 9000)},00"
            for _ in range(count)
        ]
        yield "\r\n".join([language.header, *rows])


def main() -> None:
    chance = random.Random(1)
    files = [
        (encoding, text)
        for language in LANGUAGES
        for text in texts(language, chance)
        for encoding in (*language.encodings.split(), *UNICODE)
    ]
    for name in LIBRARIES:
        detect = importlib.import_module(name).detect
        misread, started = Counter[str](), time.process_time()
        for encoding, text in files:
            data = text.encode(encoding)
            try:
                read = data.decode(detect(data)["encoding"] or "utf-8", errors="replace")
            except LookupError:
                read = ""
            if read.lstrip("\ufeff") != text:
                misread[encoding] += 1
        seconds = time.process_time() - started
        print(f"{name}: {len(files) - misread.total()} of {len(files)} in {seconds:.1f} s; misread {dict(misread)}")


if __name__ == "__main__":
    main()
