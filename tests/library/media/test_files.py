from vitmimo.media.files import write_new_file


def test_a_taken_name_gets_the_next_number_and_replaces_nothing(tmp_path):
    (tmp_path / "a-1.txt").symlink_to("nowhere")
    paths = [write_new_file(tmp_path, "a", ".txt", bytes([index])) for index in range(40)]
    assert [path.name for path in paths] == [
        "a.txt",
        *(f"a-{number}.txt" for number in range(2, 41)),
    ]
    assert [path.read_bytes()[0] for path in paths] == [*range(40)]
