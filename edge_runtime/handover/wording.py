"""What the report and the command say about a run as a whole."""

from edge_runtime import claims
from edge_runtime.handover.register import Register
from edge_runtime.handover.stored import UNFINISHED
from edge_runtime.records import Summary
from edge_runtime.states import INTACT, UNKNOWN


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(register: Register) -> str:
    states = [entry.asset.state for entry in register.entries if entry.asset.state]
    text = (
        f"{counted(len(states), 'insulator')}: {len(register.defects):,} with a defect, "
        f"{states.count(UNKNOWN):,} not judged, {states.count(INTACT):,} intact."
    )
    if not register.coverage:
        return text
    seen = sum(covered.status != "not_seen" for covered in register.coverage)
    return f"{text} {seen:,} of {counted(len(register.coverage), 'tower')} seen."


def warnings(register: Register) -> list[str]:
    """What a reader must know before trusting that a defect which is not listed is not there."""
    run, said = register.run, []
    problems = [problem for problem in run.summary.problems if problem != UNFINISHED]
    if UNFINISHED in run.summary.problems or not (run.summary.complete or problems):
        said.append("The run did not finish. This report holds what it had recorded by then.")
    if problems:
        said.append(f"The run is incomplete: it had {counted(len(problems), 'problem')}.")
    if run.damaged:
        lines = " and ".join(f"{counted(number, 'line')} of {name}" for name, number in run.damaged.items())
        said.append(f"{lines} could not be read, as happens after a power cut.")
    if blind := run.summary.blind:
        seconds = sum(interval.end_s - interval.start_s for interval in blind)
        said.append(
            f"The camera gave no pictures for {seconds:,.1f} s, in {counted(len(blind), 'interval')}."
        )
    if unrated := sorted(
        {entry.kind for entry in register.defects} - register.settings.severity.ratings.keys()
    ):
        said.append(f"The severity table has no row for {', '.join(unrated)}. Such defects are listed last.")
    return said + tower_warnings(register)


def tower_warnings(register: Register) -> list[str]:
    towers, flight = register.settings.towers, register.run.flight
    if towers is None:
        return []
    if not flight.track and not any(entry.asset.position for entry in register.entries):
        return ["The input carries no positions, so no finding is tied to a tower and none counts as seen."]
    if not any(covered.visited for covered in register.coverage):
        swapped = towers.look_swapped(*flight.points().T)
        doubt = "Its latitudes and longitudes look swapped." if swapped else "Check that it is this line's."
        return [f"The aircraft never came within {towers.far_m:g} m of a tower in the list. {doubt}"]
    if untied := sum(entry.place.tower is None for entry in register.defects):
        return [f"{counted(untied, 'defect finding')} could not be tied to one tower. Each says why."]
    return []


def speeds(summary: Summary) -> list[tuple[str, str, str]]:
    """What was timed, frames a second, and the machine: this run's, then the published claims."""
    here = f"{summary.device}, {summary.backend} {summary.precision}"
    rows = []
    if summary.frames:  # a killed run timed nothing
        rows.append((f"This run, whole job ({summary.frames} frames)", f"{summary.fps:.1f}", here))
    if summary.detector_fps is not None and (detector := summary.models.get("detector")):
        width, height = summary.input_size
        rows.append(
            (f"{detector.name} {width}x{height}, detector alone", f"{summary.detector_fps:.1f}", here)
        )
    for model, fps in claims.DETECTOR_FPS.items():
        rows.append((f"{model}, detector alone, as published", str(fps), claims.MACHINE))
    return rows
