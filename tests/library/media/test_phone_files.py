"""Pictures and videos as phones and cameras save them. Every case shows source.png."""

import io
import shutil
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from support import crop, run
from vitmimo import InputError
from vitmimo.link.inputs import read_input
from vitmimo.media.pictures import read_picture
from vitmimo.media.quality import psnr_db
from vitmimo.media.video import read_video

CASES = Path(__file__).with_name("cases")
SOURCE = read_picture(CASES / "source.png")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
LINEAR = ["--model", "linear", "--json"]


@pytest.mark.parametrize(
    "name",
    [
        *("odd-exif.jpg", "odd-exif.png", "phone.heic"),
        *("phone.3gp", "hlg.mp4", "pq.mp4", "mirrored.mp4", "wide-pixels.mp4"),
    ],
)
def test_it_looks_as_a_viewer_shows_it(name):
    # The 3GP clip is 176x144 with pixels of 12:11.
    picture = next(read_input(CASES / name, 160 * (name == "phone.3gp")))
    assert picture.pixels.shape == SOURCE.shape
    assert psnr_db(SOURCE, picture.pixels) > 30


def stored_pq():
    """The PQ clip's first frame in RGB, with no tone mapping."""
    with av.open(CASES / "pq.mp4") as container:
        return next(container.decode(video=0)).to_ndarray(format="rgb24")


def test_an_hdr_heic_is_shown_in_sdr(tmp_path):
    colours = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9}
    Image.fromarray(stored_pq()).save(tmp_path / "a.heic", quality=95, **colours)
    assert psnr_db(SOURCE, stored_pq()) < 20
    assert psnr_db(SOURCE, read_picture(tmp_path / "a.heic")) > 30


def test_an_hdr_avif_is_shown_in_sdr_and_an_ordinary_one_as_it_is(tmp_path):
    Image.fromarray(SOURCE).save(tmp_path / "sdr.avif", quality=95)
    assert psnr_db(SOURCE, read_picture(tmp_path / "sdr.avif")) > 35
    with av.open(CASES / "pq.mp4") as clip, av.open(tmp_path / "hdr.avif", "w") as still:
        frame = next(clip.decode(video=0))
        stream = still.add_stream("libsvtav1", options={"crf": "5"})
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = 160, 120, frame.format.name
        for name in ("color_primaries", "color_trc", "colorspace", "color_range"):
            setattr(stream.codec_context, name, getattr(frame, name))
        still.mux([*stream.encode(frame), *stream.encode(None)])
    assert psnr_db(SOURCE, read_picture(tmp_path / "hdr.avif")) > 30


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_turned_and_mirrored_as_its_matrix_says(tmp_path, turns, is_mirrored):
    with av.open(CASES / "plain.mp4") as clip, av.open(tmp_path / "a.mp4", "w") as copy:
        stream = copy.add_stream_from_template(clip.streams.video[0])
        stream.set_display_rotation(90 * turns, hflip=is_mirrored)
        packet = next(clip.demux())
        packet.stream = stream
        copy.mux(packet)
    plain, _ = next(read_video(CASES / "plain.mp4"))
    ((pixels, _),) = read_video(tmp_path / "a.mp4")
    assert np.array_equal(pixels, np.rot90(plain, turns)[:, :: -1 if is_mirrored else 1])
    assert next(read_video(tmp_path / "a.mp4", 60))[0].shape[1] == 60


def frame_times(path):
    with av.open(path) as container:
        return [frame.time for frame in container.decode(video=0)], container.duration


def test_a_variable_frame_rate_keeps_its_timing(tmp_path):
    clip = CASES / "variable-rate.mkv"
    assert run("simulate", clip, "--out", tmp_path, "--width", 32, *LINEAR).exit_code == 0
    assert frame_times(tmp_path / clip.name) == frame_times(clip)
    assert frame_times(clip)[1] == 7_640_000


def test_a_phones_folder_is_sent_whole_and_the_other_files_are_counted(tmp_path, caplog):
    names = ["odd-exif.jpg", "phone.3gp", "phone.heic", "source.png"]
    (tmp_path / "in").mkdir()
    for name in [*names, "README.md"]:
        shutil.copy(CASES / name, tmp_path / "in")
    result = run("simulate", tmp_path / "in", "--out", tmp_path / "out", *LINEAR)
    assert result.exit_code == 0
    assert [*dict.fromkeys(Path(line["input"]).name for line in result.lines)] == names
    assert caplog.text.count("skipped 1 file with no picture or video (.md)") == 1
    assert run("evaluate", tmp_path / "in", *LINEAR).lines[0]["images"] == 3
    assert "skipped 2 files with no picture (.3gp, .md)" in caplog.text


def test_an_odd_reference_picture_is_found(tmp_path):
    air, odd = ["--radio", "file", "--file", tmp_path / "air"], CASES / "odd-exif.jpg"
    assert run("tx", odd, *air, *LINEAR).exit_code == 0
    (line,) = run("rx", *air, "--out", tmp_path, "--reference", odd, "--json").lines
    assert line["psnr_db"] > 25


@pytest.mark.parametrize("fault", [struct.error("odd"), KeyError(7), MemoryError()])
def test_whatever_a_decoder_raises_names_the_file(monkeypatch, fault):
    def convert(*_):
        raise fault

    monkeypatch.setattr(Image.Image, "convert", convert)
    with pytest.raises(InputError, match=r"source\.png: \w"):
        read_picture(CASES / "source.png")


UPRIGHT = crop(16, 24)
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(UPRIGHT, -1),
}
"""How a camera stores the picture under each EXIF orientation."""
# Resolution and its unit, make, date, and the pointers to the Exif, GPS and maker's directories.
TAGS = st.sampled_from([282, 283, 296, 271, 306, 34665, 34853, 37500]) | st.integers(275, 65535)
ENTRIES = st.tuples(
    TAGS,
    st.integers(0, 18),
    st.integers(0, 4) | st.integers(0, 2**32 - 1),
    st.integers(0, 120) | st.integers(0, 2**32 - 1),
)


def with_exif(pixels, kind, exif):
    saved = io.BytesIO()
    Image.fromarray(pixels).save(saved, kind, exif=exif, quality=100, subsampling=0, lossless=True)
    return saved.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@given(st.integers(1, 8), st.lists(ENTRIES, max_size=6), st.binary(max_size=64), st.booleans())
@example(turn=6, entries=[(282, 4, 3, 27)], values=b"", is_big=False)  # a resolution cut off
def test_no_other_exif_tag_changes_the_picture(tmp_path, kind, turn, entries, values, is_big):
    order = ">" if is_big else "<"
    header = b"Exif\0\0" + (b"MM" if is_big else b"II")
    directory = struct.pack(f"{order}HIHHHIHH", 42, 8, len(entries) + 1, 274, 3, 1, turn, 0)
    directory += b"".join(struct.pack(f"{order}HHII", *entry) for entry in entries)
    exif = header + directory + bytes(4) + values
    (tmp_path / "a").write_bytes(with_exif(STORED[turn], kind, exif))
    assert psnr_db(UPRIGHT, read_picture(tmp_path / "a")) > 40


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@given(st.sampled_from([b"", b"II*\0", b"MM\0*\0\0\0\x08", b"II+\0"]), st.binary(max_size=64))
def test_exif_that_is_noise_is_ignored(tmp_path, kind, start, noise):
    (tmp_path / "a").write_bytes(with_exif(UPRIGHT, kind, b"Exif\0\0" + start + noise))
    assert psnr_db(UPRIGHT, read_picture(tmp_path / "a")) > 40
