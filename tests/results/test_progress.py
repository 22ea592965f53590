import logging

from radcarve.results.progress import Progress


def test_a_long_run_shows_its_rate_and_the_time_left_without_counting_resumed_files(caplog):
    caplog.set_level(logging.INFO)
    progress = Progress(iter([0, 1, 2, 12, 22, 32, 42]).__next__)
    for done, resumed in enumerate([True, True, False, False, False], 1):
        progress.advance(done, 100, resumed)
    progress.advance(100, 100, False)
    assert caplog.messages == ["4 of 100 files done, at 6.0 a minute; about 0:16:00 left"]
