import base64
from io import BytesIO

import pytest
from PIL import ExifTags, Image

from bot.media import limits
from bot.media.causes import Cause
from bot.media.errors import MediaError
from bot.media.formats import is_image
from bot.media.photos import prepare_image
from tests import samples

BLUE_HEIC = base64.b64decode(  # the decoder that we use cannot write one
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAVZtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAACJpbG9j"
    "AAAAAERAAAEAAQAAAAABegABAAAAAAAAAB0AAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABodmMxAAAAAA5waXRtAAAAAAABAAAA1mlw"
    "cnAAAAC3aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AA"
    "AAMAkAAAAwAAAwAeoCCBBZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAA"
    "AABAAAAAQAAAABBwaXhpAAAAAAMICAgAAAAXaXBtYQAAAAAAAAABAAEEgQIDBAAAACVtZGF0AAAAGSgBrxOA5TPAn//4ZCiv/gIdX+/UK1Q9"
    "T4A="
)


def saved(image, kind, **options):
    output = BytesIO()
    image.save(output, kind, **options)
    return output.getvalue()


async def prepared(data):
    return base64.b64decode((await prepare_image(data)).removeprefix("data:image/jpeg;base64,"))


async def test_a_phone_photo_is_turned_upright_scaled_down_and_stripped():
    photo = Image.new("RGB", (4000, 2000), "blue")
    photo.paste("red", (0, 0, 2000, 2000))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.ImageDescription] = "my street"
    data = await prepared(saved(photo, "JPEG", exif=exif, comment="my street"))

    result = Image.open(BytesIO(data))
    assert result.size == (limits.IMAGE_SIDE // 2, limits.IMAGE_SIDE)
    assert result.getpixel((700, 10)) == pytest.approx((255, 0, 0), abs=8)
    assert b"my street" not in data
    assert not result.getexif()


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (saved(Image.new("RGBA", (64, 64), (0, 0, 0, 0)), "PNG"), (255, 255, 255)),
        (saved(Image.new("I;16", (64, 64), 32_896), "PNG"), (128, 128, 128)),
        (saved(Image.new("CMYK", (64, 64), (0, 255, 255, 0)), "JPEG"), (255, 0, 0)),
        (saved(Image.new("RGB", (64, 64), "red"), "GIF"), (255, 0, 0)),
        (saved(Image.new("RGB", (64, 64), "red"), "WEBP"), (255, 0, 0)),
        (BLUE_HEIC, (0, 0, 255)),
    ],
    ids=["transparent", "16-bit", "cmyk", "gif", "webp", "heic"],
)
async def test_other_kinds_of_picture_keep_their_look(data, colour):
    assert is_image(data)
    result = Image.open(BytesIO(await prepared(data)))
    assert (result.format, result.size) == ("JPEG", (64, 64))
    assert result.getpixel((32, 32)) == pytest.approx(colour, abs=8)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: saved(Image.new("1", (15_000, 15_000)), "PNG"), Cause.TOO_MANY_PIXELS),
        (lambda: samples.jpeg()[:2000], Cause.BROKEN),
        (lambda: b"not a picture", Cause.NOT_AN_IMAGE),
        (lambda: b"", Cause.EMPTY),
    ],
)
async def test_a_bad_picture_is_refused_with_its_cause(make, cause):
    with pytest.raises(MediaError) as refusal:
        await prepare_image(make())
    assert refusal.value.cause is cause


def test_other_files_are_not_pictures():
    assert not any(map(is_image, [b"", b"BMW,2019\n", b"GIFT LIST", samples.pdf(samples.jpeg()), samples.silence()]))


async def test_a_scan_of_several_pages_gets_a_line_that_says_only_the_first_was_read():
    page = Image.new("RGB", (800, 1000), "white")
    result = Image.open(BytesIO(await prepared(saved(page, "TIFF", save_all=True, append_images=[page, page]))))
    darkest, _lightest = result.crop((0, 1000, 800, result.height)).convert("L").getextrema()
    assert darkest < 50
