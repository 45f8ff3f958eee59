import pytest

from edge_runtime.errors import TableError
from edge_runtime.handover import Settings, publish
from edge_runtime.handover.severity import read_severity
from edge_runtime.handover.wording import warnings
from tests.handover.runs import asset, line_of, table, write_run


def severity(tmp_path, text, encoding="utf-8"):
    (tmp_path / "own.csv").write_bytes(text.encode(encoding))
    return tmp_path / "own.csv"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("fault,severity\nmissing_cap,严重\nbroken,P2\n", "utf-8"),
        ("missing_cap,严重\nbroken,P2", "utf-8-sig"),
        (
            "Ours;;\r\n\r\nNo;Severity;Defect\r\n1;严重;Missing cap\r\n2; P2 ;BROKEN\r\n3;P3;rust\r\n;;",
            "utf-8",
        ),
        ("Fehler\tStufe\r\nmissing-cap\t严重\r\nbroken\tP2\r\n", "utf-16"),
    ],
)
def test_a_table_reads_as_people_save_it(tmp_path, text, encoding):
    read = read_severity(severity(tmp_path, text, encoding))
    assert {name: rating.level for name, rating in read.ratings.items()} == {
        "missing_cap": "严重",
        "broken": "P2",
    }
    assert read.levels == ("严重", "P2", "unrated")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a,b", "names no fault"),
        ("a,b,c\nbroken,high,soon", "which column"),
        ("fault,severity\nbroken,", "no fault a severity"),
        ("broken,high\nbroken,low", "line 2 rates broken a second time"),
        ("broken," + "x" * 600, "over 500"),
        ('fault,severity\nbroken,"high\nflashover,low\n', "quote"),
    ],
)
def test_an_unclear_table_is_refused_by_name(tmp_path, text, said):
    with pytest.raises(TableError, match=rf"own\.csv.*{said}"):
        Settings.read(severity=severity(tmp_path, text))


def test_editing_the_runs_table_changes_the_order_and_the_gravest_fault(tmp_path):
    both = asset(2, "missing_cap", faults=["missing_cap", "flashover"])
    write_run(tmp_path, [asset(1, "missing_cap"), both, asset(3, "broken"), asset(4, "unknown")])
    (tmp_path / "severity.csv").write_text("fault;severity\nmissing_cap;Low\nflashover;Critical\nunknown;low")
    register = publish(tmp_path)
    assert [(entry.asset.asset, entry.kind, entry.rating.level) for entry in register.entries] == [
        *[
            (2, "flashover", "Critical"),
            (1, "missing_cap", "Low"),
            (3, "broken", "unrated"),
            (4, "unknown", "Low"),
        ]
    ]
    assert "no row for broken" in warnings(register)[0]


def test_what_is_not_given_stays_as_the_run_keeps_it(tmp_path):
    run = write_run(tmp_path / "run", [], line_of("A", "B"))
    Settings.read(tower_distance_m=40, run=run).save(run)
    (run / "severity.csv").write_text("spoilt")
    Settings.read(severity=severity(tmp_path, "broken,P1"), run=run).save(run)
    kept = Settings.load(run)
    assert (list(kept.towers.towers), kept.towers.far_m, kept.severity.levels[0]) == (
        line_of("A", "B"),
        40,
        "P1",
    )
    with pytest.raises(TableError, match="needs a tower list"):
        Settings.read(tower_distance_m=40)


def test_edge_report_adds_towers_to_a_run_and_writes_nowhere_else(tmp_path, command):
    run = write_run(tmp_path / "run", [asset(1, "broken", 10)])
    (tmp_path / "line.csv").write_text("Mast;Lat;Lon\nM1;47,0000;8,0000\nM2;47,0030;8,0000\n")
    done = command("edge-report", "run", "--towers", "line.csv")
    assert done.returncode == 0, done.stderr
    assert "1 insulator: 1 with a defect, 0 not judged, 0 intact. 1 of 2 towers seen." in done.stdout
    assert table(run / "assets.csv")[0]["tower"] == "M1"
    refused = command("edge-report", ".", "--towers", "line.csv")
    assert (refused.returncode, "is not a run" in refused.stderr) == (1, True)
    assert not (tmp_path / "towers.json").exists()
