import pytest

from clocks import cpu_limit
from graphlemon.errors import BadInput
from graphlemon.graph.documents import read_data, read_document

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "a: |\n  é🍋\n  b\nn: [1]\n".encode()),
        ("a.yaml", BOM + "---\r\na: |\r\n  é🍋\r\n  b\r\nn: [1]\r\n---\r\n".encode()),
        ("a.yaml", b'a: "\\u00e9\\ud83c\\udf4b\\nb\\n"\nn: [1]'),
        ("a.json", BOM + '{\r\n\t"a": "é🍋\\nb\\n",\r\n\t"n": [1]\r\n}'.encode()),
        ("a.yaml", '{\n\t"a": "é🍋\\nb\\n",\n\t"n": [1]\n}'.encode()),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, name, content):
    assert read_data(write(content, name)) == {"a": "é🍋\nb\n", "n": [1]}


def test_scalars_follow_yaml_1_2_and_stay_within_json(write):
    path = write("200: [no, on, 2024-01-02, 12:30, 010, 0x1f, 1e3, ~, True, '1', !!str 2, .inf]")
    assert read_data(path) == {
        "200": ["no", "on", "2024-01-02", "12:30", 10, 31, 1000.0, None, True, "1", "2", ".inf"]
    }


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(write):
    path = write("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\n")
    assert read_data(path)["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "x: 0\na:\n  - 1\n  - b: 2\n    c: 3\n"),
        ("a.json", '{"x": "}\\"[",\n"a": [\n1,\n{"b": 2,\n"c": 3}]}'),
    ],
)
def test_each_place_knows_its_line(write, name, text):
    document = read_document(write(text, name))
    places = [("a",), ("a", 0), ("a", 1), ("a", 1, "c"), ("a", 1, "absent")]
    assert [document.mark(place).line for place in places] == [2, 3, 4, 5, 4]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "a: 1\nb: 2\na: 3\n", "a.yaml:3: the key 'a' is already on line 1"),
        ("a.json", '{"a": 1,\n"a": 3}', "a.json:2: the key 'a' is already on line 1"),
        ("a.json", '{"a": 1,\n}', "trailing commas"),
        ("a.json", '{"a":\nNaN}', "a.json:2: NaN is not a JSON value"),
        ("a.json", "```json\n{}\n```", "Markdown fence"),
        ("a.yaml", "a: 1\nb:\xa02\nc: 3\n", "no-break space"),
        ("a.json", '"\\ud800"', "not a JSON value"),
        ("a.yaml", "a:\n\tb: 1\n", "a.yaml:2: bad YAML: found character '\\t'"),
        ("a.yaml", "a: Note: this\n", "quote text that holds ': '"),
        ("a.yaml", "a: 1\nb: {{ item }}\n", "a.yaml:2: YAML reads an unquoted {{"),
        ("a.yaml", "a: [*.py]\n", "in quotes"),
        ("a.yaml", "a: !vendor/\n", "as a tag"),
        ("a.yaml", "a: !!python/object:os.system x\n", "as a tag"),
        ("a.yaml", "a: &a [*a]\n", "no finished anchor"),
        ("a.yaml", "a: {<<: 1}\n", "merges only mappings"),
        ("a.yaml", "a: 1\n---\nb: 2\n", "a.yaml:3: a second document"),
        ("a.yaml", "a: 1\nb: \x1b[0m\n", "a.yaml:2: the control character U+001B"),
        ("a.yaml", b"a: 1\nb: caf\xe9\n", "a.yaml:2: this is not UTF-8"),
        ("a.yaml", BOMB, "limit of 2 MB"),
        ("a.yaml", "a: " + "x" * 2**21, "limit of 2 MB"),
        ("a.yaml", "a: " + "[" * 100_000, "nest more than"),
        ("a.json", "[" * 100_000, "nest more than"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_file_is_refused_quickly_with_its_line_and_cause(write, name, content, message):
    path = write(content, name)
    with cpu_limit(3), pytest.raises(BadInput) as caught:
        read_data(path)
    assert message in str(caught.value)


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.yaml:1: cannot be read: No such file"):
        read_data(tmp_path / "absent.yaml")
