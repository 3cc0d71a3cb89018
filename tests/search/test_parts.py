"""The parts of a search, each on its own."""

import multiprocessing
from dataclasses import replace

import numpy as np
import optuna
import pytest
from support import needs_arm
from support.searches import diagonal, task_of
from tinyrl_gen import InputError
from tinyrl_gen.emit import c_files
from tinyrl_gen.model.history import Result
from tinyrl_gen.model.score import Score
from tinyrl_gen.runners.agents import frozen_policy
from tinyrl_gen.search import workers
from tinyrl_gen.search.confidence import assured, examined
from tinyrl_gen.search.identity import study_name
from tinyrl_gen.search.ledger import Ledger, overrule, record
from tinyrl_gen.search.shapes import Shape, shrinking, smallest
from tinyrl_gen.search.storage import Storage
from tinyrl_gen.search.students import student_of

pytestmark = needs_arm

SHAPES = [Shape("dqn", (4, 3)), Shape("table", bins=(1, 5)), Shape("tiles", bins=(3, 2))]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return task_of(diagonal(tmp_path_factory.mktemp("problem")))


def random_student(task, shape):
    student, draws = student_of(task, shape, task.explored.seen), np.random.default_rng(0)
    seen, size = task.explored.seen[:500], len(student.start(draws))
    varied = (
        each for each in draws.normal(size=(50, size)) if student.forward(each, seen)[0].argmax(axis=1).std() > 0.4
    )
    return student, next(varied), seen


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.kind)
def test_a_student_decides_as_its_generated_c_does(task, shape):
    student, parameters, seen = random_student(task, shape)
    model, wanted = student.model(parameters, seen), student.forward(parameters, seen)[0].argmax(axis=1)
    for policy in (student.policy(parameters), frozen_policy(model, c_files(model))[0]):
        assert np.mean([policy(row.tobytes(), b"") for row in seen] == wanted) > 0.99


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.kind)
def test_gradients_match_finite_differences(task, shape):
    student, parameters, seen = random_student(task, shape)
    outputs, backward = student.forward(parameters, seen)
    nudge = 1e-7 * np.random.default_rng(1).normal(size=parameters.shape)
    change = ((student.forward(parameters + nudge, seen)[0] ** 2).sum() - (outputs**2).sum()) / 2
    assert backward(outputs) @ nudge == pytest.approx(change, rel=1e-3)


def test_shrinking_ends_at_the_smallest_of_its_kind(task):
    assert list(shrinking(task, Shape("dqn", (64, 9), 16)))[-1] == smallest(task, "dqn") == Shape("dqn", (), 8)
    assert sorted(list(shrinking(task, Shape("table", bins=(32, 7))))[-1].bins) == [1, 2]


@pytest.mark.parametrize("disasters", [0, 0.01])
def test_what_is_assured_is_nearly_always_reached(disasters):
    draws = np.random.default_rng(0)
    returns = np.where(draws.random((2000, 1000)) < disasters, -500, draws.normal(-80, 10, (2000, 1000)))
    reached = [row[800:].mean() >= assured(row[:800].tolist(), 200) for row in returns]
    assert 0.97 < np.mean(reached) < 0.995


def test_a_mean_just_above_the_threshold_does_not_hold(task):
    def by_one_element(seen, _):  # it earns 15, and an episode's spread is 1.9
        return int(np.frombuffer(seen, np.float32)[1] > 0)

    assert not examined(replace(task, min_return=14.9), by_one_element, 0)[1]
    assert examined(replace(task, min_return=14), by_one_element, 0)[1]


def test_only_the_same_problem_and_threshold_share_a_name(task, tmp_path):
    def name(task):
        return study_name(task, None, None)

    assert name(task_of(diagonal(tmp_path), seed=3, flash=100)) == name(task)
    assert name(replace(task, min_return=17)) != name(task)
    assert name(task_of(diagonal(tmp_path, slope=2.0))) != name(task)


@pytest.fixture
def study_of(task):
    student, parameters, seen = random_student(task, SHAPES[1])

    def study(*rows, change=lambda model: model):
        found, model = optuna.create_study(), change(student.model(parameters, seen))
        for number, (flash, ram, mean, confirmed) in enumerate(rows):
            record(found.ask(), task, model, Result(number, "", flash, ram, Score(mean, 0, 25), mean, confirmed))
        return found

    return study


def test_the_front_and_the_winner(task, study_of):
    study = study_of(
        (300, 8, 20, True), (60, 8, 15, False), (70, 8, 14, False), (90, 64, 18.5, True), (80, 8, 19, False)
    )
    ledger = Ledger.of(task, study)
    assert [result.flash for result in ledger.search().front] == [60, 80, 90, 300]
    assert ledger.confirmed[0].flash == 90
    short_of_ram = replace(task, options=task.options.model_copy(update={"ram": 32}))
    assert Ledger.of(short_of_ram, study).confirmed[0].flash == 300
    overrule(study, ledger.confirmed[0])
    assert Ledger.of(task, study).confirmed[0].flash == 300


def test_a_damaged_model_from_the_database_is_refused(task, study_of):
    ledger = Ledger.of(task, study_of((60, 8, 20, True), change=lambda model: replace(model, weights=(1,))))
    with pytest.raises(InputError, match=r"damaged \(the number of weights"):
        ledger.model(ledger.confirmed[0])


def test_an_attribute_of_someone_elses_overrules_nothing(task, study_of):
    study = study_of((60, 8, 20, True))
    study.set_user_attr("priority", 0)
    assert Ledger.of(task, study).confirmed


def test_a_worker_that_is_stopped_just_as_a_trial_ends_goes_quietly(task, tmp_path, monkeypatch):
    class Interrupted(optuna.samplers.RandomSampler):
        def after_trial(self, *_):
            raise KeyboardInterrupt

    def run_trial(_, __, trial):
        trial.study.sampler = Interrupted()
        return 1.0

    monkeypatch.setattr(workers, "run_trial", run_trial)
    context = multiprocessing.get_context("fork")
    errors = context.SimpleQueue()
    worker = context.Process(target=workers._work, args=(task, Storage.local(tmp_path / "db"), "study", 1, errors))
    worker.start()
    worker.join()
    assert (worker.exitcode, errors.empty()) == (0, True)
