import re
import zipfile
from io import BytesIO

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import needs
from tests.support.camera_files import IN_UNIT, scene, table
from thermo_pacs.cameras.files import read_camera_bytes
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration

C = scene()


def read(content, stem="scene", **options):
    return read_camera_bytes(content.encode() if isinstance(content, str) else content, stem, ReadOptions(**options))


def assert_scene(thermogram, expected=C):
    assert thermogram.calibration is Calibration.MEASURED
    np.testing.assert_allclose(thermogram.pixels, expected, atol=0.002)


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(file := BytesIO())
    return file.getvalue()


@given(
    shape=st.tuples(st.integers(3, 40), st.integers(5, 40)),
    style=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", "."), (" ", ","), (", ", "."), ("|", ".")]
    ),
    unit=st.sampled_from(
        [("C", ""), ("C", "Unit: °C"), ("F", "Temperature [°F]"), ("F", "Fahrenheit"), ("K", "Unit: K"), ("K", "")]
    ),
    header=st.lists(
        st.sampled_from(
            ["Thermal export", "Emissivity{0}0.98", "", "File: C:\\a, b; c.jpg", 'The "x', "Refl. temp.{0}20.0{0}°C"]
        ),
        max_size=3,
    ),
    index=st.tuples(st.sampled_from([None, 0, 1]), st.sampled_from([None, 0, 1, "Row"])),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "{0}\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
@pytest.mark.parametrize("seed", range(4))
def test_any_way_of_saving_gives_the_same_matrix(seed, shape, style, unit, header, index, ending, encoding):
    separator, decimal = style
    celsius = np.random.default_rng(seed).uniform(18, 36, shape).round(2)
    lines = table(IN_UNIT[unit[0]](celsius), separator, decimal).splitlines()
    across, down = index
    if down is not None:
        lines = [f"{f'Row{n}' if down == 'Row' else n + down}{separator}{line}" for n, line in enumerate(lines)]
    if across is not None:
        corner = [] if down is None else ["y/x"]
        lines.insert(0, separator.join(corner + [str(n + across) for n in range(shape[1])]))
    if unit == ("K", ""):
        header = [line for line in header if "°C" not in line]
    text = "".join(f"{line}{ending}".format(separator) for line in [*header, unit[1], *lines])
    assert_scene(read(text.encode(encoding)), celsius)


@given(st.binary(max_size=200) | st.text('0123456789.,;\t\n -eF°"#x', max_size=200).map(str.encode))
def test_any_bytes_give_a_thermogram_or_a_message(data):
    try:
        assert np.isfinite(read(data).pixels).any()
    except InputError as error:
        assert "damaged" not in str(error)  # noqa: PT017 - that would be an exception of the parser's own


def flir_tools(*frames):
    blocks = (f"Frame {n}," + table(frame).replace("\n", "\n,")[:-1] for n, frame in enumerate(frames, 1))
    return "File:,C:\\FLIR0001.jpg\n\n" + "\n".join(blocks)


LINES = table(C).splitlines(keepends=True)


@pytest.mark.parametrize(
    "text",
    [
        flir_tools(C),
        table(C).translate({ord(digit): ord(digit) + 0xFEE0 for digit in "0123456789."}),
        "".join(f"{line[:-1]},{n}\n" for n, line in enumerate(LINES)),
        "X," * 80 + "\n" + "-," * 80 + "\n" + table(C),
        "sep=;\n" + table(C, ";", ","),
        "80,60\n" + table(C),
        "Title" + "," * 79 + "\nDistance,1.5" + "," * 78 + "\n" + "," * 79 + "\n" + table(C),
        table(C) + "Average," + LINES[0] + "Exported by a camera\n",
        ",".join(f"X{n}" for n in range(80)) + "\n" + table(C),
        ",".join(str(n / 2) for n in range(80)) + "\n" + table(C),
        "," + ",".join(map(str, range(100, 180))) + "\n" + "".join(f"{59 - n},{line}" for n, line in enumerate(LINES)),
        re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', table(C)),
        re.sub(r"\d+\.\d+", r"\g<0>°F", table(IN_UNIT["F"](C))),
        "".join(LINES[:30]) + "\n# half way\n" + "".join(LINES[30:]),
        "".join(LINES[:30]) + "\n" + "".join(LINES[30:]),
        "Reflected temperature,68.0 °F\n" + table(IN_UNIT["F"](C)),
        "".join("".join(f"{v:14.5e}" for v in row) + "\n" for row in C),
    ],
    ids=range(17),
)
def test_layouts_of_camera_software(text):
    assert_scene(read(text))


