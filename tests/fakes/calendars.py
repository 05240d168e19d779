"""Calendars and contact cards as programs write them, and a site that serves a feed."""

from aiohttp import web

from tests.fakes.server import LoopbackServer

SECRET = "private-8f3a91c2d7"

ANDROID_CARD = (
    "BEGIN:VCARD\r\nVERSION:2.1\r\n"
    "N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=4D=C3=BC=6C=6C=65=72;=5A=6F=C3=AB;;;\r\n"
    "FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=5A=6F=C3=AB=20=4D=C3=\r\n=BC=6C=6C=65=72\r\n"
    "TEL;CELL;PREF:+49 151 2345678\r\nTEL;WORK:+49 431 555010\r\n"
    "X-ANDROID-CUSTOM:vnd.android.cursor.item/nickname;Zozo;1;;;;;;;;;;;;;\r\n"
    "PHOTO;ENCODING=BASE64;JPEG:/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAIBAQEBAQIBAQECAgICAgQDAgIC\r\n"
    " AgUEBAMEBgUGBgYFBgYGBwkIBgcJ\r\n\r\n"
    "BDAY:--05-20\r\nEND:VCARD\r\n"
)
IPHONE_CARD = (
    "BEGIN:VCARD\r\nVERSION:3.0\r\nPRODID:-//Apple Inc.//iPhone OS 17.4//EN\r\n"
    "N:Weber;Anna;;;\r\nFN:Anna Weber\r\nORG:Städtisches Krankenhaus;\r\n"
    "item1.EMAIL;type=INTERNET;type=pref:anna@example.org\r\nitem1.X-ABLabel:_$!<School>!$_\r\n"
    "TEL;type=WORK;type=VOICE:+49 431 555020\r\nADR;type=HOME:;;Holtenauer Straße 5;Kiel;;24103;Germany\r\n"
    "NOTE:Door code\\, then left\\nSecond floor\r\nBDAY;X-APPLE-OMIT-YEAR=1604:1604-05-14\r\n"
    "PHOTO;ENCODING=b;TYPE=JPEG:/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAIBAQEBAQIBAQECAgICAgQDAgIC\r\n"
    " AgUEBAMEBgUGBgYFBgYGBwkIBgcJ\r\nEND:VCARD\r\n"
)


def event(summary, *lines, uid=None):
    return "\r\n".join(["BEGIN:VEVENT", f"UID:{uid or summary}", f"SUMMARY:{summary}", *lines, "END:VEVENT"])


def ics(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Tests//EN", *parts, "END:VCALENDAR", ""]).encode()


class FakeFeed(LoopbackServer):
    def __init__(self, content=b""):
        self.content = content
        self.status = 200
        self.fetches = 0
        super().__init__(web.get(f"/{SECRET}/basic.ics", self._serve))

    @property
    def address(self):
        return f"{self.url}/{SECRET}/basic.ics"

    async def _serve(self, _request):
        self.fetches += 1
        return web.Response(body=self.content, status=self.status, content_type="text/calendar")
