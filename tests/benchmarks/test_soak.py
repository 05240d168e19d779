from benchmarks.speed.soak import Growth, Sample
from benchmarks.speed.stage import Footprint


def growth_of(megabytes=lambda answers: 500, files=lambda answers: 80):
    samples = [Sample(n, Footprint(0, megabytes(n), files(n), threads=20)) for n in range(300, 12_001, 300)]
    return Growth.of(samples)


def test_a_few_kilobytes_an_answer_fail_the_soak():
    assert not growth_of(megabytes=lambda answers: 500 + answers * 3 / 1024).is_level


def test_caches_that_fill_in_the_warm_up_pass():
    assert growth_of(megabytes=lambda answers: 450 + min(answers, 2000) / 40).is_level


def test_files_that_are_left_open_fail():
    assert not growth_of(files=lambda answers: 80 + answers // 100).is_level


def test_files_that_come_and_go_pass():
    assert growth_of(files=lambda answers: 77 + answers % 7).is_level