def test_labelled_frames_follow_the_stated_rule():
    first = read(flir_tools(C, C + 1))
    assert_scene(first)
    assert "Frame 1 of 2" in first.notes[0]
    assert_scene(read(flir_tools(C, C + 1), frame=2), C + 1)


@pytest.mark.parametrize(
    ("text", "message", "settled_by", "expected"),
    [
        (table(IN_UNIT["F"](C)), "--unit F", {"unit": "F"}, C),
        (table(C * 100, digits=0), "--slope 0.01 --unit C", {"slope": 0.01, "unit": "C"}, C),
        (table(C * 100 + 27315, digits=0), "--slope 0.01 --unit K", {"slope": 0.01, "unit": "K"}, C),
        (table(C) + "Second picture\n" + table(C + 1), "--frame", {"frame": 2}, C + 1),
        (table(C) + "\n" + table(C + 1), "--frame", {"frame": 1}, C),
        ("Ambient 70 °F\n" + table(C), "--unit C", {"unit": "C"}, C),
    ],
    ids=range(6),
)
def test_an_ambiguous_table_names_the_option_that_settles_it(text, message, settled_by, expected):
    with pytest.raises(InputError, match=message):
        read(text)
    assert_scene(read(text, **settled_by), expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(C)[:-100], {}, "Line 60 has 66 values, where the other lines have 80"),
        (table(C)[:-541], {}, "Line 60 has 3 values"),
        ("".join(LINES[:9]) + "25.0," + "".join(LINES[9:]), {}, "Line 10 has 81 values"),
        ("".join(LINES[:9]) + "25.0,25.0\n" + "".join(LINES[9:]), {}, "Line 10 has 2 values"),
        ("".join(LINES[:9]) + "23.Mai" + "".join(LINES[9:])[6:], {}, "Line 10, column 1 holds '23.Mai'"),
        ("about " + table(C), {}, "Line 1, column 1 holds 'about"),
        (table(C, ",", ",", 1), {}, "whole numbers"),
        ("Unit: °C\n" + table(C), {"unit": "F"}, "gives its values in °C"),
        ("x,y,t\n" + "".join(f"{x},{y},{t}\n" for (y, x), t in np.ndenumerate(C)), {}, "no matrix"),
        ("Dear colleague,\nsee 2 feet.\n", {}, "no matrix"),
        (table(C * 0), {}, "no reading"),
        (table(C / 40), {}, "between 0 and 1"),
    ],
    ids=range(12),
)
def test_a_faulty_table_is_refused_with_its_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("mark", ["0", "", "NaN", "#N/A", "#DIV/0!", "-9999"])
@pytest.mark.parametrize("unit", "CFK")
def test_a_cut_out_foot_keeps_its_background_as_no_reading(mark, unit):
    rows, columns = np.ogrid[-1:1:60j, -1:1:80j]
    foot = np.where(abs(rows) + abs(columns) < 1.02, C, np.nan)
    thermogram = read(table(IN_UNIT[unit](foot)).replace("nan", mark), "CG001_M_L", unit=unit)
    assert_scene(thermogram, foot)
    assert thermogram.laterality is Side.LEFT


def test_a_scene_that_passes_through_zero_keeps_its_zeros():
    frost = np.random.default_rng(0).uniform(-3, 3, (40, 40)).round(1)
    assert_scene(read(table(frost)), frost)


def test_a_workbook_with_a_title_indices_and_a_sheet_of_settings():
    rows = [
        ["Temperature (°F)"],
        [],
        [None, None, *range(80)],
        *([None, n, *row] for n, row in enumerate(IN_UNIT["F"](C))),
    ]
    assert_scene(read(workbook(Settings=[[0.98, 1.5], [20.5, 50.5]], Image=rows)))
    assert_scene(read(workbook(Text=[line.split(";") for line in table(C, ";", ",").splitlines()])))


def test_a_workbook_of_two_images_needs_a_choice():
    both = workbook(Before=C, After=C + 1)
    with pytest.raises(InputError, match=r"2 sheets.*--frame"):
        read(both)
    assert_scene(read(both, frame=2), C + 1)


def test_real_inaoe_matrices():
    with zipfile.ZipFile(needs.data("inaoe.zip")) as archive:
        names = [name for name in archive.namelist() if name.endswith(("_L.csv", "_R.csv"))]
        assert len(names) >= 268
        for name in names[::4]:
            expected = np.loadtxt(archive.open(name), delimiter=",")
            thermogram = read(archive.read(name), name[:-4])
            assert_scene(thermogram, np.where(expected == 0, np.nan, expected))
            assert thermogram.laterality[0] == name[-5].lower()
