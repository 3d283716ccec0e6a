import json


def test_a_table_gives_windows_of_any_length_and_a_bad_row_is_reported(cli, tmp_path):
    rows = (
        "text,time,user\nI love it,2026-01-01 09:10,ada\nI hate it,soon,bob\nI hate it,2026-01-01 09:20,cy\n"
    )
    (tmp_path / "posts.csv").write_text(rows)
    done = cli("trends", tmp_path / "posts.csv", "--window", "15m", "--model", "fast")
    windows = [
        (each["subject"], each["end"], each["net"]) for each in map(json.loads, done.stdout.splitlines())
    ]
    assert windows == [("overall", "2026-01-01T09:15:00Z", 1), ("overall", "2026-01-01T09:30:00Z", -1)]
    assert (done.returncode, "posts.csv:3: a time" in done.stderr) == (1, True)


def test_a_wrong_window_is_wrong_usage(cli):
    for wrong in (("--window", "hourly"), ("--window", "1d", "--alerts")):
        done = cli("trends", *wrong)
        assert (done.returncode, "window" in done.stderr) == (2, True)
